/* plans: the collectives that others are built from. Each adds steps to a schedule, of which the
 * last is a wait. Members choose an algorithm only by what they all agree on: the size of the team,
 * the bytes in a block, whether an operation commutes, and the control variables. */
#pragma once

#include "mpi/coll/blocks.h"
#include "mpi/coll/reduction.h"

/* On an intracommunicator, in the best way for its layout. */
void plan_barrier(struct schedule *schedule, struct comm *comm);
void plan_bcast(struct schedule *schedule, struct comm *comm, struct payload payload, int root);
void plan_reduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                 int root);
void plan_allreduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors);

/* Among the members on our node. ROOT is a place. */
void plan_node_bcast(struct schedule *schedule, struct comm *comm, struct payload payload,
                     int root);
void plan_node_reduce(struct schedule *schedule, struct comm *comm, const struct vectors *vectors,
                      int root);

/* By messages alone. ROOT is a place. */
void team_bcast(struct schedule *schedule, const struct team *team, struct payload payload,
                int root);
void team_reduce(struct schedule *schedule, const struct team *team, const struct vectors *vectors,
                 int root);

/* Of an intercommunicator: rank 0 gets, in OUT, the reduction of the other group's vectors. */
void plan_swap_reductions(struct schedule *schedule, struct comm *comm,
                          const struct vectors *vectors);

/* Recursive doubling, and recursive halving followed by doubling. Both keep the order of the
 * operands. With the root EVERYONE, all members get the same bits. */
enum {
    EVERYONE = -1
};
void butterfly_whole(struct schedule *schedule, const struct team *team,
                     const struct vectors *vectors);
void butterfly_halving(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root);
