/* The calls that return at once, and run later on a stream's queue. */
#include "mpi/stream/stream.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/coll/schedule/reduction.h"
#include "mpi/device/pinned.h"
#include "mpi/object/checks.h"
#include "mpi/p2p/request.h"
#include "mpi/stream/gpu_order.h"
#include "mpi/util/timing.h"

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
    struct request *placeholder; /* the user's request */

    /* On a GPU stream. */
    struct stream *gpu_stream;
    uint32_t ticket;
    struct gpu_staging staging;
};

/* The state of a placeholder. */
struct enqueued_request {
    struct request *real; /* once the call has run */
    struct gpu_staging staging;
};

/* Whatever precedes a call on a GPU stream may take microseconds, or minutes. */
#define GPU_POLL_TIME MILLISECOND
#define GPU_SLEEP_TIME (50 * MICROSECOND)

static const struct request_class placeholder_class = {.is_enqueued = true};

/* Messages that have been started move meanwhile. */
static void await_gpu(struct stream *stream, uint32_t ticket)
{
    int64_t start = timing_now();
    while (!gpu_order_has_reached(stream->gpu, ticket)) {
        vci_lock(stream->vci);
        if (vci_poll(stream->vci, true))
            start = timing_now();
        vci_unlock(stream->vci);
        if (timing_now() - start > GPU_POLL_TIME)
            timing_sleep(NULL, 0, GPU_SLEEP_TIME);
        else
            timing_yield();
    }
}

static void run_call(struct work *work)
{
    struct enqueued_call *call = CONTAINER_OF(work, struct enqueued_call, work);
    struct stream *gpu_stream = call->gpu_stream;
    if (gpu_stream)
        await_gpu(gpu_stream, call->ticket);
    /* The buffers have been staged. The user's function may make any call, though. */
    payload_assume_host(gpu_stream && !call->function);
    int code = call->run(call);
    if (code)
        error_raise_fatally(call->name, code);
    if (gpu_stream)
        gpu_order_release(gpu_stream->gpu, call->ticket);
    object_release(call->op);
    object_release(call->type);
    object_release(call->comm);
    free(call);
}

static int open_queue(struct stream *stream)
{
    if (!stream)
        return fail(MPI_ERR_COMM, "comm has no stream of its own at this rank");
    if (stream->gpu && timing_is_simulated)
        return fail(MPI_ERR_UNSUPPORTED_OPERATION, "GPU streams are not simulated");
    if (!stream->queue) {
        vci_share(stream->vci);
        stream->queue = queue_create();
    }
    return stream->queue ? MPI_SUCCESS : MPI_ERR_OTHER;
}

static void add_call(struct stream *stream, struct enqueued_call arguments)
{
    struct enqueued_call *call = memory_zeroed(1, sizeof *call);
    *call = arguments;
    call->work.run = run_call;
    object_retain(call->comm);
    object_retain(call->type);
    object_retain(call->op);
    if (stream->gpu) {
        call->gpu_stream = stream;
        call->ticket = gpu_order_signal(stream->gpu);
    }
    queue_add(stream->queue, &call->work);
}

static int run_free_staging(struct enqueued_call *call)
{
    gpu_staging_free(&call->staging);
    return MPI_SUCCESS;
}

static struct request *create_placeholder(struct stream *stream, const struct enqueued_call *call)
{
    struct enqueued_request *state = memory_zeroed(1, sizeof *state);
    state->staging = call->staging;
    stream->requests++;
    vci_lock(stream->vci);
    struct request *placeholder = request_create(&placeholder_class, stream->vci, call->comm);
    vci_unlock(stream->vci);
    placeholder->state = state;
    return placeholder;
}

/* With PLACEHOLDER, also makes the user's request. A GPU stream does not wait for such a call. */
static int enqueue(struct stream *stream, struct enqueued_call call, struct request **placeholder)
{
    int code = open_queue(stream);
    if (code)
        return code;
    if (placeholder)
        *placeholder = call.placeholder = create_placeholder(stream, &call);
    add_call(stream, call);
    if (stream->gpu && !placeholder) {
        gpu_order_hold(stream->gpu);
        gpu_staging_store(&call.staging, stream->gpu);
        add_call(stream, (struct enqueued_call){.run = run_free_staging, .staging = call.staging});
    }
    return MPI_SUCCESS;
}

/* On a GPU stream, a buffer in device memory is replaced by its packed bytes. */
static int enqueue_message(struct enqueued_call call, bool is_received,
                           struct request **placeholder)
{
    struct stream *stream = stream_of(call.comm);
    int code = open_queue(stream);
    if (code)
        return code;
    if (stream->gpu) {
        struct payload buffer =
            payload_of_user(is_received ? call.out : call.in, call.count, call.type);
        if ((code = gpu_staging_pack(&call.staging, stream->gpu, buffer, is_received)))
            return code;
        if (call.staging.packed) {
            call.in = call.out = call.staging.packed->memory;
            call.count = (MPI_Count)buffer.size;
            call.type = datatype_named(MPI_BYTE);
        }
    }
    return enqueue(stream, call, placeholder);
}

static struct enqueued_request *state_of(const struct request *placeholder)
{
    return placeholder->state;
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
    return mpi_isend(call->in, call->count, call->type, call->rank, call->tag, call->comm,
                     &state_of(call->placeholder)->real);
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
    return enqueue_message(call, false, request);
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
    return mpi_irecv(call->out, call->count, call->type, call->rank, call->tag, call->comm,
                     &state_of(call->placeholder)->real);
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
    return enqueue_message(call, true, NULL);
}

int mpi_irecv_enqueue(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
                      struct comm *comm, struct request **request)
{
    return enqueue_message(receive_call(buf, count, datatype, source, tag, comm), true, request);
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
    struct stream *stream = stream_of(comm);
    int code = reduction_check(sendbuf, count, recvbuf, count, datatype, op, !comm_is_inter(comm));
    if (code || (code = open_queue(stream)))
        return code;
    if (stream->gpu) {
        const void *operands = sendbuf == MPI_IN_PLACE ? recvbuf : sendbuf;
        gpu_staging_mirror(&call.staging, stream->gpu, payload_of(operands, count, datatype),
                           payload_of(recvbuf, count, datatype));
        if (call.staging.operands)
            call.in = mirror_address(call.staging.operands, operands);
        call.out = mirror_address(call.staging.result, recvbuf);
    }
    return enqueue(stream, call, NULL);
}

static int run_wait(struct enqueued_call *call)
{
    int code = mpi_wait(&state_of(call->placeholder)->real, call->status);
    free(call->placeholder->state);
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
        .name = "MPIX_Wait_enqueue",
        .run = run_wait,
        .status = status,
        .placeholder = placeholder,
        .staging = state_of(placeholder)->staging,
    };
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
