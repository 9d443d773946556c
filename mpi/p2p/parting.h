/* parting: makes it safe for this process to exit, or to leave a communicator. */
#pragma once

#include "mpi/p2p/channel.h"

/* Waits until all of WORLD have come. */
int parting_meet(struct comm *world);

/* Finishes the transfers that nobody waits for, such as buffered sends, and then tells the peers.
 * No other thread is in MPI. */
void parting_say(enum farewell farewell);

/* Takes back a farewell for now, so that our death would again be known for one. */
void parting_return(void);

/* Waits until no send or receive of ours is under way on COMM. */
void parting_settle(const struct comm *comm);

/* Closes the connections of peers that have exited, also on channels that nobody polls. */
void parting_sweep(void);
