/* group: an ordered set of processes, which never changes. Members are peer numbers (peers.h). */
#pragma once

#include "mpi/object/object.h"
#include "mpi/wireup/peers.h"

struct group {
    struct object object;
    int size;
    int rank;     /* ours, or MPI_UNDEFINED */
    int *members; /* NULL: they are first, first + stride, ... */
    int first;
    int stride;
    struct session *session;             /* retained; NULL in the world model */
    struct group_member *_Atomic sorted; /* `members` by peer, once somebody has searched them */
};

static inline int group_peer(const struct group *group, int rank)
{
    return group->members ? group->members[rank] : group->first + rank * group->stride;
}

/* The rank of PEER, or MPI_UNDEFINED. */
int group_rank_of(const struct group *group, int peer);

/* MEMBERS is borrowed. With none, the result is MPI_GROUP_EMPTY. */
struct group *group_create(const int *members, int size);

/* The same, in the session of ORIGIN. */
struct group *group_create_from(const struct group *origin, const int *members, int size);

/* SIZE peers in a row. SESSION may be NULL. */
struct group *group_create_run(struct session *session, int first, int size);

/* The same for peers that lie STRIDE apart. */
struct group *group_create_strided(struct session *session, int first, int stride, int size);

struct group *group_union(const struct group *a, const struct group *b);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(const struct group *a, const struct group *b);

/* How many members of A are in B. */
int group_count_common(const struct group *a, const struct group *b);

/* Hashes that every process agrees on: of one member, and of all in their order. */
uint64_t group_hash_member(const struct group *group, int rank);
uint64_t group_hash(const struct group *group);

/* Whether all members belong to our job. */
bool group_is_domestic(const struct group *group);
