#include "mpi/rma/origin.h"

#include "mpi/p2p/vci.h"
#include "mpi/rma/on_node.h"
#include "mpi/rma/target_queue.h"
#include "mpi/rma/window_rdma.h"
#include "mpi/util/timing.h"

enum {
    /* Beyond these sizes, the copies into a batch and out of it cost more than they save. */
    BATCHED_ON_NODE_MAX = 2 << 10,
    BATCHED_GET_MAX = 32 << 10,
    BATCHED_PUT_MAX = 64 << 10,
};

/* About what a message between nodes costs. A shorter overlap does not pay for one more. */
#define OVERLAP_MIN (10 * MICROSECOND)

static void ask_for_lock(struct target_queue *queue, enum batch_lock lock)
{
    target_queue_open(queue)->header.lock = lock;
    queue->is_locked = true;
    list_append(&queue->win->locked_queues, &queue->in_locked);
}

/* A lock of MPI_Win_lock_all is asked for only when its target is first used. */
static struct pending_batch *open_for_access(struct target_queue *queue)
{
    const struct win *win = queue->win;
    if (!queue->is_locked && window_epoch(win) == EPOCH_ALL_LOCKED &&
        !win->targets[queue->rank].locks)
        ask_for_lock(queue, BATCH_LOCK_SHARED);
    return target_queue_open(queue);
}

/* Returns how much of ACCESS from OFFSET on it has added to the open batch. Answers come in order,
 * so the end of the last piece is the end of all. */
static size_t add_piece(struct target_queue *queue, const struct rma_access *access, size_t offset,
                        struct request **request)
{
    struct pending_batch *pending = open_for_access(queue);
    size_t length = batch_add(&pending->batch, &queue->win->targets[queue->rank], access, offset);
    if (length == 0 || access->result.size == 0)
        return length;
    struct fetch fetch = {access->result, offset, length, NULL};
    if (request && offset + length == access->size)
        fetch.request = *request = target_queue_make_request(queue);
    pending_batch_add_fetch(pending, fetch);
    return length;
}

static size_t add_separate(struct target_queue *queue, const struct rma_access *access,
                           struct request **request)
{
    struct pending_batch *pending = open_for_access(queue);
    if (!batch_add_separate(&pending->batch, &queue->win->targets[queue->rank], access))
        return 0;
    pending->separate_fetches = access->action == ACTION_GET;
    pending->separate.result = pending->separate_fetches ? access->result : access->operand;
    pending->separate.size = access->size;
    object_retain(pending->separate.result.type);
    if (request)
        pending->separate.request = *request = target_queue_make_request(queue);
    return access->size;
}

static bool goes_separately(const struct rma_access *access)
{
    return (access->action == ACTION_PUT && access->size > BATCHED_PUT_MAX) ||
           (access->action == ACTION_GET && access->size > BATCHED_GET_MAX);
}

/* A fetch that is alone leaves at once, so that it overlaps with computation. But if the program
 * did not compute after the last one, it waits for other operations and for the unlock. */
static void start_lone_fetch(struct target_queue *queue, bool has_request)
{
    if (has_request || !queue->holds_fetches)
        target_queue_send(queue);
    if (!has_request && !queue->lone_fetch_time)
        queue->lone_fetch_time = timing_now();
}

static void measure_overlap(struct target_queue *queue)
{
    if (queue->lone_fetch_time)
        queue->holds_fetches = timing_now() - queue->lone_fetch_time < OVERLAP_MIN;
    queue->lone_fetch_time = 0;
}

static int access_by_message(struct target_queue *queue, const struct rma_access *access,
                             struct request **request)
{
    bool is_separate = goes_separately(access);
    for (size_t offset = 0; offset < access->size;) {
        int code = queue->open ? MPI_SUCCESS : target_queue_wait_for_room(queue);
        if (code || (offset == 0 && window_rdma_try(queue, access, is_separate, request)))
            return code;
        offset += is_separate ? add_separate(queue, access, request)
                              : add_piece(queue, access, offset, request);
        if (is_separate || offset < access->size)
            target_queue_send(queue);
        else if (access->result.size > 0 && queue->is_due && !queue->sent.first)
            start_lone_fetch(queue, request != NULL);
    }
    return MPI_SUCCESS;
}

/* The kernel is slow with a derived type, and a target that shares its CPU is slow to take offers.
 * So if the target is sure to come, these wait for it. */
static size_t batched_on_node_max(const struct win *win, const struct rma_access *access)
{
    bool is_slow = access->area.type || node->crowded;
    return is_slow && !window_is_passive(win) ? BATCHED_PUT_MAX : BATCHED_ON_NODE_MAX;
}

static int access_on_node(struct target_queue *queue, const struct rma_access *access,
                          struct request **request)
{
    struct win *win = queue->win;
    struct target *target = &win->targets[queue->rank];
    /* Unless the next fence carries the batch, any poll may apply it, and a poll cannot wait. */
    bool is_for_the_fence = window_epoch(win) == EPOCH_FENCE && !request;
    int code = is_for_the_fence ? MPI_SUCCESS : window_await_fence(win, target);
    if (code)
        return code;
    bool is_small = access->size <= batched_on_node_max(win, access);
    size_t offset = is_small ? add_piece(queue, access, 0, request) : 0;
    if (offset == access->size || (code = window_await_fence(win, target)))
        return code;
    /* Accumulates keep their order, and so do the records that define and use types. */
    if (queue->open && (is_small || access->area.type || access->element))
        target_queue_send(queue);
    int error = on_node_perform(win, target, access, offset);
    return error ? target_queue_explain(queue, error) : MPI_SUCCESS;
}

