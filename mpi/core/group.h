/* group: an ordered set of processes, which never changes. Members are peer numbers (peers.h). */
#pragma once

#include "mpi/core/object.h"

struct group {
    struct object object;
    int size;
    int rank;     /* ours, or MPI_UNDEFINED */
    int *members; /* NULL: they are first, first + stride, ... */
    int first;
    int stride;
};

static inline int group_peer(const struct group *group, int rank)
{
    return group->members ? group->members[rank] : group->first + rank * group->stride;
}

/* The rank of PEER, or MPI_UNDEFINED. */
int group_rank_of(const struct group *group, int peer);

/* MEMBERS is borrowed. */
struct group *group_create(const int *members, int size);
