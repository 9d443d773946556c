/* operation: what the calls that move data share. Each first tries a fast path, for contiguous data
 * in mapped memory. The general path also finds whatever is wrong with the arguments. */
#pragma once

#include "mpi/datatype/device_payload.h"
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

/* Whether an access epoch is open for TARGET. The first operation after a fence opens one. */
static inline bool operation_may_reach(struct win *win, const struct target *target)
{
    enum epoch epoch = window_epoch(win);
    if (LIKELY(epoch >= EPOCH_FENCE) || target_permit(target))
        return true;
    if (epoch == EPOCH_AFTER_FENCE)
        window_set_epoch(win, EPOCH_FENCE);
    return epoch == EPOCH_AFTER_FENCE;
}

/* Where SIZE bytes at DISP are, if they are mapped, in range and open to us; or NULL. Only the
 * general path asks whether a buffer is on a GPU. */
static inline char *find_mapped(struct win *win, int rank, MPI_Aint disp, size_t size)
{
    if (UNLIKELY((unsigned)rank >= (unsigned)win->size) || device_may_be_in_use())
        return NULL;
    const struct target *target = &win->targets[rank];
    size_t offset;
    if (UNLIKELY(!operation_may_reach(win, target)) ||
        UNLIKELY(__builtin_mul_overflow((size_t)disp, (size_t)target->disp_unit, &offset)) ||
        UNLIKELY(offset >= target->mapped_size || size > target->mapped_size - offset))
        return NULL;
    return target->base + offset;
}

static inline void copy_any(char *to, const char *from, size_t size)
{
    if (size <= SMALL_COPY_MAX)
        copy_small(to, from, size);
    else
        memmove(to, from, size);
}

/* The general path. ACCESS lacks only its area and size. With REQUEST, this makes one. */
int operation_perform(struct win *win, struct rma_access *access,
                      const struct target_buffer *remote, bool fetches, struct request **request);

/* The request for an operation that is locally complete already. */
struct request *operation_complete_request(void);
