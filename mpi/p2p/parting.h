/* parting: makes it safe for this process to exit. */
#pragma once

#include "mpi/p2p/channel.h"

/* Waits until all of WORLD have come. */
int parting_meet(struct comm *world);

/* Finishes the transfers that nobody waits for, such as buffered sends, and then tells the peers.
 * No other thread is in MPI. */
void parting_say(enum farewell farewell);
