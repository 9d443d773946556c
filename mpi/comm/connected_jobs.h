/* connected_jobs: which processes of other jobs we are connected to, and so wait for when we
 * finalise.
 *
 * There is one connection for each group, or pair of groups, that spans jobs and has had a
 * communicator. MPI_Comm_free leaves the connection. MPI_Comm_disconnect ends all connections among
 * its members, unless one of them still has another such communicator: so a copy that a library has
 * made and freed holds nobody. All members of a connection agree on whether it exists. */
#pragma once

#include "mpi/object/comm.h"

/* For every new communicator. */
void connected_jobs_add(struct comm *comm);

/* Waits until all processes that we are connected to have called this too, or have exited. No other
 * thread is in MPI. */
void connected_jobs_part(void);
