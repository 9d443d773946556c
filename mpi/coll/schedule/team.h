/* team: the subset of a communicator among which an algorithm runs, such as the ranks of one node.
 * A team numbers its members from 0. A parameter called `member` is such a number. */
#pragma once

#include "mpi/object/comm.h"

struct team {
    struct comm *comm;
    int size;
    int rank;         /* our own number in the team, or -1 */
    const int *ranks; /* in `comm`, by member; NULL if the team is the whole of it */
    /* One member may be replaced, so that a root can stand in for its node's leader. */
    int replaced_member;
    int replacement;
};

/* All of COMM. For an intercommunicator it is the remote group, of which we are no member. */
static inline struct team team_of(struct comm *comm)
{
    return (struct team){comm, comm->peers->size, comm_is_inter(comm) ? -1 : comm->rank,
                         .replaced_member = -1};
}

static inline int team_comm_rank(const struct team *team, int member)
{
    if (!team->ranks)
        return member;
    return member == team->replaced_member ? team->replacement : team->ranks[member];
}

/* The member that lies DISTANCE after MEMBER on a ring. DISTANCE is from -size to size. */
static inline int team_shift(const struct team *team, int member, int distance)
{
    int shifted = distance < 0 ? member + distance : member - team->size + distance;
    return shifted < 0 ? shifted + team->size : shifted;
}
