/* Making, starting, cancelling and freeing requests. completion.c waits for them. */
#include "mpi/p2p/request.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"

/* A request keeps its place among the objects, and goes back to its VCI. */
struct request *request_allocate(struct vci *vci)
{
    struct request *request = memory_zeroed(1, sizeof *request);
    object_init(&request->object, OBJECT_REQUEST, NULL);
    request->handle = request->object.handle;
    request->vci = vci;
    return request;
}

struct request *request_create_complete(struct comm *comm)
{
    static const struct request_class plain = {0};
    struct vci *vci = comm ? comm->vci : vci_default;
    vci_lock(vci);
    struct request *request = request_create(&plain, vci, comm);
    request->running = false;
    vci_unlock(vci);
    return request;
}

static int blame(const struct request *request, int code)
{
    if (code)
        error_blame((struct object *)request->comm);
    return code;
}

int request_refuse_enqueued(const struct request *request)
{
    return blame(request,
                 fail(MPI_ERR_REQUEST, "the request comes from an enqueue call, so only "
                                       "MPIX_Wait_enqueue or MPIX_Waitall_enqueue can end it"));
}

static int start_locked(struct request *request)
{
    if (!request->class->start)
        return fail(MPI_ERR_REQUEST, "request is not persistent");
    if (request->active)
        return fail(MPI_ERR_REQUEST, "request is active already");
    request->active = request->running = true;
    request->outcome = OUTCOME_EMPTY;
    int code = request->class->start(request);
    if (code)
        request->active = request->running = false;
    return code;
}

int mpi_start(struct request **request)
{
    struct vci *vci = (*request)->vci;
    vci_lock(vci);
    int code = start_locked(*request);
    vci_unlock(vci);
    return blame(*request, code);
}

int request_array_refuse(int index)
{
    return fail(MPI_ERR_REQUEST, "array_of_requests[%d] is not a request", index);
}

int mpi_startall(int count, struct request_array array_of_requests)
{
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && !code; i++) {
        struct request *request = request_array_find(array_of_requests, i);
        code = request ? mpi_start(&request) : request_array_refuse(i);
    }
    return code;
}

int mpi_cancel(struct request **request)
{
    const struct request_class *class = (*request)->class;
    if (class->is_enqueued)
        return request_refuse_enqueued(*request);
    if (class->is_collective)
        return blame(*request, fail(MPI_ERR_REQUEST, "a collective cannot be cancelled"));
    if (!(*request)->active)
        return blame(*request, fail(MPI_ERR_REQUEST, "request has not been started"));
    return class->cancel ? blame(*request, class->cancel(*request)) : MPI_SUCCESS;
}

int mpi_request_free(struct request **request)
{
    struct request *freed = *request;
    if (freed->abandoned)
        return blame(freed, fail(MPI_ERR_REQUEST, "request has been freed"));
    if (freed->class->is_enqueued)
        return request_refuse_enqueued(freed);
    struct vci *vci = freed->vci;
    vci_lock(vci);
    bool running = freed->running;
    bool refused = running && freed->class->is_collective;
    freed->abandoned = running && !refused;
    if (freed->abandoned && !freed->class->outlasts_free)
        freed->object.handle = 0;
    vci_unlock(vci);
    if (refused)
        return blame(freed, fail(MPI_ERR_REQUEST, "request is a collective that has not ended"));
    *request = NULL;
    if (running) {
        vci_share_if_serial(vci);
        return MPI_SUCCESS;
    }
    int code = freed->class->release ? freed->class->release(freed) : MPI_SUCCESS;
    vci_lock(vci);
    request_destroy(freed);
    vci_unlock(vci);
    return code;
}
