/* Passive-target synchronisation: locks and flushes.
 *
 * An operation waits for its target to finish the last fence. So no lock is taken until all members
 * have entered that, as one of them may need the lock to get there. */
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/origin.h"

enum {
    CALLS_BETWEEN_POLLS = 128
};

NOT_INLINED static int poll_once(void)
{
    vci_lock(vci_default);
    vci_test(vci_default);
    vci_unlock(vci_default);
    return MPI_SUCCESS;
}

/* A program may wait for a value in a loop of calls that never have to wait themselves. Its
 * messages must still move then, and a rank that shares its CPU must get to run. */
static inline int poll_now_and_then(struct win *win)
{
    unsigned calls = atomic_load_explicit(&win->calls_without_progress, memory_order_relaxed) + 1;
    atomic_store_explicit(&win->calls_without_progress, calls, memory_order_relaxed);
    return UNLIKELY(calls % CALLS_BETWEEN_POLLS == 0) ? poll_once() : MPI_SUCCESS;
}

/* A get is locally complete once its loads are, and on some processors later accesses can pass
 * those. A put is remotely complete once its stores are seen, which later loads can pass on any. */
static inline void fence_for(enum completion completion)
{
    if (completion == COMPLETE_LOCAL)
        atomic_thread_fence(memory_order_acquire);
    else
        atomic_thread_fence(memory_order_seq_cst);
}

static int lock_on_node(struct win *win, int rank, bool exclusive)
{
    struct lock_request lock_request = {.exclusive = exclusive};
    if (target_lock_try_lock(win, rank, &lock_request))
        return MPI_SUCCESS;
    int code = MPI_SUCCESS;
    struct backoff backoff = {0};
    vci_lock(vci_default);
    while (!code && !target_lock_try_lock(win, rank, &lock_request))
        code = window_wait(win, &backoff);
    vci_unlock(vci_default);
    return code;
}

static void count_lock(struct win *win, int change)
{
    if (UNLIKELY(threads_on))
        win->locked_count += change;
    else
        atomic_store_explicit(&win->locked_count, win->locked_count + change, memory_order_relaxed);
}

int mpi_win_lock(int lock_type, int rank, int assertion, struct win *win)
{
    if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
        return fail(MPI_ERR_LOCKTYPE, "lock_type is %d", lock_type);
    int code;
    if ((code = window_check_rank(win, rank, "rank")) ||
        (code = window_check_assertion(assertion, MPI_MODE_NOCHECK)) ||
        (code = window_check_no_epoch(win)) || rank == MPI_PROC_NULL)
        return code;
    struct target *target = &win->targets[rank];
    if (target_permit(target))
        return fail(MPI_ERR_RMA_SYNC, "rank %d is locked already", rank);
    if ((code = origin_await_members(win)))
        return code;

    bool exclusive = lock_type == MPI_LOCK_EXCLUSIVE;
    enum permit permit = exclusive ? PERMIT_EXCLUSIVE : PERMIT_SHARED;
    if (assertion & MPI_MODE_NOCHECK)
        permit = PERMIT_UNCHECKED;
    else if (target->locks)
        code = lock_on_node(win, rank, exclusive);
    else
        code = origin_lock(win, rank, exclusive);
    if (code)
        return code;
    window_set_epoch(win, EPOCH_NONE);
    atomic_store_explicit(&target->permit, permit, memory_order_relaxed);
    count_lock(win, 1);
    return MPI_SUCCESS;
}

int mpi_win_unlock(int rank, struct win *win)
{
    int code = window_check_rank(win, rank, "rank");
    if (code || rank == MPI_PROC_NULL)
        return code;
    struct target *target = &win->targets[rank];
    enum permit permit = target_permit(target);
    if (permit < PERMIT_UNCHECKED)
        return fail(MPI_ERR_RMA_SYNC, "rank %d has not been locked with MPI_Win_lock", rank);
    if (target->reach != REACH_MAPPED)
        code = origin_complete(win, rank, COMPLETE_AND_UNLOCK);
    atomic_store_explicit(&target->permit, PERMIT_NONE, memory_order_relaxed);
    count_lock(win, -1);
    if (target->locks && permit != PERMIT_UNCHECKED)
        target_lock_unlock(win, rank, permit == PERMIT_EXCLUSIVE);
    else
        fence_for(COMPLETE_REMOTE);
    return code ? code : poll_now_and_then(win);
}

