/* waiting: what a thread does while it has nothing to do. It spins while it has a CPU to itself,
 * yields at once while it shares one with other waiters, and sleeps once the wait is long, or it
 * has had many turns in vain, or it shares its CPU with a thread that computes.
 *
 *     struct backoff backoff = {0};
 *     while (!condition)
 *         vci_wait(vci, &backoff);
 *
 * The VCI is locked around that loop; other threads get in while it waits. If the condition is
 * one that another process brings about in shared memory, that process must ring our doorbell. */
#pragma once

#include "mpi/p2p/deadlock_report.h"

/* Zero it again whenever the caller sees progress of its own. */
struct backoff {
    unsigned rounds; /* of spinning, and then from 0 again of sleeping */
    int sleep_ms;
    int turns;     /* yields in a row that have run another rank */
    int64_t since; /* of the first yield; -1 once it is time to sleep */
};

#define BACKOFF_SPENT ((struct backoff){.since = -1})

static inline bool backoff_is_spent(const struct backoff *backoff)
{
    return backoff->since < 0;
}

void vci_idle(struct vci *vci, struct backoff *backoff, struct awaited awaited);

/* AWAITED is for the report of a job that hangs. */
static inline void vci_wait_for(struct vci *vci, struct backoff *backoff, struct awaited awaited)
{
    if (vci_poll(vci, false))
        *backoff = (struct backoff){0};
    else
        vci_idle(vci, backoff, awaited);
}

static inline void vci_wait(struct vci *vci, struct backoff *backoff)
{
    vci_wait_for(vci, backoff, (struct awaited){0});
}

/* For a loop that waits on several VCIs in turn, and so must not sleep long on one. */
static inline void vci_wait_among_others(struct vci *vci, struct backoff *backoff)
{
    backoff->sleep_ms = 0;
    vci_wait(vci, backoff);
}

/* Only sleeps, for a thread whose own poll has just found nothing. It may return at once. */
void vci_sleep(struct vci *vci, struct backoff *backoff);

/* One poll for a call that must not wait, such as MPI_Test, but that may be called in a loop. */
void vci_test(struct vci *vci);
