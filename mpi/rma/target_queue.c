#include "mpi/rma/target_queue.h"

#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/request.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/on_node.h"

#include <stdlib.h>

enum {
    /* What may be under way to one target. What waits there is bounded by the credit for messages.
     */
    SENT_MAX = 128,
    HELD_MAX = 1 << 20,
    SPARES_MAX = 8, /* the batches that a window keeps for later */
    FIRST_CAPACITY = 256,
};

static bool send_due(struct task *task);

static struct {
    struct task task;
    bool is_added;
    struct list queues;
} due = {.task.advance = send_due};

static struct outcome failure_of(const struct target_queue *queue, int class)
{
    return (struct outcome){.source = queue->rank,
                            .error = class,
                            .detail = group_peer(queue->win->comm->group, queue->rank)};
}

static int explain(const struct outcome *failure)
{
    if (failure->error == MPI_ERR_RMA_RANGE)
        return fail(MPI_ERR_RMA_RANGE, "an operation on rank %d lay outside the window's memory",
                    failure->source);
    if (failure->error == MPI_ERR_OTHER)
        return fail(MPI_ERR_OTHER, "cannot copy to or from the memory of rank %d", failure->source);
    return outcome_result(failure);
}

int target_queue_explain(const struct target_queue *queue, int class)
{
    struct outcome failure = failure_of(queue, class);
    return explain(&failure);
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

static void destroy_batch(struct pending_batch *pending)
{
    free(pending->batch.data);
    free(pending->fetches);
    free(pending);
}

void target_queues_destroy(struct win *win)
{
    for (int rank = 0; rank < win->size; rank++)
        free(win->targets[rank].queue);
    LIST_EACH (pending, &win->spare_batches, struct pending_batch, in_window)
        destroy_batch(pending);
}

static struct pending_batch *take_spare(struct win *win)
{
    struct pending_batch *pending =
        LIST_ITEM(win->spare_batches.last, struct pending_batch, in_window);
    if (pending) {
        list_remove(&win->spare_batches, &pending->in_window);
        win->spare_count--;
        return pending;
    }
    pending = memory_zeroed(1, sizeof *pending);
    batch_reserve(&pending->batch, FIRST_CAPACITY);
    return pending;
}

static void keep_spare(struct win *win, struct pending_batch *pending)
{
    if (win->spare_count == SPARES_MAX) {
        destroy_batch(pending);
        return;
    }
    list_append(&win->spare_batches, &pending->in_window);
    win->spare_count++;
}

static void make_due(struct target_queue *queue)
{
    if (queue->is_due)
        return;
    queue->is_due = true;
    list_append(&due.queues, &queue->in_due);
    if (!due.is_added)
        vci_add_task(vci_default, &due.task);
    due.is_added = true;
}

static bool send_due(struct task *task)
{
    bool moved = due.queues.first != NULL;
    while (due.queues.first)
        target_queue_send(CONTAINER_OF(due.queues.first, struct target_queue, in_due));
    vci_remove_task(vci_default, task);
    due.is_added = false;
    return moved;
}

static struct pending_batch *begin_batch(struct target_queue *queue)
{
    struct win *win = queue->win;
    struct pending_batch *pending = take_spare(win);
    pending->batch = (struct batch){
        .data = pending->batch.data,
        .size = sizeof pending->header,
        .capacity = pending->batch.capacity,
        .limit = BATCH_MAX,
    };
    pending->header = (struct batch_header){.fences = win->fences};
    pending->fetch_count = 0;
    pending->separate = (struct fetch){0};
    pending->queue = queue;
    pending->failure.error = MPI_SUCCESS;
    if (!queue->is_busy)
        list_append(&win->busy_queues, &queue->in_busy);
    queue->is_busy = true;
    return pending;
}

struct pending_batch *target_queue_open(struct target_queue *queue)
{
    if (queue->open)
        return queue->open;
    queue->open = begin_batch(queue);
    if (window_is_passive(queue->win))
        make_due(queue);
    return queue->open;
}

void pending_batch_add_fetch(struct pending_batch *pending, struct fetch fetch)
{
    if (pending->fetch_count == pending->fetch_capacity) {
        pending->fetch_capacity = 2 * pending->fetch_capacity + 1;
        pending->fetches = memory_resize(pending->fetches, pending->fetch_capacity, sizeof fetch);
    }
    object_retain(fetch.result.type);
    pending->fetches[pending->fetch_count++] = fetch;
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

static struct request *make_request(struct win *win)
{
    static const struct request_class class = {.report = report, .destroy = release_window};
    struct request *request = request_create(&class, vci_default, NULL);
    request->state = object_retain(win);
    return request;
}

struct request *target_queue_make_request(struct target_queue *queue)
{
    make_due(queue);
    return make_request(queue->win);
}

static void note_failure(struct target_queue *queue, struct outcome failure)
{
    if (!queue->failure.error)
        queue->failure = failure;
}

static void finish_fetch(struct pending_batch *pending, const struct fetch *fetch, int error)
{
    struct outcome failure = pending->failure;
    if (UNLIKELY(error))
        failure = failure_of(pending->queue, error);
    object_release(fetch->result.type);
    if (fetch->request) {
        fetch->request->outcome = failure;
        request_complete(fetch->request);
    } else if (UNLIKELY(failure.error)) {
        note_failure(pending->queue, failure);
    }
}

/* FETCHED is the answer's part for the records, and ERROR that of the others. */
static void finish(struct pending_batch *pending, const char *fetched, int error)
{
    struct target_queue *queue = pending->queue;
    bool is_lost = pending->failure.error;
    if (UNLIKELY(is_lost || error))
        note_failure(queue, is_lost ? pending->failure : failure_of(queue, error));
    for (size_t i = 0; i < pending->fetch_count; i++) {
        const struct fetch *fetch = &pending->fetches[i];
        finish_fetch(
            pending, fetch,
            is_lost ? MPI_SUCCESS
                    : batch_take_fetched(&fetched, &fetch->result, fetch->offset, fetch->size));
    }
    if (pending->separate.size > 0) {
        bool is_refused = !is_lost && pending->separate_fetches &&
                          pending->parts[PART_SEPARATE].transfer.outcome.size == 0;
        finish_fetch(pending, &pending->separate, is_refused ? MPI_ERR_RMA_RANGE : MPI_SUCCESS);
    }
    keep_spare(queue->win, pending);
}

static void count_down(struct pending_batch *pending)
{
    if (--pending->unfinished > 0)
        return;
    struct target_queue *queue = pending->queue;
    list_remove(&queue->sent, &pending->in_queue);
    list_remove(&queue->win->sent_batches, &pending->in_window);
    queue->sent_count--;
    queue->held -= pending->batch.capacity;
    bool has_fetched = pending->separate.size > 0 && pending->separate_fetches;
    if ((pending->header.wants_answer || has_fetched) && !pending->failure.error) {
        queue->answered_fences = pending->header.fences;
        queue->is_lock_granted = pending->follows_lock && queue->is_locked;
    }
    if (pending->header.wants_answer && !pending->failure.error) {
        const batch_word *answer = (batch_word *)(pending->batch.data + pending->batch.size);
        finish(pending, (const char *)(answer + 1), (int)*answer);
    } else {
        finish(pending, NULL, MPI_SUCCESS);
    }
    vci_notify(vci_default);
}

static void part_finished(struct transfer *transfer)
{
    struct pending_batch *pending =
        CONTAINER_OF(transfer, struct batch_transfer, transfer)->pending;
    if (transfer->outcome.error)
        pending->failure = transfer->outcome;
    count_down(pending);
}

/* The communicator and context of a batch's messages, and the tag of the batch itself. */
struct batch_route {
    struct comm *comm;
    enum context_use use;
    enum batch_tag tag;
};

static struct transfer *add_part(struct pending_batch *pending, enum batch_part which,
                                 struct batch_route route, enum batch_tag tag,
                                 struct payload payload)
{
    struct batch_transfer *part = &pending->parts[which];
    transfer_init(&part->transfer, route.comm, route.use, pending->queue->rank, (int)tag, payload);
    part->transfer.finished = part_finished;
    part->pending = pending;
    pending->unfinished++;
    return &part->transfer;
}

static struct pending_batch *close_batch(struct target_queue *queue)
{
    struct pending_batch *pending = queue->open;
    queue->open = NULL;
    if (queue->is_due)
        list_remove(&due.queues, &queue->in_due);
    queue->is_due = false;
    return pending;
}

static void count_as_sent(struct pending_batch *pending)
{
    struct target_queue *queue = pending->queue;
    pending->number = queue->win->batches_sent++;
    pending->follows_lock = queue->is_locked;
    pending->unfinished = 1;
    list_append(&queue->win->sent_batches, &pending->in_window);
    list_append(&queue->sent, &pending->in_queue);
    queue->sent_count++;
    queue->held += pending->batch.capacity;
}

static void send_messages(struct target_queue *queue, struct batch_route route)
{
    struct pending_batch *pending = close_batch(queue);
    struct batch *batch = &pending->batch;
    struct payload answer = payload_bytes(NULL, sizeof(batch_word) + batch->answer_size);
    answer.base = batch_reserve(batch, answer.size);
    memcpy(batch->data, &pending->header, sizeof pending->header);
    count_as_sent(pending);

    struct payload separate = pending->separate.result;
    separate.size = pending->separate.size;
    if (separate.size > 0 && pending->separate_fetches)
        transfer_receive(add_part(pending, PART_SEPARATE, route, TAG_ANSWER, separate));
    if (pending->header.wants_answer)
        transfer_receive(add_part(pending, PART_ANSWER, route, TAG_ANSWER, answer));
    if (route.tag == TAG_BATCH && !queue->has_sent_hello) {
        queue->has_sent_hello = true;
        transfer_send(add_part(pending, PART_HELLO, route, TAG_HELLO, payload_bytes(NULL, 0)));
    }
    bool has_operand = separate.size > 0 && !pending->separate_fetches;
    struct transfer *records =
        add_part(pending, PART_BATCH, route, route.tag, payload_bytes(batch->data, batch->size));
    records->more_follows = has_operand;
    transfer_send(records);
    if (has_operand)
        transfer_send(add_part(pending, PART_SEPARATE, route, TAG_OPERAND, separate));
    count_down(pending);
}

/* Any answer shows that all batches so far have been applied, and so does the data of a separate
 * get. But in a dynamic window they may have been out of range, which only an answer tells. */
static void send_to_service(struct target_queue *queue)
{
    struct pending_batch *pending = queue->open;
    bool has_separate = pending->separate.size > 0;
    bool data_answers =
        has_separate && pending->separate_fetches && queue->win->flavor != MPI_WIN_FLAVOR_DYNAMIC;
    if (pending->batch.answer_size > 0 || (has_separate && !data_answers))
        pending->header.wants_answer = true;
    queue->is_unanswered = !pending->header.wants_answer && !data_answers;
    bool has_records = pending->batch.size > sizeof pending->header;
    queue->is_unconfirmed = queue->is_unanswered && (has_records || queue->is_unconfirmed);
    send_messages(queue, (struct batch_route){queue->win->to_services, CONTEXT_USER, TAG_BATCH});
}

void target_queue_send(struct target_queue *queue)
{
    struct target *target = &queue->win->targets[queue->rank];
    if (target->reach == REACH_MESSAGE) {
        send_to_service(queue);
        return;
    }
    struct pending_batch *pending = close_batch(queue);
    int error = on_node_apply(queue->win, target, &pending->batch, sizeof pending->header);
    finish(pending, pending->batch.data + pending->batch.size, error);
}

void target_queue_carry(struct target_queue *queue, enum context_use use, enum batch_tag tag)
{
    struct pending_batch *pending = target_queue_open(queue);
    pending->header.wants_answer = target_queue_needs_answer(queue);
    send_messages(queue, (struct batch_route){queue->win->comm, use, tag});
}

static void rdma_finished(void *owner, bool has_failed)
{
    struct pending_batch *pending = owner;
    if (has_failed)
        pending->failure = failure_of(pending->queue, MPI_ERR_PROC_ABORTED);
    pending->queue->rdma_count--;
    count_down(pending);
}

bool target_queue_start_rdma(struct target_queue *queue, struct wire *wire, struct rdma rdma,
                             struct request **request)
{
    struct pending_batch *pending = rdma.owner = begin_batch(queue);
    rdma.finished = rdma_finished;
    if (!wire->transport->rdma->start(wire, &rdma)) {
        keep_spare(queue->win, pending);
        return false;
    }
    pending->separate.size = rdma.local.size;
    pending->separate_fetches = false;
    if (request)
        pending->separate.request = *request = make_request(queue->win);
    queue->rdma_count++;
    count_as_sent(pending);
    return true;
}

bool target_queue_needs_answer(const struct target_queue *queue)
{
    const struct win *win = queue->win;
    const struct batch *batch = &queue->open->batch;
    bool is_unchecked =
        win->flavor == MPI_WIN_FLAVOR_DYNAMIC && win->targets[queue->rank].reach == REACH_MESSAGE;
    return batch->answer_size > 0 || (is_unchecked && batch->size > sizeof(struct batch_header));
}

int target_queue_wait_for_room(struct target_queue *queue)
{
    struct backoff backoff = {0};
    int code = MPI_SUCCESS;
    while (!code && (queue->sent_count >= SENT_MAX || queue->held >= HELD_MAX))
        code = window_wait(queue->win, &backoff);
    return code;
}

static int report_failure(struct target_queue *queue)
{
    if (queue->is_busy && !queue->open && !queue->sent.first && !queue->is_unconfirmed) {
        queue->is_busy = false;
        list_remove(&queue->win->busy_queues, &queue->in_busy);
    }
    int code = UNLIKELY(queue->failure.error) ? explain(&queue->failure) : MPI_SUCCESS;
    queue->failure.error = MPI_SUCCESS;
    return code;
}

/* SENT is a list of batches with their links at LINK_OFFSET. Other threads may add to it. */
static int wait_for_sent(struct win *win, const struct list *sent, size_t link_offset)
{
    struct backoff backoff = {0};
    uint64_t end = win->batches_sent;
    int code = MPI_SUCCESS;
    while (!code) {
        const struct pending_batch *oldest = list_item_of(sent->first, link_offset);
        if (!oldest || oldest->number >= end)
            break;
        code = window_wait(win, &backoff);
    }
    return code;
}

int target_queue_wait(struct target_queue *queue)
{
    int code = wait_for_sent(queue->win, &queue->sent, offsetof(struct pending_batch, in_queue));
    return code ? code : report_failure(queue);
}

int target_queues_wait(struct win *win)
{
    int code = wait_for_sent(win, &win->sent_batches, offsetof(struct pending_batch, in_window));
    if (code)
        return code;
    LIST_EACH (queue, &win->busy_queues, struct target_queue, in_busy) {
        int result = report_failure(queue);
        code = result ? result : code;
    }
    return code;
}
