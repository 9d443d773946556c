/* origin: operations on targets whose memory is not mapped. Small ones are gathered in a batch for
 * each target. A batch leaves when it is full or must be completed, in one of three ways:
 *
 *   - as a message to the target's service, if the target is reached by messages; see service.h
 *   - as an offer, or else through the kernel; see on_node.h
 *   - carried by the message that ends a fence or an access epoch, for which the target waits
 *
 * Each call but the last takes the lock of the default VCI. */
#pragma once

#include "mpi/rma/access.h"

struct request;

/* Waits only while too much is under way to RANK. With REQUEST, makes one unless the operation is
 * locally complete. */
int origin_access(struct win *win, int rank, const struct rma_access *access,
                  struct request **request);

int origin_await_members_slowly(struct win *win);

/* Returns once every member has entered our last fence. They need not make a call to match. */
static inline int origin_await_members(struct win *win)
{
    bool may_be_ahead = atomic_load_explicit(&win->may_be_ahead, memory_order_relaxed);
    return UNLIKELY(may_be_ahead) ? origin_await_members_slowly(win) : MPI_SUCCESS;
}

/* For a target on another node. Returns once the lock is held. */
int origin_lock(struct win *win, int rank, bool exclusive);

enum completion {
    COMPLETE_LOCAL,
    COMPLETE_REMOTE,
    COMPLETE_AND_UNLOCK, /* also gives up the lock, if the service holds one for us */
};

/* Completes the operations on RANK so far, and reports the first error in them. */
int origin_complete(struct win *win, int rank, enum completion completion);

/* The same for every target. It takes time only for those that have something to complete. */
int origin_complete_all(struct win *win, enum completion completion);

/* Completes everything, and returns once no service has more to do for us. */
int origin_finish(struct win *win);

/* Completes everything but the open batches that CAN_CARRY accepts. */
int origin_complete_uncarried(struct win *win, bool (*can_carry)(const struct target_queue *));