static void unlock_on_node(const struct win *win, int count)
{
    for (int i = 0; i < count; i++)
        target_lock_unlock(win, win->node_ranks[i], false);
}

/* Our node's members are locked at once, since loads and stores may reach their memory. The others
 * are locked with the first operation on each. */
int mpi_win_lock_all(int assertion, struct win *win)
{
    int code;
    if ((code = window_check_assertion(assertion, MPI_MODE_NOCHECK)) ||
        (code = window_check_no_access(win)) || (code = origin_await_members(win)))
        return code;
    bool unchecked = assertion & MPI_MODE_NOCHECK;
    for (int i = 0; i < win->node_size && !unchecked; i++) {
        if ((code = lock_on_node(win, win->node_ranks[i], false))) {
            unlock_on_node(win, i);
            return code;
        }
    }
    window_set_epoch(win, unchecked ? EPOCH_ALL_UNCHECKED : EPOCH_ALL_LOCKED);
    return MPI_SUCCESS;
}

int mpi_win_unlock_all(struct win *win)
{
    enum epoch epoch = window_epoch(win);
    if (epoch < EPOCH_ALL_UNCHECKED)
        return fail(MPI_ERR_RMA_SYNC, "there has been no MPI_Win_lock_all");
    int code = win->has_batches ? origin_complete_all(win, COMPLETE_AND_UNLOCK) : MPI_SUCCESS;
    fence_for(COMPLETE_REMOTE);
    window_set_epoch(win, EPOCH_NONE);
    if (epoch == EPOCH_ALL_LOCKED)
        unlock_on_node(win, win->node_size);
    return code ? code : poll_now_and_then(win);
}

NOT_INLINED static int flush_batches(struct win *win, int rank, enum completion completion)
{
    int code = origin_complete(win, rank, completion);
    fence_for(completion);
    return code ? code : poll_now_and_then(win);
}

static inline int flush(struct win *win, int rank, enum completion completion)
{
    if (UNLIKELY((unsigned)rank >= (unsigned)win->size))
        return window_check_rank(win, rank, "rank");
    const struct target *target = &win->targets[rank];
    if (UNLIKELY(window_epoch(win) < EPOCH_ALL_UNCHECKED &&
                 target_permit(target) < PERMIT_UNCHECKED))
        return fail(MPI_ERR_RMA_SYNC, "rank %d is not locked", rank);
    if (UNLIKELY(target->reach != REACH_MAPPED))
        return flush_batches(win, rank, completion);
    fence_for(completion);
    return poll_now_and_then(win);
}

int mpi_win_flush(int rank, struct win *win)
{
    return flush(win, rank, COMPLETE_REMOTE);
}

int mpi_win_flush_local(int rank, struct win *win)
{
    return flush(win, rank, COMPLETE_LOCAL);
}

static int flush_all(struct win *win, enum completion completion)
{
    if (window_epoch(win) < EPOCH_ALL_UNCHECKED && win->locked_count == 0)
        return fail(MPI_ERR_RMA_SYNC, "no rank is locked");
    int code = win->has_batches ? origin_complete_all(win, completion) : MPI_SUCCESS;
    fence_for(completion);
    return code ? code : poll_now_and_then(win);
}

int mpi_win_flush_all(struct win *win)
{
    return flush_all(win, COMPLETE_REMOTE);
}

int mpi_win_flush_local_all(struct win *win)
{
    return flush_all(win, COMPLETE_LOCAL);
}

/* Programs also use it as a plain memory barrier, so it needs no epoch. */
int mpi_win_sync(struct win *win)
{
    atomic_thread_fence(memory_order_seq_cst);
    return poll_now_and_then(win);
}
