/* freed_comms: discards the messages of communicators that the user has freed, so that their
 * senders get their credit back.
 *
 * Such a message may come at any time later, and so may one for a communicator that we have yet to
 * make. Only a record of the freed ones tells them apart. It has a fixed size: it holds the last
 * few thousand, and of one parent's duplicates some 260,000. */
#pragma once

#include "mpi/p2p/vci.h"

/* For a communicator that has lost its last reference. Any VCI's lock may be held, or none. */
void freed_comms_add(const struct comm *comm);

void freed_comms_sweep_slowly(struct vci *vci);
bool freed_comms_take_slowly(struct vci *vci, struct unexpected_message *unexpected);

/* Discards the messages of those added so far. This and the next need the VCI's lock. */
static inline void freed_comms_sweep(struct vci *vci)
{
    if (UNLIKELY(atomic_load_explicit(&vci->newly_freed, memory_order_relaxed)))
        freed_comms_sweep_slowly(vci);
}

/* Returns whether a new message belongs to a freed communicator. If so, it may have been freed. */
static inline bool freed_comms_take(struct vci *vci, struct unexpected_message *unexpected)
{
    return vci->freed_runs && freed_comms_take_slowly(vci, unexpected);
}
