/* Active-target synchronisation: fence, and post, start, complete and wait. An origin completes its
 * operations at their targets before it notifies those, so a target only has to receive that. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/origin.h"

#include <stdlib.h>

enum {
    TAG_POSTED,
    TAG_COMPLETED,
};

/* A target sends the first of these and receives the second, and an origin does the opposite. */
struct partner {
    struct transfer posted;
    struct transfer completed;
};

int mpi_win_fence(int assertion, struct win *win)
{
    int allowed = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED;
    int code = window_check_assertion(assertion, allowed);
    if (code || (code = window_check_only_fence(win)))
        return code;
    /* Also with MPI_MODE_NOPRECEDE there is a barrier, since the next operation is done at once. */
    code = origin_complete_all(win, COMPLETE_REMOTE);
    atomic_thread_fence(memory_order_seq_cst);
    int barrier_code = mpi_barrier(win->comm, BLOCKING);
    win->epoch = assertion & MPI_MODE_NOSUCCEED ? EPOCH_NONE : EPOCH_AFTER_FENCE;
    return barrier_code ? barrier_code : code;
}

static int find_partners(struct win *win, const struct group *group, struct partners *partners)
{
    struct partner *list = memory_zeroed((size_t)group->size + 1, sizeof *list);
    struct payload nothing = payload_bytes(NULL, 0);
    for (int i = 0; i < group->size; i++) {
        int rank = group_rank_of(win->comm->group, group_peer(group, i));
        if (rank == MPI_UNDEFINED) {
            free(list);
            return fail(MPI_ERR_GROUP, "group has a process that the window lacks");
        }
        transfer_init(&list[i].posted, win->comm, CONTEXT_USER, rank, TAG_POSTED, nothing);
        transfer_init(&list[i].completed, win->comm, CONTEXT_USER, rank, TAG_COMPLETED, nothing);
    }
    *partners = (struct partners){group->size, list};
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

static void forget_partners(struct partners *partners)
{
    free(partners->list);
    *partners = (struct partners){0};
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
    if (code) {
        forget_partners(&win->accessed);
        return code;
    }
    permit_partners(win, PERMIT_STARTED);
    win->epoch = EPOCH_STARTED;
    return MPI_SUCCESS;
}

int mpi_win_complete(struct win *win)
{
    if (window_epoch(win) != EPOCH_STARTED)
        return fail(MPI_ERR_RMA_SYNC, "there has been no MPI_Win_start");
    int code = origin_complete_all(win, COMPLETE_REMOTE);
    permit_partners(win, PERMIT_NONE);
    win->epoch = EPOCH_NONE;
    vci_lock(vci_default);
    for (int i = 0; i < win->accessed.count; i++)
        transfer_send(&win->accessed.list[i].completed);
    int send_code = wait_for_partners(&win->accessed);
    vci_unlock(vci_default);
    forget_partners(&win->accessed);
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
    if (!code && win->exposed.list)
        code = fail(MPI_ERR_RMA_SYNC, "the last MPI_Win_post has had no MPI_Win_wait");
    if (code || (code = find_partners(win, group, &win->exposed)))
        return code;
    vci_lock(vci_default);
    for (int i = 0; i < win->exposed.count; i++) {
        struct partner *partner = &win->exposed.list[i];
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
    return win->exposed.list ? MPI_SUCCESS
                             : fail(MPI_ERR_RMA_SYNC, "there has been no MPI_Win_post");
}

int mpi_win_wait(struct win *win)
{
    int code = check_posted(win);
    if (code)
        return code;
    vci_lock(vci_default);
    code = wait_for_partners(&win->exposed);
    vci_unlock(vci_default);
    forget_partners(&win->exposed);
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
        *flag = transfer_is_done(&win->exposed.list[i].completed);
    vci_unlock(vci_default);
    return *flag ? mpi_win_wait(win) : MPI_SUCCESS;
}
