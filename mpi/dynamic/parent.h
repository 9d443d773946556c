/* parent: the children's half of a spawn. */
#pragma once

#include "mpi/object/comm.h"

/* Connects to the parents, if there are any. For the end of MPI_Init. */
int parent_connect(struct comm *world);
