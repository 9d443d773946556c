/* Puts and gets. */
#include "mpi/api/calls.h"
#include "mpi/rma/operation.h"

/* Where the data lies, if one copy of SIZE bytes is all that it takes. Otherwise NULL. */
HOT char *find_plain(struct win *win, struct target_buffer remote, MPI_Count count,
                     const struct datatype *type, size_t size)
{
    bool is_plain =
        type == remote.type && count == remote.count && type->dense && type->true_lb == 0;
    return is_plain && size > 0 ? find_mapped(win, remote.rank, remote.disp, size) : NULL;
}

NOT_INLINED static int put_slowly(struct win *win, struct payload operand,
                                  struct target_buffer remote, struct request **request)
{
    struct rma_access access = {.action = ACTION_PUT, .operand = operand};
    return operation_perform(win, &access, remote, false, request);
}

HOT int put(const void *address, MPI_Count count, struct datatype *type,
            struct target_buffer remote, struct win *win, struct request **request)
{
    size_t size = (size_t)(count * type->size);
    char *mapped = find_plain(win, remote, count, type, size);
    if (UNLIKELY(!mapped))
        return put_slowly(win, payload_of(address, count, type), remote, request);
    copy_any(mapped, address, size);
    if (request)
        *request = operation_complete_request();
    return MPI_SUCCESS;
}

int mpi_put(const void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            struct datatype *target_datatype, struct win *win)
{
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return put(origin_addr, origin_count, origin_datatype, remote, win, NULL);
}

int mpi_rput(const void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             struct datatype *target_datatype, struct win *win, struct request **request)
{
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return put(origin_addr, origin_count, origin_datatype, remote, win, request);
}

NOT_INLINED static int get_slowly(struct win *win, struct payload result,
                                  struct target_buffer remote, struct request **request)
{
    struct rma_access access = {.action = ACTION_GET, .result = result};
    return operation_perform(win, &access, remote, true, request);
}

HOT int get(void *address, MPI_Count count, struct datatype *type, struct target_buffer remote,
            struct win *win, struct request **request)
{
    size_t size = (size_t)(count * type->size);
    char *mapped = find_plain(win, remote, count, type, size);
    if (UNLIKELY(!mapped))
        return get_slowly(win, payload_of(address, count, type), remote, request);
    copy_any(address, mapped, size);
    if (request)
        *request = operation_complete_request();
    return MPI_SUCCESS;
}

int mpi_get(void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
            int target_rank, MPI_Aint target_disp, MPI_Count target_count,
            struct datatype *target_datatype, struct win *win)
{
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return get(origin_addr, origin_count, origin_datatype, remote, win, NULL);
}

int mpi_rget(void *origin_addr, MPI_Count origin_count, struct datatype *origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             struct datatype *target_datatype, struct win *win, struct request **request)
{
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return get(origin_addr, origin_count, origin_datatype, remote, win, request);
}
