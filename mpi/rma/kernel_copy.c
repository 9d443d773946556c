#include "mpi/rma/kernel_copy.h"

#include "mpi/core/errors.h"
#include "mpi/datatype/runs.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/p2p/losses.h"
#include "mpi/transport/direct.h"

#include <errno.h>
#include <sys/uio.h>

enum {
    RUNS_PER_CALL = 256
};

typedef ssize_t copier(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                       unsigned long, unsigned long);

bool kernel_copy_is_possible(int peer)
{
    channel_lock(channel_default);
    bool possible = direct_is_possible(&endpoint_for(channel_default, peer)->shm);
    channel_unlock(channel_default);
    return possible;
}

static void advance(struct iovec *vector, size_t length)
{
    vector->iov_base = address_add(vector->iov_base, (MPI_Aint)length);
    vector->iov_len -= length;
}

/* Advances OURS. A call may stop anywhere, since Linux moves less than 2 GiB in one. */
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
        for (struct run run; count < RUNS_PER_CALL && runs_next(&runs, &run);)
            theirs[count++] = (struct iovec){address_add(area->base, run.displacement), run.length};
        copied = copy_runs(call, pid, &ours, theirs, count);
    }
    runs_end(&runs);
    return copied;
}

bool kernel_read(int local_rank, const struct payload *area, size_t offset, void *to, size_t length)
{
    return copy(process_vm_readv, local_rank, area, offset, (struct iovec){to, length});
}

bool kernel_write(int local_rank, const struct payload *area, size_t offset, const void *from,
                  size_t length)
{
    return copy(process_vm_writev, local_rank, area, offset, (struct iovec){(void *)from, length});
}

int kernel_explain(int local_rank)
{
    if (errno == ESRCH)
        return losses_explain(job.local_peers[local_rank]);
    return fail(MPI_ERR_OTHER, "cannot copy to or from the target's memory: %s", strerror(errno));
}
