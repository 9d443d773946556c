/* comm: communicators. */
#pragma once

#include "mpi/core/group.h"

/* A communicator's messages travel in several contexts, which never match each other. */
enum context_use {
    CONTEXT_USER,
    CONTEXT_COLLECTIVE,
    CONTEXT_PARTITIONED,
    CONTEXT_PRIVATE, /* for making communicators */
    CONTEXT_USE_COUNT,
};

struct comm {
    struct object object;
    uint64_t context; /* a multiple of CONTEXT_USE_COUNT, the same at every member */
    int rank;
    int size;
    struct group *group;
    struct group *peers; /* whom a rank argument means: the remote group, or `group` again */
    struct channel *channel;
    struct comm *local;          /* of an intercommunicator: an intracommunicator of `group` */
    struct session *session;     /* NULL in the world model */
    struct neighbors *neighbors; /* NULL without a virtual topology */
    struct collectives *coll;    /* what coll/ keeps; NULL until it needs something */
    struct send_buffer *buffer;  /* from MPI_Comm_attach_buffer */
    uint32_t collectives_begun;  /* tells overlapping collectives apart */
};

/* The ranks that neighbourhood collectives talk to, in the order of the buffers. A Cartesian
 * topology has MPI_PROC_NULL at its edges, and may have the same rank on both sides. */
struct neighbors {
    bool cartesian;
    int source_count;
    int destination_count;
    int *sources;
    int *destinations;
};

static inline bool comm_is_inter(const struct comm *comm)
{
    return comm->local != NULL;
}

/* An intracommunicator of GROUP, which has us, for the library's own use. It needs no messages:
 * the members give the same PARENT and SALT, and no other child of PARENT that shares a member has
 * that salt. It has PARENT's channel, and holds no reference to PARENT. */
struct comm *comm_derive(const struct comm *parent, struct group *group, uint64_t salt);
