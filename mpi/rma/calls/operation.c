#include "mpi/rma/calls/operation.h"

#include "mpi/object/errors.h"
#include "mpi/p2p/request.h"
#include "mpi/rma/origin.h"

static int check_open(struct win *win, int rank)
{
    if (rank == MPI_PROC_NULL || operation_may_reach(win, &win->targets[rank]))
        return MPI_SUCCESS;
    return fail(MPI_ERR_RMA_SYNC, "no access epoch is open for target_rank %d", rank);
}

static int find_area(struct win *win, const struct target_buffer *remote, struct rma_access *access)
{
    struct target *target = &win->targets[remote->rank];
    bool is_dynamic = win->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    if (remote->disp < 0 && !is_dynamic)
        return fail(MPI_ERR_DISP, "target_disp is %ld", (long)remote->disp);
    MPI_Aint offset;
    bool overflows = __builtin_mul_overflow(remote->disp, target->disp_unit, &offset);
    access->area = payload_of(address_add(target->base, offset), remote->count, remote->type);
    bool is_for_the_service = is_dynamic && target->reach == REACH_MESSAGE;
    if (!overflows && (is_for_the_service || access_is_inside(win, target, access)))
        return MPI_SUCCESS;
    if (is_dynamic)
        return fail(MPI_ERR_RMA_RANGE, "the data at target_disp %#lx is not attached at rank %d",
                    (long)remote->disp, remote->rank);
    return fail(MPI_ERR_RMA_RANGE,
                "the data at target_disp %ld is not within the %ld bytes of rank %d's window",
                (long)remote->disp, (long)target->size, remote->rank);
}

/* Sets the size of an access that has its operand and result. */
static int measure(struct rma_access *access, const struct target_buffer *remote, bool fetches)
{
    MPI_Count size;
    if (__builtin_mul_overflow(remote->count, remote->type->size, &size) || size > PAYLOAD_MAX)
        return fail(MPI_ERR_COUNT, "the target's data would be larger than any memory");
    if (access->action != ACTION_SWAP && access->operand.size > (size_t)size)
        return fail(MPI_ERR_TRUNCATE, "the origin gives %zu bytes, but the target takes %ld",
                    access->operand.size, (long)size);
    if (fetches && access->result.size < (size_t)size)
        return fail(MPI_ERR_TRUNCATE, "the target gives %ld bytes, but the origin takes %zu",
                    (long)size, access->result.size);
    access->size = fetches ? (size_t)size : access->operand.size;
    return MPI_SUCCESS;
}

int operation_perform(struct win *win, struct rma_access *access,
                      const struct target_buffer *remote, bool fetches, struct request **request)
{
    access->size = 0;
    int code;
    if ((code = window_check_rank(win, remote->rank, "target_rank")) ||
        (code = check_open(win, remote->rank)) ||
        (remote->rank != MPI_PROC_NULL && (code = measure(access, remote, fetches))))
        return code;
    if (access->size > 0 && (code = find_area(win, remote, access)))
        return code;
    struct request *running = NULL;
    if (access->size > 0 && win->targets[remote->rank].reach == REACH_MAPPED)
        access_perform(&win->targets[remote->rank], access);
    else if (access->size > 0)
        code = origin_access(win, remote->rank, access, request ? &running : NULL);
    if (!code && request)
        *request = running ? running : operation_complete_request();
    return code;
}

struct request *operation_complete_request(void)
{
    /* What the program does once it has the result must not pass the loads that got it. */
    atomic_thread_fence(memory_order_acquire);
    return request_create_complete(NULL);
}
