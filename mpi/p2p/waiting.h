/* waiting: what a thread does while it has nothing to do. It spins while it has a CPU to itself,
 * yields at once while it shares one with other waiters, and sleeps once the wait is long or it
 * shares one with a thread that computes.
 *
 *     struct patience patience = {0};
 *     while (!condition)
 *         channel_wait(channel, &patience);
 *
 * The channel is locked around that loop; other threads get in while it waits. If the condition is
 * one that another process brings about in shared memory, that process must ring our bell. */
#pragma once

#include "mpi/p2p/stall.h"

/* Zero it again whenever the caller sees progress of its own. */
struct patience {
    unsigned rounds; /* of spinning, and then from 0 again of sleeping */
    int nap_ms;
    int64_t since; /* of the first yield; -1 once it is time to sleep */
};

#define PATIENCE_SPENT ((struct patience){.since = -1})

static inline bool patience_is_spent(const struct patience *patience)
{
    return patience->since < 0;
}

void channel_idle(struct channel *channel, struct patience *patience, struct awaited awaited);

/* AWAITED is for the report of a job that hangs. */
static inline void channel_wait_for(struct channel *channel, struct patience *patience,
                                    struct awaited awaited)
{
    if (channel_poll(channel, false))
        *patience = (struct patience){0};
    else
        channel_idle(channel, patience, awaited);
}

static inline void channel_wait(struct channel *channel, struct patience *patience)
{
    channel_wait_for(channel, patience, (struct awaited){0});
}

/* For a loop that waits on several channels in turn, and so must not sleep long on one. */
static inline void channel_wait_among_others(struct channel *channel, struct patience *patience)
{
    patience->nap_ms = 0;
    channel_wait(channel, patience);
}

/* One poll for a call that must not wait, such as MPI_Test, but that may be called in a loop. */
void channel_test(struct channel *channel);
