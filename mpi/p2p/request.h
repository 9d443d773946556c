/* request: an operation that the user holds a handle to. Every call is made under the lock of the
 * request's VCI, as are the class's functions unless they say otherwise. */
#pragma once

#include "mpi/p2p/vci.h"
#include "mpi/util/arguments.h"

struct request;

/* Any of these may be NULL. */
struct request_class {
    /* Makes it a persistent request. Begins one run, which request_complete ends. */
    int (*start)(struct request *request);
    /* These three are called without the lock, since they may call the user. */
    int (*cancel)(struct request *request);
    /* Gives the status and the error in place of the outcome. STATUS is never ignored. */
    int (*report)(struct request *request, MPI_Status *status);
    /* Precedes `destroy`, unless the request was abandoned. */
    int (*release)(struct request *request);
    /* Frees what `state` holds. The request is not running. */
    void (*destroy)(struct request *request);
    bool is_enqueued;   /* and so is only for the enqueue calls */
    bool outlasts_free; /* its handle does, since the user has yet to complete it */
    bool is_collective; /* and so cannot be freed while it runs */
};

struct request {
    struct object object;
    uint32_t handle; /* the latest, which `object` has only while the user does */
    bool active;     /* started, and its end not yet reported to the user */
    bool running;
    bool abandoned; /* freed by the user while it ran */
    const struct request_class *class;
    struct vci *vci;
    struct comm *comm;     /* retained; errors are raised on it. May be NULL */
    struct datatype *type; /* retained; may be NULL */
    void *state;
    struct outcome outcome;
    struct transfer transfer; /* for a class that needs one */
    struct request *next_spare;
};

struct request *request_allocate(struct vci *vci);

/* It is running, unless it is persistent. VCI is that of COMM, if there is one. */
static inline struct request *request_create(const struct request_class *class, struct vci *vci,
                                             struct comm *comm)
{
    struct request *request = vci->spare_requests;
    if (LIKELY(request))
        vci->spare_requests = request->next_spare;
    else
        request = request_allocate(vci);
    request->handle = object_renew(&request->object, request->handle, &vci->spare_indices);
    request->active = request->running = !class->start;
    request->abandoned = false;
    request->class = class;
    request->comm = comm;
    if (comm && comm->requests++ == 0)
        object_retain(comm);
    request->type = NULL;
    request->outcome = OUTCOME_EMPTY;
    return request;
}

static inline void request_destroy(struct request *request)
{
    if (request->class->destroy)
        request->class->destroy(request);
    object_release(request->type);
    if (request->comm && --request->comm->requests == 0)
        object_release(request->comm);
    request->object.handle = 0;
    request->next_spare = request->vci->spare_requests;
    request->vci->spare_requests = request;
}

/* Set the outcome first. This destroys a request that the user has freed. */
static inline void request_complete(struct request *request)
{
    request->running = false;
    request->vci->requests_ended++;
    vci_notify(request->vci);
    if (UNLIKELY(request->abandoned))
        request_destroy(request);
}

/* A request that is complete from the start. Takes the lock itself. */
struct request *request_create_complete(struct comm *comm);

/* Fails with MPI_ERR_REQUEST, on its communicator. */
int request_refuse_enqueued(const struct request *request);

/* These need no lock. */

HOT uintptr_t request_array_number(struct request_array array, int index)
{
    if (array.wide)
        return ((const uintptr_t *)array.handles)[index];
    return ((const uint32_t *)array.handles)[index];
}

HOT bool request_array_is_null(struct request_array array, int index)
{
    return request_array_number(array, index) == array.null;
}

/* NULL for the null handle, and for one that is not valid. */
HOT struct request *request_array_find(struct request_array array, int index)
{
    uintptr_t number = request_array_number(array, index);
    return object_is_created(number) ? object_find(OBJECT_REQUEST, (uint32_t)number) : NULL;
}

HOT void request_array_clear(struct request_array array, int index)
{
    if (array.wide)
        ((uintptr_t *)array.handles)[index] = array.null;
    else
        ((uint32_t *)array.handles)[index] = (uint32_t)array.null;
}

/* Fails with MPI_ERR_REQUEST, for an element that is not valid. */
int request_array_refuse(int index) __attribute__((cold));
