/* connected_jobs: which processes of other jobs we are connected to, and so wait for when we
 * finalise.
 *
 * There is one tie for each group, or pair of groups, that spans jobs and has had a communicator.
 * Freeing that leaves the tie. Disconnecting cuts all ties among its members, unless one of them
 * still has another such communicator: so a copy that a library has made and freed holds nobody.
 * All members of a tie agree on whether it stands. */
#pragma once

#include "mpi/object/comm.h"

/* For every new communicator. */
void connected_jobs_add(struct comm *comm);

/* Waits until all to whom we are tied have come here too, or have gone. No other thread is in MPI.
 */
void connected_jobs_part(void);
