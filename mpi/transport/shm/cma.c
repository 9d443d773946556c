#include "mpi/transport/shm/cma.h"

#include "mpi/util/cvars.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"

#include <sys/prctl.h>
#include <unistd.h>

enum {
    SHARE_MIN = 16384,
    SPINS_BEFORE_YIELD = 4096,
};

/* A ring's shared_copy is a cookie plus one of these. */
enum {
    OFFERED,
    KEPT,
    TAKEN,
    DONE,
    FAILED,
    COOKIE_STEP = 8
};

static void advance(struct iovec *vector, size_t length)
{
    vector->iov_base = address_add(vector->iov_base, (MPI_Aint)length);
    vector->iov_len -= length;
}

/* A call may stop anywhere, since Linux moves less than 2 GiB in one. */
bool direct_copy(cma_copier *call, int local_rank, struct iovec *ours, struct iovec *theirs,
                 size_t count)
{
    while (count > 0) {
        ssize_t result = call(node->ranks[local_rank].pid, ours, 1, theirs, count, 0);
        if (result <= 0)
            return false;
        size_t copied = (size_t)result;
        advance(ours, copied);
        for (; count > 0 && copied >= theirs->iov_len; theirs++, count--)
            copied -= theirs->iov_len;
        if (count > 0)
            advance(theirs, copied);
    }
    return true;
}

static bool copy(const struct shm_wire *wire, cma_copier *call, void *ours, uint64_t theirs,
                 size_t size)
{
    struct iovec here = {ours, size};
    struct iovec there = {address_add(NULL, (MPI_Aint)theirs), size};
    return size == 0 || direct_copy(call, wire->local_rank, &here, &there, 1);
}

void cma_permit(void)
{
    if (cvars.direct_copy && job.local_size > 1)
        prctl(PR_SET_PTRACER, getppid());
}

/* The nonce also shows that the peer's id means the same process in our PID namespace. */
bool cma_is_possible(struct shm_wire *wire)
{
    const struct shm_rank *peer = &node->ranks[wire->local_rank];
    if (wire->cma == CMA_UNTRIED && atomic_load(&peer->present)) {
        uint64_t nonce = 0;
        bool works = wire->local_rank == job.local_rank ||
                     (cvars.direct_copy &&
                      copy(wire, process_vm_readv, &nonce, peer->nonce_address, sizeof nonce) &&
                      nonce == peer->nonce);
        wire->cma = works ? CMA_WORKS : CMA_FORBIDDEN;
    }
    return wire->cma == CMA_WORKS;
}

bool cma_offer(struct shm_wire *wire, uint64_t from, void *to, size_t size, struct cma_share *share)
{
    if (size < SHARE_MIN || node->crowded || wire->local_rank == job.local_rank)
        return false;
    _Atomic uint64_t *state = &wire->in.ring->shared_copy;
    uint64_t last = atomic_load_explicit(state, memory_order_relaxed);
    size_t kept = size / 2 / CACHE_LINE * CACHE_LINE;
    *share = (struct cma_share){
        .cookie = last / COOKIE_STEP * COOKIE_STEP + COOKIE_STEP,
        .from = from + kept,
        .to = (uintptr_t)to + kept,
        .size = size - kept,
    };
    atomic_store_explicit(state, share->cookie + OFFERED, memory_order_release);
    return true;
}

/* Whether the sender has copied its share. Otherwise it never will. */
static bool was_helped(struct shm_wire *wire, uint64_t cookie)
{
    _Atomic uint64_t *state = &wire->in.ring->shared_copy;
    uint64_t seen = cookie + OFFERED;
    if (atomic_compare_exchange_strong(state, &seen, cookie + KEPT))
        return false;
    for (unsigned spins = 0; seen == cookie + TAKEN; seen = atomic_load(state)) {
        if (++spins < SPINS_BEFORE_YIELD) {
            cpu_relax();
            continue;
        }
        timing_yield();
        if (shm_segment_has_gone(wire->local_rank))
            return false;
    }
    return seen == cookie + DONE;
}

bool cma_read(struct shm_wire *wire, uint64_t from, void *to, size_t size,
              const struct cma_share *share)
{
    if (wire->local_rank == job.local_rank) {
        memmove(to, address_add(NULL, (MPI_Aint)from), size);
        return true;
    }
    size_t kept = share ? size - share->size : size;
    bool copied = copy(wire, process_vm_readv, to, from, kept);
    if (share && !was_helped(wire, share->cookie))
        copied =
            copied && copy(wire, process_vm_readv, (char *)to + kept, share->from, share->size);
    return copied;
}

void cma_help(struct shm_wire *wire, const struct cma_share *share)
{
    _Atomic uint64_t *state = &wire->out.ring->shared_copy;
    uint64_t offered = share->cookie + OFFERED;
    if (!cma_is_possible(wire) ||
        !atomic_compare_exchange_strong(state, &offered, share->cookie + TAKEN))
        return;
    void *from = address_add(NULL, (MPI_Aint)share->from);
    bool copied = copy(wire, process_vm_writev, from, share->to, share->size);
    atomic_store(state, share->cookie + (copied ? DONE : FAILED));
}

void cma_withdraw(struct shm_wire *wire, uint64_t number)
{
    atomic_exchange(&wire->out.ring->withdrawn, number);
}

/* A plain load could be made before the copy's. */
bool cma_is_withdrawn(struct shm_wire *wire, uint64_t number)
{
    return number <= atomic_fetch_add(&wire->in.ring->withdrawn, 0);
}
