/* The checks and waits that the calls on a window share. */
#include "mpi/rma/window.h"

#include "mpi/object/abi.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/waiting.h"

int window_check_rank(const struct win *win, int rank, const char *name)
{
    if ((unsigned)rank < (unsigned)win->size || rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    return fail(MPI_ERR_RANK, "%s is %d, but the window has %d ranks", name, abi_rank_out(rank),
                win->size);
}

int window_check_assertion(int assertion, int allowed)
{
    if (assertion & ~allowed)
        return fail(MPI_ERR_ASSERT, "assert is %d, which this call does not take", assertion);
    return MPI_SUCCESS;
}

int window_check_no_epoch(const struct win *win)
{
    switch (window_epoch(win)) {
    case EPOCH_STARTED:
        return fail(MPI_ERR_RMA_SYNC, "MPI_Win_start has had no MPI_Win_complete");
    case EPOCH_FENCE:
        return fail(MPI_ERR_RMA_SYNC, "the operations since MPI_Win_fence have had no other fence");
    case EPOCH_ALL_UNCHECKED:
    case EPOCH_ALL_LOCKED:
        return fail(MPI_ERR_RMA_SYNC, "MPI_Win_lock_all has had no MPI_Win_unlock_all");
    default:
        return MPI_SUCCESS;
    }
}

int window_check_no_access(const struct win *win)
{
    if (win->locked_count > 0)
        return fail(MPI_ERR_RMA_SYNC, "MPI_Win_lock has had no MPI_Win_unlock");
    return window_check_no_epoch(win);
}

int window_check_only_fence(const struct win *win)
{
    int code = window_epoch(win) == EPOCH_FENCE ? MPI_SUCCESS : window_check_no_access(win);
    if (!code && win->exposed.is_open)
        return fail(MPI_ERR_RMA_SYNC, "MPI_Win_post has had no MPI_Win_wait");
    return code;
}

int window_wait(const struct win *win, struct backoff *backoff)
{
    int peer = failures_find_member(win->comm);
    if (peer >= 0)
        return failures_explain(peer);
    vci_wait(vci_default, backoff);
    return MPI_SUCCESS;
}

int window_await_fence_slowly(const struct win *win, const struct target *target)
{
    struct backoff backoff = {0};
    while (!target_lock_has_fences(target->locks, win->fences)) {
        if (backoff_is_spent(&backoff) && target_lock_watch_fences(target->locks, win->fences))
            break;
        int code = window_wait(win, &backoff);
        if (code)
            return code;
    }
    return MPI_SUCCESS;
}
