/* Puts and gets. */
#include "mpi/api/calls.h"
#include "mpi/rma/calls/operation.h"

/* Where the data lies, if one copy of SIZE bytes is all that it takes. Otherwise NULL. */
HOT char *find_plain(struct win *win, struct target_buffer remote, MPI_Count count,
                     const struct datatype *type, size_t size)
{
    bool is_plain =
        type == remote.type && count == remote.count && type->dense && type->true_lb == 0;
    return is_plain && size > 0 ? find_mapped(win, remote.rank, remote.disp, size) : NULL;
}

/* The arguments are loose, since to build structs for this call would slow the fast path. */
NOT_INLINED static int move_slowly(const void *address, MPI_Count count, struct datatype *type,
                                   int rank, MPI_Aint disp, MPI_Count target_count,
                                   struct datatype *target_type, struct win *win,
                                   struct request **request, enum action action)
{
    struct rma_access access;
    struct payload none = {0};
    if (action == ACTION_PUT)
        access_init(&access, action, payload_of_user(address, count, type), none);
    else
        access_init(&access, action, none, payload_of_user(address, count, type));
    struct target_buffer remote = {rank, disp, target_count, target_type};
    return operation_perform(win, &access, &remote, action == ACTION_GET, request);
}

HOT int put(const void *address, MPI_Count count, struct datatype *type,
            struct target_buffer remote, struct win *win, struct request **request)
{
    size_t size = (size_t)(count * type->size);
    char *mapped = find_plain(win, remote, count, type, size);
    if (UNLIKELY(!mapped))
        return move_slowly(address, count, type, remote.rank, remote.disp, remote.count,
                           remote.type, win, request, ACTION_PUT);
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

HOT int get(void *address, MPI_Count count, struct datatype *type, struct target_buffer remote,
            struct win *win, struct request **request)
{
    size_t size = (size_t)(count * type->size);
    char *mapped = find_plain(win, remote, count, type, size);
    if (UNLIKELY(!mapped))
        return move_slowly(address, count, type, remote.rank, remote.disp, remote.count,
                           remote.type, win, request, ACTION_GET);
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
