/* Puts and gets. */
#include "mpi/api/calls.h"
#include "mpi/rma/operation.h"

/* Where the data lies, if one copy of SIZE bytes is all that it takes. Otherwise NULL. */
HOT char *find_plain(const struct win *win, struct target_buffer remote, MPI_Count count,
                     const struct datatype *type, size_t size)
{
    bool is_plain =
        type == remote.type && count == remote.count && type->dense && type->true_lb == 0;
    return is_plain && size > 0 ? find_mapped(win, remote.rank, remote.disp, size) : NULL;
}

static inline void copy(char *to, const char *from, size_t size)
{
    if (size <= SMALL_COPY_MAX)
        copy_small(to, from, size);
    else
        memmove(to, from, size);
}

NOT_INLINED int mpi_rput(const void *origin_addr, MPI_Count origin_count,
                         struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                         MPI_Count target_count, struct datatype *target_datatype, struct win *win,
                         struct request **request)
{
    struct rma_access access = {
        .action = ACTION_PUT,
        .operand = payload_of(origin_addr, origin_count, origin_datatype),
    };
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return operation_perform(win, &access, remote, false, request);
}

int mpi_put(const void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            struct datatype *target_datatype, struct win *win)
{
    size_t size = (size_t)(origin_count * origin_datatype->size);
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    char *mapped = find_plain(win, remote, origin_count, origin_datatype, size);
    if (UNLIKELY(!mapped))
        return mpi_rput(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                        target_count, target_datatype, win, NULL);
    copy(mapped, origin_addr, size);
    return MPI_SUCCESS;
}

NOT_INLINED int mpi_rget(void *origin_addr, MPI_Count origin_count,
                         struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                         MPI_Count target_count, struct datatype *target_datatype, struct win *win,
                         struct request **request)
{
    struct rma_access access = {
        .action = ACTION_GET,
        .result = payload_of(origin_addr, origin_count, origin_datatype),
    };
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return operation_perform(win, &access, remote, true, request);
}

int mpi_get(void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            struct datatype *target_datatype, struct win *win)
{
    size_t size = (size_t)(origin_count * origin_datatype->size);
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    char *mapped = find_plain(win, remote, origin_count, origin_datatype, size);
    if (UNLIKELY(!mapped))
        return mpi_rget(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                        target_count, target_datatype, win, NULL);
    copy(origin_addr, mapped, size);
    return MPI_SUCCESS;
}
