#include "mpi/rma/kernel_copy.h"

#include "mpi/datatype/runs.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/p2p/failures.h"
#include "mpi/transport/shm/cma.h"

#include <errno.h>

enum {
    RUNS_PER_CALL = 256
};

bool kernel_copy_is_possible(int peer)
{
    vci_lock(vci_default);
    bool possible = cma_is_possible(&endpoint_for(vci_default, peer)->shm);
    vci_unlock(vci_default);
    return possible;
}

static bool copy(cma_copier *call, int local_rank, const struct payload *area, size_t offset,
                 struct iovec ours)
{
    struct iovec theirs[RUNS_PER_CALL];
    if (!area->type) {
        theirs[0] = (struct iovec){address_add(area->base, (MPI_Aint)offset), ours.iov_len};
        return direct_copy(call, local_rank, &ours, theirs, ours.iov_len > 0);
    }
    struct runs runs;
    runs_begin(&runs, area->type, offset, ours.iov_len);
    bool copied = true;
    while (copied && ours.iov_len > 0) {
        size_t count = 0;
        for (struct contiguous_run run; count < RUNS_PER_CALL && runs_next(&runs, &run);)
            theirs[count++] = (struct iovec){address_add(area->base, run.displacement), run.length};
        copied = direct_copy(call, local_rank, &ours, theirs, count);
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
        return failures_explain(job.local_peers[local_rank]);
    return fail(MPI_ERR_OTHER, "cannot copy to or from the target's memory: %s", strerror(errno));
}
