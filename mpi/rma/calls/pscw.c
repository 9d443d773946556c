/* Post, start, complete and wait. The message by which an origin tells a target that it has
 * completed carries its open batch, unless that needs an answer, since the target may compute. The
 * origin completes all else at the target before. If the open batch has to go to the service, it
 * takes the place of that message. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/origin.h"
#include "mpi/rma/target_queue.h"

#include <stdlib.h>

/* A target sends the first of these and receives the second, and an origin does the opposite. */
struct partner {
    struct transfer posted;
    struct transfer completed;
    char *buffer;          /* at a target, for a batch */
    bool has_told_service; /* at an origin */
};

static void make_room(struct partners *partners, int count)
{
    if (count <= partners->capacity)
        return;
    partners->list = memory_resize(partners->list, (size_t)count, sizeof *partners->list);
    while (partners->capacity < count)
        partners->list[partners->capacity++].buffer = NULL;
}

void window_destroy_partners(struct win *win)
{
    for (int i = 0; i < win->exposed.capacity; i++)
        free(win->exposed.list[i].buffer);
    free(win->exposed.list);
    free(win->accessed.list);
}

static int find_partners(struct win *win, const struct group *group, struct partners *partners)
{
    make_room(partners, group->size);
    struct payload nothing = payload_bytes(NULL, 0);
    for (int i = 0; i < group->size; i++) {
        int rank = group_rank_of(win->comm->group, group_peer(group, i));
        if (rank == MPI_UNDEFINED)
            return fail(MPI_ERR_GROUP, "group has a process that the window lacks");
        struct partner *partner = &partners->list[i];
        transfer_init(&partner->posted, win->comm, CONTEXT_USER, rank, TAG_POSTED, nothing);
        transfer_init(&partner->completed, win->comm, CONTEXT_USER, rank, TAG_COMPLETED, nothing);
        partner->posted.outcome = partner->completed.outcome = OUTCOME_EMPTY;
    }
    partners->count = group->size;
    return MPI_SUCCESS;
}

/* Under the VCI's lock. */
static int wait_for_partners(const struct partners *partners)
{
    int code = MPI_SUCCESS;
    for (int i = 0; i < partners->count; i++) {
        struct partner *partner = &partners->list[i];
        transfer_wait(&partner->posted);
        transfer_wait(&partner->completed);
        if (!code)
            code = outcome_result(&partner->posted.outcome);
        if (!code)
            code = outcome_result(&partner->completed.outcome);
    }
    return code;
}

static void permit_partners(struct win *win, enum permit permit)
{
    for (int i = 0; i < win->accessed.count; i++)
        atomic_store_explicit(&win->targets[win->accessed.list[i].posted.rank].permit, permit,
                              memory_order_relaxed);
}

int mpi_win_start(struct group *group, int assertion, struct win *win)
{
    int code;
    if ((code = window_check_assertion(assertion, MPI_MODE_NOCHECK)) ||
        (code = window_check_no_access(win)) || (code = find_partners(win, group, &win->accessed)))
        return code;
    vci_lock(vci_default);
    for (int i = 0; i < win->accessed.count && !(assertion & MPI_MODE_NOCHECK); i++)
        transfer_receive(&win->accessed.list[i].posted);
    code = wait_for_partners(&win->accessed);
    vci_unlock(vci_default);
    if (code)
        return code;
    permit_partners(win, PERMIT_STARTED);
    window_set_epoch(win, EPOCH_STARTED);
    return MPI_SUCCESS;
}

static bool can_carry(const struct target_queue *queue)
{
    return !target_queue_needs_answer(queue);
}

static void notify_services(struct win *win)
{
    for (int i = 0; i < win->accessed.count; i++) {
        struct partner *partner = &win->accessed.list[i];
        const struct target *target = &win->targets[partner->completed.rank];
        struct target_queue *queue = target->queue;
        partner->has_told_service = target->reach == REACH_MESSAGE && queue && queue->open &&
                                    queue->rdma_count == 0 &&
                                    (queue->is_unconfirmed || !can_carry(queue));
        if (partner->has_told_service) {
            queue->open->header.completes = true;
            queue->open->header.wants_answer = true;
            target_queue_send(queue);
        }
    }
}

