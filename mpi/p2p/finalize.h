/* finalize: makes it safe for this process to exit, or to leave a communicator. */
#pragma once

#include "mpi/p2p/vci.h"

/* Finishes the transfers that nobody waits for, such as buffered sends, and then tells the peers.
 * No other thread is in MPI. */
void finalize_announce(enum finalize_state finalize_state);

/* For a new session: takes back FINALIZE_STATE_FOR_NOW, so that our exit is a failure again. */
void finalize_retract(void);

/* Waits until no send or receive of ours is under way on COMM. */
void finalize_drain_comm(const struct comm *comm);

/* Closes the connections of peers that have exited, also on VCIs that nobody polls. */
void finalize_close_exited(void);
