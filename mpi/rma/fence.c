/* MPI_Win_fence. Where all memory is mapped it is a barrier. Otherwise an origin sends its open
 * batches to targets that are in the fence too, and so need no confirmation:
 *
 *   - in a small window, every member sends one to every other, which also serves as the barrier
 *   - in a large one that goes only for targets on our node, which learn from a counter in shared
 *     memory, after a barrier, how many there are
 *
 * So a member may leave before another has applied its batches. Each publishes how many fences it
 * has finished, and the operations of the next epoch wait for that. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/p2p/vci.h"
#include "mpi/rma/origin.h"
#include "mpi/rma/service.h"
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

/* A member can be one fence ahead of another, but not two. */
static enum batch_tag tag_of_fence(const struct win *win)
{
    return win->fences % 2 ? TAG_ODD_FENCE : TAG_EVEN_FENCE;
}

static atomic_int *carried_count(const struct win *win, int rank)
{
    return &win->targets[rank].locks->carried_counts[win->fences % 2];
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
    if (!((struct batch_header *)win->fence_buffer)->wants_answer)
        return MPI_SUCCESS;
    *(batch_word *)answer.base = result.error;
    transfer_init(&transfer, win->comm, CONTEXT_PRIVATE, origin, TAG_ANSWER, answer);
    transfer_send(&transfer);
    transfer_wait(&transfer);
    return outcome_result(&transfer.outcome);
}

static int exchange_with_all(struct win *win)
{
    for (int distance = 1; distance < win->size; distance++)
        target_queue_carry(target_queue_to(win, (win->rank + distance) % win->size),
                           CONTEXT_PRIVATE, tag_of_fence(win));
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

/* Loads and stores cannot wait for a target later. */
static void await_mapped_targets(const struct win *win)
{
    for (int i = 0; i < win->node_size; i++) {
        const struct target *target = &win->targets[win->node_ranks[i]];
        if (target->reach == REACH_MAPPED)
            window_await_fence(win, target);
    }
}

static int fence_with_batches(struct win *win)
{
    vci_lock(vci_default);
    int own_code = origin_complete_uncarried(win, can_carry);
    int code = exchanges(win) ? exchange_with_all(win) : exchange_on_node(win);
    atomic_store(&window_own_target(win)->locks->fences, ++win->fences);
    service_notice_fence(win->service);
    if (!code)
        code = target_queues_wait(win);
    vci_unlock(vci_default);
    if (!code && exchanges(win) && win->node_size < win->size)
        await_mapped_targets(win);
    return code ? code : own_code;
}

int mpi_win_fence(int assertion, struct win *win)
{
    int allowed = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
    int code = window_check_assertion(assertion, allowed);
    if (code || (code = window_check_only_fence(win)))
        return code;
    /* Also with MPI_MODE_NOPRECEDE members wait, since the next operation may be done at once. */
    window_set_epoch(win, EPOCH_FENCE);
    atomic_thread_fence(memory_order_seq_cst);
    code = win->has_batches ? fence_with_batches(win) : mpi_barrier(win->comm, BLOCKING);
    window_set_epoch(win, assertion & MPI_MODE_NOSUCCEED ? EPOCH_NONE : EPOCH_AFTER_FENCE);
    return code;
}
