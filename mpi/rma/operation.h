/* operation: what the calls that move data share. Each first tries a fast path, for contiguous data
 * in mapped memory. The general path also finds whatever is wrong with the arguments. */
#pragma once

#include "mpi/datatype/small_copy.h"
#include "mpi/rma/access.h"

struct request;

/* A buffer at the target. */
struct target_buffer {
    int rank;
    MPI_Aint disp;
    MPI_Count count;
    struct datatype *type;
};

/* Where SIZE bytes at DISP are, if they are mapped, in range and open to us; or NULL. */
static inline char *find_mapped(const struct win *win, int rank, MPI_Aint disp, size_t size)
{
    if (UNLIKELY((unsigned)rank >= (unsigned)win->size))
        return NULL;
    const struct target *target = &win->targets[rank];
    size_t offset;
    if (UNLIKELY(window_epoch(win) < EPOCH_FENCE && !target_permit(target)) ||
        UNLIKELY(__builtin_mul_overflow((size_t)disp, (size_t)target->disp_unit, &offset)) ||
        UNLIKELY(offset >= target->mapped_size || size > target->mapped_size - offset))
        return NULL;
    return target->base + offset;
}

/* The general path. ACCESS lacks only its area and size. With REQUEST, this makes one. */
int operation_perform(struct win *win, struct rma_access *access, struct target_buffer remote,
                      bool fetches, struct request **request);
