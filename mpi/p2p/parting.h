/* parting: makes it safe for this process to exit. */
#pragma once

#include "mpi/p2p/channel.h"

/* Finishes the transfers that nobody waits for, such as buffered sends, and then tells the peers.
 * Takes the channel's lock itself. */
void parting_say(struct channel *channel, enum farewell farewell);
