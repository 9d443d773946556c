#include "mpi/transport/shm/cma.h"

#include "mpi/transport/shm/process_vm.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"

enum {
    SHARE_MIN = 16384,
    SPINS_BEFORE_YIELD = 4096,
};

/* The receiver's shared_copy is a cookie plus one of these. */
enum {
    OFFERED,
    KEPT,
    TAKEN,
    DONE,
    FAILED,
    COOKIE_STEP = 8
};

static struct payload area_at(uint64_t address, size_t size)
{
    return payload_bytes(address_add(NULL, (MPI_Aint)address), size);
}

bool cma_offer(struct shm_wire *wire, uint64_t from, void *to, size_t size, struct cma_share *share)
{
    if (size < SHARE_MIN || node->crowded || wire->local_rank == job.local_rank)
        return false;
    _Atomic uint64_t *state = &wire->port->memory->shared_copy;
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
    _Atomic uint64_t *state = &wire->port->memory->shared_copy;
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
    struct payload theirs = area_at(from, size);
    if (wire->local_rank == job.local_rank) {
        memmove(to, theirs.base, size);
        return true;
    }
    size_t kept = share ? size - share->size : size;
    bool copied = process_vm_read(wire->local_rank, &theirs, 0, to, kept);
    if (share && !was_helped(wire, share->cookie))
        copied = copied &&
                 process_vm_read(wire->local_rank, &theirs, kept, (char *)to + kept, size - kept);
    return copied;
}

void cma_help(struct shm_wire *wire, const struct cma_share *share)
{
    _Atomic uint64_t *state = &wire->memory->shared_copy;
    uint64_t offered = share->cookie + OFFERED;
    if (!process_vm_is_possible(wire->local_rank) ||
        !atomic_compare_exchange_strong(state, &offered, share->cookie + TAKEN))
        return;
    void *from = address_add(NULL, (MPI_Aint)share->from);
    struct payload theirs = area_at(share->to, share->size);
    bool copied = process_vm_write(wire->local_rank, &theirs, 0, from, share->size);
    atomic_store(state, share->cookie + (copied ? DONE : FAILED));
}

void cma_withdraw(struct shm_port *port, uint64_t number)
{
    atomic_exchange(&port->memory->withdrawn, number);
}

/* A plain load could be made before the copy's. */
bool cma_is_withdrawn(struct shm_wire *wire, uint64_t number)
{
    return number <= atomic_fetch_add(&wire->memory->withdrawn, 0);
}
