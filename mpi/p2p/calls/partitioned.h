/* partitioned: what others need of a partitioned request. */
#pragma once

#include "mpi/p2p/request.h"

/* Replaces the buffer of a request that has never been started with another of the same size. */
void partitioned_move(struct request *request, struct payload payload);
