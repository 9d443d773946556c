/* finalize: makes it safe for this process to exit, or to leave a communicator. */
#pragma once

#include "mpi/p2p/vci.h"

/* Finishes the transfers that nobody waits for, such as buffered sends, and then tells the peers.
 * No other thread is in MPI. */
void finalize_say(enum finalize_state finalize_state);

/* Takes back a farewell for now, so that our death would again be known for one. */
void finalize_return(void);

/* Waits until no send or receive of ours is under way on COMM. */
void finalize_settle(const struct comm *comm);

/* Closes the connections of peers that have exited, also on VCIs that nobody polls. */
void finalize_sweep(void);
