/* plans: the collectives that others are built from. Each adds steps to a schedule, of which the
 * last is a wait. Members choose an algorithm only by what they all agree on: the size of the team,
 * the bytes in a block, whether an operation commutes, and the control variables.
 *
 * Whether a node has a shared region depends on history. So a reduction must combine its operands
 * in the same order by messages as on a shared region, or its rounding would change from call to
 * call. */
#pragma once

#include "mpi/coll/blocks.h"
#include "mpi/coll/reduction.h"
#include "mpi/coll/tree.h"

/* On an intracommunicator, in the best way for its hierarchy. */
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

/* Each vertex of TREE takes in its children's operands in turn, as it does on a shared region. */
void team_reduce_along(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root, struct coll_tree tree);

/* Of an intercommunicator: rank 0 gets, in OUT, the reduction of the other group's vectors. */
void plan_swap_reductions(struct schedule *schedule, struct comm *comm,
                          const struct vectors *vectors);

/* Recursive doubling, and recursive halving followed by doubling. Both keep the order of the
 * operands. With the root EVERYONE, all members get the same bits. */
enum {
    EVERYONE = -1
};
void recursive_doubling(struct schedule *schedule, const struct team *team,
                        const struct vectors *vectors);
void recursive_halving(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root);

/* A butterfly has a power of two of seats, which it combines as a balanced tree. Each of the first
 * seats stands for two neighbouring members. */
static inline int doubling_seat_count(int team_size)
{
    return 1 << (31 - __builtin_clz(team_size));
}

/* The first place that SEAT stands for. */
static inline int doubling_first_place(int team_size, int seat)
{
    int pairs = team_size - doubling_seat_count(team_size);
    return seat + (seat < pairs ? seat : pairs);
}
