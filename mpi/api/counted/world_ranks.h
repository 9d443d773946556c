/* world_ranks: a peer's rank in our job, whatever communicator or window it is reached through. */
#pragma once

#include <mpi.h>

/* Both give PEER_NONE for a process of another job. */
int world_rank_in_comm(MPI_Comm comm, int rank);
int world_rank_in_win(MPI_Win win, int rank);

/* Before a communicator or a window is freed, since its handle may come again. */
void world_ranks_forget(void);

/* Without the world model, the job's group has to come from a session that is still open. */
void world_ranks_add_session(MPI_Session session);
void world_ranks_remove_session(const MPI_Session *session);
