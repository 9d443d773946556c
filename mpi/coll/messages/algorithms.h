/* algorithms: broadcasts and reductions within a team, by point-to-point messages alone. Each adds
 * steps to a schedule, of which the last is a wait. */
#pragma once

#include "mpi/coll/schedule/reduction.h"
#include "mpi/coll/schedule/tree.h"

/* ROOT is a member of TEAM. */
void team_bcast(struct schedule *schedule, const struct team *team, struct payload payload,
                int root);
void team_reduce(struct schedule *schedule, const struct team *team, const struct vectors *vectors,
                 int root);

/* Each vertex of TREE combines its children's operands in turn, as it does on a shared region. */
void team_reduce_along(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root, struct coll_tree tree);

/* Recursive doubling, and recursive halving followed by doubling. Both keep the order of the
 * operands. With the root EVERYONE, all members get the same bits. */
enum {
    EVERYONE = -1
};
void recursive_doubling(struct schedule *schedule, const struct team *team,
                        const struct vectors *vectors);
void recursive_halving(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root);

/* Recursive doubling runs among a power of two of virtual ranks, and combines them as a balanced
 * tree. Each of the first virtual ranks stands for two neighbouring members. */
static inline int doubling_size(int team_size)
{
    return 1 << (31 - __builtin_clz(team_size));
}

/* The first member that VRANK stands for. */
static inline int doubling_first_member(int team_size, int vrank)
{
    int pairs = team_size - doubling_size(team_size);
    return vrank + (vrank < pairs ? vrank : pairs);
}
