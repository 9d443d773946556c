/* The calls that return at once, and run later on a stream's queue. */
#include "mpi/stream/stream.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/op/op.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/request.h"

#include <stdlib.h>

/* A call's arguments. It retains its objects, so the user may free them at once. */
struct enqueued_call {
    struct work work;
    const char *name;
    int (*run)(struct enqueued_call *call);
    struct comm *comm;
    struct datatype *type;
    struct op *op;
    const void *in;
    void *out;
    MPI_Count count;
    int rank;
    int tag;
    MPI_Status *status;
    MPIX_Stream_function *function;
    /* The user's request. Its state is the real request, once the call has run. */
    struct request *placeholder;
};

static const struct request_class placeholder_class = {.is_enqueued = true};

static void run_call(struct work *work)
{
    struct enqueued_call *call = CONTAINER_OF(work, struct enqueued_call, work);
    int code = call->run(call);
    if (code)
        error_raise_fatally(call->name, code);
    object_release(call->op);
    object_release(call->type);
    object_release(call->comm);
    free(call);
}

static int open_queue(struct stream *stream)
{
    if (!stream)
        return fail(MPI_ERR_COMM, "comm has no stream of its own at this rank");
    if (!stream->queue) {
        vci_share(stream->vci);
        stream->queue = stream->kind->create();
    }
    return stream->queue ? MPI_SUCCESS : MPI_ERR_OTHER;
}

/* With PLACEHOLDER, also makes the user's request. */
static int enqueue(struct stream *stream, struct enqueued_call arguments,
                   struct request **placeholder)
{
    int code = open_queue(stream);
    if (code)
        return code;
    struct enqueued_call *call = memory_zeroed(1, sizeof *call);
    *call = arguments;
    call->work.run = run_call;
    object_retain(call->comm);
    object_retain(call->type);
    object_retain(call->op);
    if (placeholder) {
        stream->requests++;
        vci_lock(stream->vci);
        *placeholder = call->placeholder =
            request_create(&placeholder_class, stream->vci, call->comm);
        vci_unlock(stream->vci);
    }
    stream->kind->add(stream->queue, &call->work);
    return MPI_SUCCESS;
}

static int run_function(struct enqueued_call *call)
{
    call->function(call->out);
    return MPI_SUCCESS;
}

int mpi_stream_enqueue_function(struct stream *stream, MPIX_Stream_function *function,
                                void *argument)
{
    if (!function)
        return fail(MPI_ERR_ARG, "function is NULL");
    return enqueue(
        stream, (struct enqueued_call){.run = run_function, .function = function, .out = argument},
        NULL);
}

static int run_send(struct enqueued_call *call)
{
    if (!call->placeholder)
        return mpi_send(call->in, call->count, call->type, call->rank, call->tag, call->comm);
    struct request *request;
    int code =
        mpi_isend(call->in, call->count, call->type, call->rank, call->tag, call->comm, &request);
    call->placeholder->state = request;
    return code;
}

int mpi_isend_enqueue(const void *buf, MPI_Count count, struct datatype *datatype, int dest,
                      int tag, struct comm *comm, struct request **request)
{
    struct enqueued_call call = {.name = "MPIX_Send_enqueue",
                                 .run = run_send,
                                 .comm = comm,
                                 .type = datatype,
                                 .in = buf,
                                 .count = count,
                                 .rank = dest,
                                 .tag = tag};
    return enqueue(stream_of(comm), call, request);
}

int mpi_send_enqueue(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
                     struct comm *comm)
{
    return mpi_isend_enqueue(buf, count, datatype, dest, tag, comm, NULL);
}

static int run_receive(struct enqueued_call *call)
{
    if (!call->placeholder)
        return mpi_recv(call->out, call->count, call->type, call->rank, call->tag, call->comm,
                        call->status);
    struct request *request;
    int code =
        mpi_irecv(call->out, call->count, call->type, call->rank, call->tag, call->comm, &request);
    call->placeholder->state = request;
    return code;
}

