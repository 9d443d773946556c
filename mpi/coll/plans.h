/* plans: the collectives on a whole communicator that others are built from. Each chooses an
 * algorithm and adds its steps to a schedule, of which the last is a wait. The choice depends only
 * on what all ranks agree on: the size of the team, the bytes in a block, whether an operation
 * commutes, and the control variables.
 *
 * Whether a node has a shared region depends on history. So a reduction must combine its operands
 * in the same order by messages as on a shared region, or its rounding would change from call to
 * call. */
#pragma once

#include "mpi/coll/messages/algorithms.h"
#include "mpi/coll/schedule/blocks.h"

/* On an intracommunicator, in the best way for its hierarchy. */
void plan_barrier(struct schedule *schedule, struct comm *comm);
void plan_bcast(struct schedule *schedule, struct comm *comm, struct payload payload, int root);
void plan_reduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                 int root);
void plan_allreduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors);

/* Among the ranks on our node. ROOT is a member of the node's team. */
void plan_node_bcast(struct schedule *schedule, struct comm *comm, struct payload payload,
                     int root);
void plan_node_reduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                      int root);

/* Of an intercommunicator: rank 0 gets, in OUT, the reduction of the other group's vectors. */
void plan_swap_reductions(struct schedule *schedule, struct comm *comm,
                          const struct vectors *vectors);
