#include "mpi/rma/pending_op.h"

#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/request.h"
#include "mpi/p2p/waiting.h"

#include <stdlib.h>

/* What may be under way to one target. What waits there is bounded by the credit for messages. */
enum {
    PENDING_OPS_MAX = 128,
    HELD_MAX = 1 << 20,
};

_Static_assert(offsetof(struct pending_op, body) ==
                   offsetof(struct pending_op, packet) + sizeof(struct rma_packet),
               "a packet and a small body are one message");

static int explain(const struct outcome *failure)
{
    if (failure->error == MPI_ERR_RMA_RANGE)
        return fail(MPI_ERR_RMA_RANGE, "an operation on rank %d lay outside the window's memory",
                    failure->source);
    return outcome_result(failure);
}

struct target_queue *target_queue_to(struct win *win, int rank)
{
    struct target *target = &win->targets[rank];
    if (!target->queue) {
        target->queue = memory_zeroed(1, sizeof *target->queue);
        target->queue->win = win;
        target->queue->rank = rank;
    }
    return target->queue;
}

void target_queue_destroy(struct target_queue *queue)
{
    if (queue)
        object_release(queue->type);
    free(queue);
}

int target_queue_wait_for_room(struct target_queue *queue)
{
    struct backoff backoff = {0};
    while (queue->pending_op_count >= PENDING_OPS_MAX || queue->held >= HELD_MAX) {
        int code = window_check_members(queue->win);
        if (code)
            return code;
        vci_wait(vci_default, &backoff);
    }
    return MPI_SUCCESS;
}

static bool has_pending_op_before(const struct target_queue *queue, uint64_t number)
{
    struct list_link *oldest = queue->pending_ops.first;
    return oldest && CONTAINER_OF(oldest, struct pending_op, in_queue)->number < number;
}

int target_queue_wait_for_all(struct target_queue *queue)
{
    struct backoff backoff = {0};
    for (uint64_t issued = queue->issued; has_pending_op_before(queue, issued);) {
        int code = window_check_members(queue->win);
        if (code)
            return code;
        vci_wait(vci_default, &backoff);
    }
    if (queue->is_busy && !queue->pending_ops.first && !queue->is_locked &&
        !queue->is_unconfirmed) {
        queue->is_busy = false;
        list_remove(&queue->win->busy_queues, &queue->in_busy);
    }
    int code = explain(&queue->failure);
    queue->failure.error = MPI_SUCCESS;
    return code;
}

struct pending_op *pending_op_create(struct target_queue *queue, struct rma_packet packet,
                                     size_t staged_size)
{
    size_t extra = packet.body_size + staged_size;
    struct pending_op *pending = memory_check(malloc(sizeof *pending + extra));
    *pending = (struct pending_op){
        .queue = queue,
        .number = queue->issued++,
        .staged_size = staged_size,
        .packet = packet,
    };
    list_append(&queue->pending_ops, &pending->in_queue);
    queue->pending_op_count++;
    queue->held += extra;
    if (!queue->is_busy)
        list_append(&queue->win->busy_queues, &queue->in_busy);
    queue->is_busy = true;
    return pending;
}

/* The request has no communicator, so that its errors go to the window's handler. */
static int report(struct request *request, MPI_Status *status)
{
    status_store(status, &OUTCOME_EMPTY);
    if (request->outcome.error)
        error_blame(request->state);
    return explain(&request->outcome);
}

static void release_window(struct request *request)
{
    object_release(request->state);
}

struct request *pending_op_make_request(struct pending_op *pending)
{
    static const struct request_class class = {.report = report, .destroy = release_window};
    pending->request = request_create(&class, vci_default, NULL);
    pending->request->state = object_retain(pending->queue->win);
    return pending->request;
}

static char *staging_of(struct pending_op *pending)
{
    return pending->body + pending->packet.body_size;
}

static void take_answer(struct pending_op *pending)
{
    const struct rma_packet *packet = &pending->packet;
    int error = pending->confirmation;
    if (packet->fetches && pending->parts[PART_DATA].transfer.outcome.size < packet->size)
        error = MPI_ERR_RMA_RANGE;
    if (error)
        pending->failure = (struct outcome){.source = pending->queue->rank, .error = error};
    else if (pending->staged_size > 0)
        payload_write(&pending->user, packet->start, staging_of(pending), pending->staged_size);
}

static void count_down(struct pending_op *pending)
{
    if (--pending->unfinished > 0)
        return;
    struct target_queue *queue = pending->queue;
    if (!pending->failure.error)
        take_answer(pending);
    list_remove(&queue->pending_ops, &pending->in_queue);
    queue->pending_op_count--;
    queue->held -= pending->packet.body_size + pending->staged_size;
    if (pending->request) {
        pending->request->outcome = pending->failure;
        request_complete(pending->request);
    } else if (!queue->failure.error) {
        queue->failure = pending->failure;
    }
    object_release(pending->user.type);
    free(pending);
    vci_notify(vci_default);
}

static void part_finished(struct transfer *transfer)
{
    struct pending_op *pending = CONTAINER_OF(transfer, struct op_message, transfer)->pending;
    if (transfer->outcome.error)
        pending->failure = transfer->outcome;
    count_down(pending);
}

static struct transfer *add_part(struct pending_op *pending, enum pending_op_part which,
                                 enum rma_packet_tag tag, struct payload payload)
{
    struct op_message *part = &pending->parts[which];
    const struct target_queue *queue = pending->queue;
    transfer_init(&part->transfer, queue->win->to_services, CONTEXT_USER, queue->rank, (int)tag,
                  payload);
    part->transfer.finished = part_finished;
    part->pending = pending;
    pending->unfinished++;
    return &part->transfer;
}

static struct payload room_for_answer(struct pending_op *pending)
{
    if (pending->packet.confirmed)
        return payload_bytes(&pending->confirmation, sizeof pending->confirmation);
    if (pending->staged_size > 0)
        return payload_bytes(staging_of(pending), pending->staged_size);
    return pending->user;
}

void pending_op_send(struct pending_op *pending)
{
    struct target_queue *queue = pending->queue;
    const struct rma_packet *packet = &pending->packet;
    /* Any answer shows that the earlier packets have been handled. In a dynamic window those may
     * have been out of range, which only a confirmation tells. */
    if (packet->confirmed || (packet->fetches && queue->win->flavor != MPI_WIN_FLAVOR_DYNAMIC))
        queue->is_unconfirmed = false;
    else if (!packet->fetches)
        queue->is_unconfirmed = true;

    pending->unfinished = 1;
    if (packet->confirmed || packet->fetches)
        transfer_receive(add_part(pending, PART_DATA, TAG_ANSWER, room_for_answer(pending)));
    if (!queue->has_sent_hello)
        transfer_send(add_part(pending, PART_HELLO, TAG_HELLO, payload_bytes(NULL, 0)));
    queue->has_sent_hello = true;

    bool is_small = packet->body_size <= SMALL_BODY_MAX;
    struct payload message =
        payload_bytes(packet, sizeof *packet + (is_small ? packet->body_size : 0));
    struct payload body = payload_bytes(pending->body, packet->body_size);
    transfer_send(add_part(pending, PART_PACKET, TAG_PACKET, message));
    if (!is_small)
        transfer_send(add_part(pending, PART_BODY, TAG_BODY, body));
    if (packet->operand_is_separate)
        transfer_send(add_part(pending, PART_DATA, TAG_OPERAND, pending->user));
    count_down(pending);
}
