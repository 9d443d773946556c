/* MPI_Win_fence. Where all memory is mapped it is a barrier. Otherwise an origin sends its open
 * batches to targets that are in the fence too, and so need no confirmation:
 *
 *   - in a small window, every member sends one to every other, which also serves as the barrier
 *   - in a large one that goes only for targets on our node, which learn from a counter in shared
 *     memory, after a barrier, how many there are
 *
 * So a member may leave before another has applied its batches, or has its answers. Each publishes
 * how many fences it has finished, and the operations of the next epoch wait for that.
 *
 * In a small window the batches also tell whether all members have given MPI_MODE_NOSUCCEED. The
 * next fence then has nothing to complete, so it only publishes, and with MPI_MODE_NOPRECEDE it
 * does not wait for the others either. That assertion alone is not trusted, since programs give it
 * wrongly, or at some members only. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/vci.h"
#include "mpi/rma/origin.h"
#include "mpi/rma/target_queue.h"

#include <stdlib.h>

/* Up to here, a message to each other member takes no more sends than a barrier and one confirmed
 * batch. */
enum {
    EXCHANGE_MAX = 6
};

static bool exchanges(const struct win *win)
{
    return win->size <= EXCHANGE_MAX;
}

static bool can_carry(const struct target_queue *queue)
{
    return exchanges(queue->win) || queue->win->targets[queue->rank].reach == REACH_KERNEL;
}

/* A member can be one closing fence ahead of another, but not two. */
static enum batch_tag tag_of_fence(const struct win *win)
{
    return win->closing_fences % 2 ? TAG_ODD_FENCE : TAG_EVEN_FENCE;
}

static atomic_int *carried_count(const struct win *win, int rank)
{
    return &win->targets[rank].locks->carried_counts[win->closing_fences % 2];
}

static int receive_batch(struct win *win, int source)
{
    if (!win->fence_buffer)
        win->fence_buffer = memory_check(malloc(BATCH_BUFFER_SIZE));
    struct transfer transfer;
    transfer_init(&transfer, win->comm, CONTEXT_PRIVATE, source, (int)tag_of_fence(win),
                  payload_bytes(win->fence_buffer, BATCH_MAX));
    transfer_receive(&transfer);
    transfer_wait(&transfer);
    if (transfer.outcome.error)
        return outcome_explain(&transfer.outcome);

    int origin = transfer.outcome.source;
    struct payload answer;
    struct batch_result result =
        batch_apply_message(win, origin, win->fence_buffer, transfer.outcome.size, &answer);
    const struct batch_header *header = (const struct batch_header *)win->fence_buffer;
    win->all_gave_nosucceed &= header->has_nosucceed;
    if (!header->wants_answer)
        return MPI_SUCCESS;
    *(batch_word *)answer.base = result.error;
    transfer_init(&transfer, win->comm, CONTEXT_PRIVATE, origin, TAG_ANSWER, answer);
    transfer_send(&transfer);
    transfer_wait(&transfer);
    return outcome_result(&transfer.outcome);
}

static int exchange_with_all(struct win *win, int assertion)
{
    bool has_nosucceed = assertion & MPI_MODE_NOSUCCEED;
    for (int distance = 1; distance < win->size; distance++) {
        struct target_queue *queue = target_queue_to(win, (win->rank + distance) % win->size);
        target_queue_open(queue)->header.has_nosucceed = has_nosucceed;
        target_queue_carry(queue, CONTEXT_PRIVATE, tag_of_fence(win));
    }
    win->all_gave_nosucceed = has_nosucceed;
    int code = MPI_SUCCESS;
    for (int distance = 1; distance < win->size && !code; distance++)
        code = receive_batch(win, (win->rank + win->size - distance) % win->size);
    return code;
}

static int exchange_on_node(struct win *win)
{
    LIST_EACH (queue, &win->busy_queues, struct target_queue, in_busy) {
        if (!queue->open)
            continue;
        atomic_fetch_add(carried_count(win, queue->rank), 1);
        target_queue_carry(queue, CONTEXT_PRIVATE, tag_of_fence(win));
    }
    vci_unlock(vci_default);
    int code = mpi_barrier(win->comm, BLOCKING);
    vci_lock(vci_default);
    for (int left = atomic_exchange(carried_count(win, win->rank), 0); left > 0 && !code; left--)
        code = receive_batch(win, MPI_ANY_SOURCE);
    return code;
}

/* Our gets count too, since they may have stored into our own part of the window. */
static int close_epoch(struct win *win, int assertion)
{
    int own_code = origin_complete_uncarried(win, can_carry);
    int code = exchanges(win) ? exchange_with_all(win, assertion) : exchange_on_node(win);
    win->closing_fences++;
    if (!code)
        code = target_queues_wait(win);
    return code ? code : own_code;
}

/* Loads and stores cannot wait for a target later. Nor can our check of its attached regions, for
 * which it is enough that it has entered the fence. */
static int await_node(const struct win *win, bool closes)
{
    bool has_batches_on_node = exchanges(win) || win->has_offers;
    if (closes && !has_batches_on_node)
        return MPI_SUCCESS;
    bool awaits_all = !closes && win->flavor == MPI_WIN_FLAVOR_DYNAMIC;
    int code = MPI_SUCCESS;
    for (int i = 0; i < win->node_size && !code; i++) {
        const struct target *target = &win->targets[win->node_ranks[i]];
        if (target->reach == REACH_MAPPED || awaits_all)
            code = window_await_fence(win, target);
    }
    return code;
}

static int fence_with_batches(struct win *win, int assertion)
{
    vci_lock(vci_default);
    bool closes = !win->all_gave_nosucceed;
    win->all_gave_nosucceed = false;
    int code = closes ? close_epoch(win, assertion) : MPI_SUCCESS;
    target_lock_publish_fence(win);
    atomic_store_explicit(&win->may_be_ahead, !closes, memory_order_relaxed);
    int await_code = await_node(win, closes);
    vci_unlock(vci_default);
    if (!await_code && !(assertion & MPI_MODE_NOPRECEDE))
        await_code = origin_await_members(win);
    return code ? code : await_code;
}

int mpi_win_fence(int assertion, struct win *win)
{
    int allowed = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
    int code = window_check_assertion(assertion, allowed);
    if (code || (code = window_check_only_fence(win)))
        return code;
    window_set_epoch(win, EPOCH_FENCE);
    atomic_thread_fence(memory_order_seq_cst);
    if (win->has_batches)
        code = fence_with_batches(win, assertion);
    else
        code = mpi_barrier(win->comm, BLOCKING);
    window_set_epoch(win, assertion & MPI_MODE_NOSUCCEED ? EPOCH_NONE : EPOCH_AFTER_FENCE);
    return code;
}
