#include "mpi/p2p/calls/generalized.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/abi.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/request.h"

#include <stdlib.h>

static int result_of(const char *callback, int code)
{
    int class = abi_error_in(code);
    return class ? fail(class, "the request's %s function failed", callback) : MPI_SUCCESS;
}

static int cancel(struct request *request)
{
    const struct grequest_callbacks *callbacks = request->state;
    vci_lock(request->vci);
    bool complete = !request->running;
    vci_unlock(request->vci);
    return result_of("cancel",
                     callbacks->cancel ? callbacks->cancel(callbacks->state, complete) : 0);
}

static int report(struct request *request, MPI_Status *status)
{
    const struct grequest_callbacks *callbacks = request->state;
    return result_of("query", callbacks->query ? callbacks->query(callbacks->state, status) : 0);
}

static int call_free(const struct grequest_callbacks *callbacks)
{
    return result_of("free", callbacks->free ? callbacks->free(callbacks->state) : 0);
}

static int release(struct request *request)
{
    return call_free(request->state);
}

static void destroy(struct request *request)
{
    free(request->state);
}

static const struct request_class generalized = {
    .cancel = cancel,
    .report = report,
    .release = release,
    .destroy = destroy,
    .outlasts_free = true,
};

struct grequest_callbacks *grequest_callbacks(const struct request *request)
{
    return request->class == &generalized ? request->state : NULL;
}

int mpi_grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                       MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                       struct request **request)
{
    int code = check_started();
    if (code)
        return code;
    struct grequest_callbacks *callbacks = memory_zeroed(1, sizeof *callbacks);
    *callbacks = (struct grequest_callbacks){query_fn, free_fn, cancel_fn, extra_state};
    vci_lock(vci_default);
    *request = request_create(&generalized, vci_default, NULL);
    (*request)->state = callbacks;
    vci_unlock(vci_default);
    return MPI_SUCCESS;
}

int mpi_grequest_complete(struct request *request)
{
    if (request->class != &generalized)
        return fail(MPI_ERR_REQUEST, "request is not a generalized request");
    struct grequest_callbacks callbacks = *(struct grequest_callbacks *)request->state;
    vci_lock(vci_default);
    bool abandoned = request->abandoned;
    request_complete(request);
    vci_unlock(vci_default);
    return abandoned ? call_free(&callbacks) : MPI_SUCCESS;
}
