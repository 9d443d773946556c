/* origin: sends packets to the services of targets, on the default VCI, and knows which are
 * still under way. Each call takes that VCI's lock. */
#pragma once

#include "mpi/rma/access.h"

struct request;

/* Waits only while too many packets to RANK are under way. With REQUEST, makes one. */
int origin_access(struct win *win, int rank, const struct rma_access *access,
                  struct request **request);

/* Returns once the lock is held. */
int origin_lock(struct win *win, int rank, bool exclusive);

enum completion {
    COMPLETE_LOCAL,
    COMPLETE_REMOTE,
    COMPLETE_AND_UNLOCK, /* also gives up the lock, if the service holds one for us */
};

/* Completes what has been sent to RANK so far, and reports the first error in that. */
int origin_complete(struct win *win, int rank, enum completion completion);

/* The same for every target. It takes time only for those that have something to complete. */
int origin_complete_all(struct win *win, enum completion completion);