int origin_access(struct win *win, int rank, const struct rma_access *access,
                  struct request **request)
{
    vci_lock(vci_default);
    struct target_queue *queue = target_queue_to(win, rank);
    int code = win->targets[rank].reach == REACH_KERNEL ? access_on_node(queue, access, request)
                                                        : access_by_message(queue, access, request);
    vci_unlock(vci_default);
    return code;
}

static void send_for_answer(struct target_queue *queue)
{
    target_queue_open(queue)->header.wants_answer = true;
    target_queue_send(queue);
}

/* A service answers a batch only after the fence that precedes it. */
int origin_await_members_slowly(struct win *win)
{
    vci_lock(vci_default);
    int code = MPI_SUCCESS;
    for (int rank = 0; rank < win->size && !code; rank++) {
        if (win->targets[rank].locks)
            code = window_await_fence(win, &win->targets[rank]);
        else
            send_for_answer(target_queue_to(win, rank));
    }
    if (!code)
        code = target_queues_wait(win);
    atomic_store_explicit(&win->may_be_ahead, false, memory_order_relaxed);
    vci_unlock(vci_default);
    return code;
}

int origin_lock(struct win *win, int rank, bool exclusive)
{
    vci_lock(vci_default);
    struct target_queue *queue = target_queue_to(win, rank);
    ask_for_lock(queue, exclusive ? BATCH_LOCK_EXCLUSIVE : BATCH_LOCK_SHARED);
    send_for_answer(queue);
    int code = target_queue_wait(queue);
    vci_unlock(vci_default);
    return code;
}

/* An unlock that comes alone needs no answer. */
static void begin_completion(struct target_queue *queue, enum completion completion)
{
    measure_overlap(queue);
    bool needs_answer = completion != COMPLETE_LOCAL && (queue->open || queue->is_unconfirmed);
    if (completion == COMPLETE_AND_UNLOCK && queue->is_locked) {
        target_queue_open(queue)->header.unlocks = true;
        queue->is_locked = queue->is_lock_granted = false;
        list_remove(&queue->win->locked_queues, &queue->in_locked);
    }
    if (needs_answer)
        send_for_answer(queue);
    else if (queue->open)
        target_queue_send(queue);
}

int origin_complete(struct win *win, int rank, enum completion completion)
{
    int code = MPI_SUCCESS;
    vci_lock(vci_default);
    struct target_queue *queue = win->targets[rank].queue;
    /* An unlock could overtake an RDMA. */
    bool must_wait = queue && queue->rdma_count > 0 && completion == COMPLETE_AND_UNLOCK;
    int earlier = must_wait ? target_queue_wait(queue) : MPI_SUCCESS;
    if (queue) {
        begin_completion(queue, completion);
        code = target_queue_wait(queue);
    }
    vci_unlock(vci_default);
    return earlier ? earlier : code;
}

static bool has_rdma_under_way(const struct win *win)
{
    LIST_EACH (queue, &win->busy_queues, struct target_queue, in_busy)
        if (queue->rdma_count > 0)
            return true;
    return false;
}

int origin_complete_all(struct win *win, enum completion completion)
{
    vci_lock(vci_default);
    bool must_wait = completion == COMPLETE_AND_UNLOCK && has_rdma_under_way(win);
    int earlier = must_wait ? target_queues_wait(win) : MPI_SUCCESS;
    if (completion == COMPLETE_AND_UNLOCK)
        LIST_EACH (queue, &win->locked_queues, struct target_queue, in_locked)
            begin_completion(queue, completion);
    LIST_EACH (queue, &win->busy_queues, struct target_queue, in_busy)
        begin_completion(queue, completion);
    int code = target_queues_wait(win);
    vci_unlock(vci_default);
    return earlier ? earlier : code;
}

int origin_finish(struct win *win)
{
    vci_lock(vci_default);
    int code = MPI_SUCCESS;
    for (int rank = 0; rank < win->size && !code; rank++) {
        const struct target *target = &win->targets[rank];
        struct target_queue *queue = target->queue;
        if (queue && queue->open && target->reach == REACH_KERNEL)
            code = window_await_fence(win, target);
        if (!code && queue && (queue->open || queue->is_unanswered))
            send_for_answer(queue);
    }
    if (!code)
        code = target_queues_wait(win);
    vci_unlock(vci_default);
    return code;
}

/* A carried batch takes another way, and so could overtake one that is not confirmed. */
int origin_complete_uncarried(struct win *win, bool (*can_carry)(const struct target_queue *))
{
    LIST_EACH (queue, &win->busy_queues, struct target_queue, in_busy)
        if (!queue->open || queue->is_unconfirmed || !can_carry(queue))
            begin_completion(queue, COMPLETE_REMOTE);
    return target_queues_wait(win);
}
