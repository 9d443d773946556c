/* freed_comms: discards the messages of communicators that the user has freed, so that their
 * senders get their credit back.
 *
 * Such a message may come at any time later, and so may one for a communicator that we have yet to
 * make. Only a record of the freed ones tells them apart. It has a fixed size: it holds the last
 * few thousand, and of one parent's duplicates some 260,000. */
#pragma once

#include "mpi/p2p/channel.h"

/* For a communicator that has lost its last reference. Any channel's lock may be held, or none. */
void freed_comms_add(const struct comm *comm);

/* Discards what has come for those that were added. Under the channel's lock, as is the next. */
void freed_comms_sweep(struct channel *channel);

/* Returns whether a new ARRIVAL was of such a communicator, and so may be gone. */
bool freed_comms_take(struct channel *channel, struct arrival *arrival);

static inline bool freed_comms_any(const struct channel *channel)
{
    return channel->freed_runs || atomic_load_explicit(&channel->newly_freed, memory_order_relaxed);
}