static struct enqueued_call receive_call(void *buf, MPI_Count count, struct datatype *datatype,
                                         int source, int tag, struct comm *comm)
{
    return (struct enqueued_call){.name = "MPIX_Recv_enqueue",
                                  .run = run_receive,
                                  .comm = comm,
                                  .type = datatype,
                                  .out = buf,
                                  .count = count,
                                  .rank = source,
                                  .tag = tag};
}

int mpi_recv_enqueue(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
                     struct comm *comm, MPI_Status *status)
{
    struct enqueued_call call = receive_call(buf, count, datatype, source, tag, comm);
    call.status = status;
    return enqueue(stream_of(comm), call, NULL);
}

int mpi_irecv_enqueue(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
                      struct comm *comm, struct request **request)
{
    return enqueue(stream_of(comm), receive_call(buf, count, datatype, source, tag, comm), request);
}

static int run_allreduce(struct enqueued_call *call)
{
    return mpi_allreduce(call->in, call->out, call->count, call->type, call->op, call->comm,
                         BLOCKING);
}

int mpi_allreduce_enqueue(const void *sendbuf, void *recvbuf, MPI_Count count,
                          struct datatype *datatype, struct op *op, struct comm *comm)
{
    struct enqueued_call call = {.name = "MPIX_Allreduce_enqueue",
                                 .run = run_allreduce,
                                 .comm = comm,
                                 .type = datatype,
                                 .op = op,
                                 .in = sendbuf,
                                 .out = recvbuf,
                                 .count = count};
    int code = op_check(op, datatype);
    return code ? code : enqueue(stream_of(comm), call, NULL);
}

static int run_wait(struct enqueued_call *call)
{
    struct request *request = call->placeholder->state;
    int code = mpi_wait(&request, call->status);
    struct vci *vci = call->placeholder->vci;
    vci_lock(vci);
    request_destroy(call->placeholder);
    vci_unlock(vci);
    return code;
}

static int refuse_request(const struct request *request, const char *why)
{
    error_blame((struct object *)request->comm);
    return fail(MPI_ERR_REQUEST, "a request %s", why);
}

int mpi_wait_enqueue(struct request **request, MPI_Status *status)
{
    struct request *placeholder = *request;
    if (!placeholder)
        return mpi_wait(request, status);
    if (placeholder->class != &placeholder_class)
        return refuse_request(placeholder, "does not come from an enqueue call");
    placeholder->object.handle = 0;
    *request = NULL;
    struct enqueued_call call = {
        .name = "MPIX_Wait_enqueue", .run = run_wait, .status = status, .placeholder = placeholder};
    struct stream *stream = stream_of(placeholder->comm);
    stream->requests--;
    return enqueue(stream, call, NULL);
}

static int check_one_stream(int count, struct request_array requests)
{
    const struct vci *vci = NULL;
    for (int i = 0; i < count; i++) {
        const struct request *request = request_array_find(requests, i);
        if (request_array_is_null(requests, i))
            continue;
        if (!request)
            return request_array_refuse(i);
        if (request->class != &placeholder_class)
            return refuse_request(request, "does not come from an enqueue call");
        if (vci && request->vci != vci)
            return refuse_request(request, "belongs to another stream than the others");
        vci = request->vci;
    }
    return MPI_SUCCESS;
}

/* All run on one VCI, so waiting for one moves the others too. */
int mpi_waitall_enqueue(int count, struct request_array array_of_requests,
                        MPI_Status *array_of_statuses)
{
    int code = MPI_SUCCESS;
    if (array_of_statuses != MPI_STATUSES_IGNORE)
        code = check_array(array_of_statuses, "array_of_statuses", count, "count");
    if (!code)
        code = check_one_stream(count, array_of_requests);
    for (int i = 0; i < count && !code; i++) {
        /* One that is in the array twice is not found the second time. */
        struct request *request = request_array_find(array_of_requests, i);
        code = mpi_wait_enqueue(&request, status_at(array_of_statuses, i));
        request_array_clear(array_of_requests, i);
    }
    return code;
}
