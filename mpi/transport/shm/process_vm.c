#include "mpi/transport/shm/process_vm.h"

#include "base/memory.h"
#include "mpi/datatype/runs.h"
#include "mpi/transport/shm/shm_segment.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/peers.h"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    RUNS_PER_CALL = 256
};

enum permission {
    PERMISSION_UNKNOWN,
    PERMISSION_GRANTED,
    PERMISSION_DENIED,
};

/* process_vm_readv or process_vm_writev. */
typedef ssize_t copier(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                       unsigned long, unsigned long);

/* By local rank. */
static _Atomic enum permission *permissions;

void process_vm_prepare(void)
{
    permissions = memory_zeroed(job.local_size, sizeof *permissions);
    permissions[job.local_rank] = PERMISSION_GRANTED;
    if (cvars.direct_copy && job.local_size > 1)
        prctl(PR_SET_PTRACER, getppid());
}

/* Reading the nonce also shows that the peer's id means the same process in our PID namespace. */
bool process_vm_is_possible(int local_rank)
{
    const struct shm_rank *peer = &node->ranks[local_rank];
    if (permissions[local_rank] == PERMISSION_UNKNOWN && atomic_load(&peer->present)) {
        uint64_t nonce = 0;
        struct payload theirs = payload_bytes(peer->nonce_address, sizeof nonce);
        bool works = cvars.direct_copy &&
                     process_vm_read(local_rank, &theirs, 0, &nonce, sizeof nonce) &&
                     nonce == peer->nonce;
        permissions[local_rank] = works ? PERMISSION_GRANTED : PERMISSION_DENIED;
    }
    return permissions[local_rank] == PERMISSION_GRANTED;
}

static void advance(struct iovec *vector, size_t length)
{
    vector->iov_base = address_add(vector->iov_base, (MPI_Aint)length);
    vector->iov_len -= length;
}

/* Uses up the vectors. A call may stop anywhere, since Linux moves less than 2 GiB in one. */
static bool copy_runs(copier *call, pid_t pid, struct iovec *ours, struct iovec *theirs,
                      size_t count)
{
    while (count > 0) {
        ssize_t result = call(pid, ours, 1, theirs, count, 0);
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

static bool copy(copier *call, int local_rank, const struct payload *area, size_t offset,
                 struct iovec ours)
{
    pid_t pid = node->ranks[local_rank].pid;
    struct iovec theirs[RUNS_PER_CALL];
    if (!area->type) {
        theirs[0] = (struct iovec){address_add(area->base, (MPI_Aint)offset), ours.iov_len};
        return copy_runs(call, pid, &ours, theirs, ours.iov_len > 0);
    }
    struct runs runs;
    runs_begin(&runs, area->type, offset, ours.iov_len);
    bool copied = true;
    while (copied && ours.iov_len > 0) {
        size_t count = 0;
        for (struct contiguous_run run; count < RUNS_PER_CALL && runs_next(&runs, &run);)
            theirs[count++] = (struct iovec){address_add(area->base, run.displacement), run.length};
        copied = copy_runs(call, pid, &ours, theirs, count);
    }
    runs_end(&runs);
    return copied;
}

bool process_vm_read(int local_rank, const struct payload *area, size_t offset, void *to,
                     size_t length)
{
    return copy(process_vm_readv, local_rank, area, offset, (struct iovec){to, length});
}

bool process_vm_write(int local_rank, const struct payload *area, size_t offset, const void *from,
                      size_t length)
{
    return copy(process_vm_writev, local_rank, area, offset, (struct iovec){(void *)from, length});
}
