/* shared: collectives among the members on one node, through a board.
 *
 * Each returns true if it has seen to the collective. Otherwise the caller plans it by messages and
 * then calls schedule_rejoin: those steps are skipped if a board turns out to be ready in time.
 * ROOT is a place in the node's team. */
#pragma once

#include "mpi/coll/blocks.h"
#include "mpi/coll/layout.h"
#include "mpi/coll/reduction.h"

bool shared_barrier(struct schedule *schedule, struct collectives *layout);
bool shared_bcast(struct schedule *schedule, struct collectives *layout,
                  const struct payload *payload, int root);
bool shared_reduce(struct schedule *schedule, struct collectives *layout,
                   const struct vectors *vectors, int root);
bool shared_allreduce(struct schedule *schedule, struct collectives *layout,
                      const struct vectors *vectors);

/* The blocks are regular. These two decline a communicator that spans nodes. */
bool shared_allgather(struct schedule *schedule, struct collectives *layout,
                      const struct payload *own, const struct blocks *all);
bool shared_alltoall(struct schedule *schedule, struct collectives *layout,
                     const struct blocks *out, const struct blocks *in);
