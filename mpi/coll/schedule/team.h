/* team: the ranks of a communicator among which an algorithm runs, numbered by their places. */
#pragma once

#include "mpi/object/comm.h"

struct team {
    struct comm *comm;
    int size;
    int place;        /* ours, or -1 */
    const int *ranks; /* by place; NULL if the places are the ranks */
    /* One member may be replaced, so that a root speaks for its own node. */
    int replaced_place;
    int replacement;
};

/* Of an intercommunicator this is the remote group, in which we have no place. */
static inline struct team team_of(struct comm *comm)
{
    return (struct team){comm, comm->peers->size, comm_is_inter(comm) ? -1 : comm->rank,
                         .replaced_place = -1};
}

static inline int team_rank(const struct team *team, int place)
{
    if (!team->ranks)
        return place;
    return place == team->replaced_place ? team->replacement : team->ranks[place];
}

/* The place that lies DISTANCE after PLACE on a ring. DISTANCE is from -size to size. */
static inline int team_shift(const struct team *team, int place, int distance)
{
    int shifted = distance < 0 ? place + distance : place - team->size + distance;
    return shifted < 0 ? shifted + team->size : shifted;
}