static int notify_targets(struct win *win)
{
    for (int i = 0; i < win->accessed.count; i++) {
        if (win->accessed.list[i].has_told_service)
            continue;
        struct transfer *completed = &win->accessed.list[i].completed;
        struct target_queue *queue = win->targets[completed->rank].queue;
        if (queue && queue->open)
            target_queue_carry(queue, CONTEXT_USER, TAG_COMPLETED);
        else
            transfer_send(completed);
    }
    int code = wait_for_partners(&win->accessed);
    return code || !win->has_batches ? code : target_queues_wait(win);
}

int mpi_win_complete(struct win *win)
{
    if (window_epoch(win) != EPOCH_STARTED)
        return fail(MPI_ERR_RMA_SYNC, "there has been no MPI_Win_start");
    vci_lock(vci_default);
    notify_services(win);
    int code = win->has_batches ? origin_complete_uncarried(win, can_carry) : MPI_SUCCESS;
    int send_code = notify_targets(win);
    vci_unlock(vci_default);
    permit_partners(win, PERMIT_NONE);
    window_set_epoch(win, EPOCH_NONE);
    return send_code ? send_code : code;
}

/* Only a send that has a callback counts as nonblocking, and goes on in the background. */
static void post_finished(struct transfer *send UNUSED)
{
}

int mpi_win_post(struct group *group, int assertion, struct win *win)
{
    int code =
        window_check_assertion(assertion, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);
    if (!code && win->exposed.is_open)
        code = fail(MPI_ERR_RMA_SYNC, "the last MPI_Win_post has had no MPI_Win_wait");
    if (code || (code = find_partners(win, group, &win->exposed)))
        return code;
    win->exposed.is_open = true;
    vci_lock(vci_default);
    for (int i = 0; i < win->exposed.count; i++) {
        struct partner *partner = &win->exposed.list[i];
        if (win->has_batches) {
            if (!partner->buffer)
                partner->buffer = memory_check(malloc(BATCH_BUFFER_SIZE));
            partner->completed.payload = payload_bytes(partner->buffer, BATCH_MAX);
        }
        transfer_receive(&partner->completed);
        partner->posted.finished = post_finished;
        if (!(assertion & MPI_MODE_NOCHECK))
            transfer_send(&partner->posted);
    }
    vci_unlock(vci_default);
    return MPI_SUCCESS;
}

static int check_posted(const struct win *win)
{
    return win->exposed.is_open ? MPI_SUCCESS
                                : fail(MPI_ERR_RMA_SYNC, "there has been no MPI_Win_post");
}

static bool has_completed(struct win *win, struct partner *partner)
{
    struct target *origin = &win->targets[partner->completed.rank];
    if (origin->has_completed) {
        origin->has_completed = false;
        transfer_cancel(&partner->completed);
    }
    return transfer_is_done(&partner->completed);
}

static void await_completion(struct win *win, struct partner *partner)
{
    struct backoff backoff = {0};
    while (!has_completed(win, partner))
        vci_wait_for(vci_default, &backoff, (struct awaited){.transfer = &partner->completed});
}

static void apply_carried(struct win *win, const struct partner *partner)
{
    const struct outcome *received = &partner->completed.outcome;
    struct payload no_answer;
    if (!received->error && received->size > 0)
        batch_apply_message(win, received->source, partner->buffer, received->size, &no_answer);
}

int mpi_win_wait(struct win *win)
{
    int code = check_posted(win);
    if (code)
        return code;
    vci_lock(vci_default);
    for (int i = 0; i < win->exposed.count; i++)
        await_completion(win, &win->exposed.list[i]);
    code = wait_for_partners(&win->exposed);
    for (int i = 0; i < win->exposed.count; i++)
        apply_carried(win, &win->exposed.list[i]);
    vci_unlock(vci_default);
    win->exposed.is_open = false;
    return code;
}

int mpi_win_test(struct win *win, int *flag)
{
    int code = check_posted(win);
    if (code)
        return code;
    vci_lock(vci_default);
    vci_test(vci_default);
    *flag = true;
    for (int i = 0; i < win->exposed.count && *flag; i++)
        *flag = has_completed(win, &win->exposed.list[i]);
    vci_unlock(vci_default);
    return *flag ? mpi_win_wait(win) : MPI_SUCCESS;
}
