/* hierarchy: how the members of an intracommunicator are spread over nodes. */
#pragma once

#include "mpi/coll/schedule/team.h"

/* It is made by the first collective that needs it, under the VCI's lock. */
struct hierarchy {
    struct team node;    /* the members on our node, in the order of their ranks */
    struct team leaders; /* the first member on each node */
    struct team by_node; /* all, node after node, in the order of the leaders */
    int *ranks;          /* what those point into */
    int *node_indices;   /* by rank: its node's member in `leaders`; NULL on one node */
    /* For nonblocking calls, and for blocking ones. */
    int eligible_calls[2];         /* that could have used a region, until there is one */
    struct shm_region *regions[2]; /* shm_region.h */
    bool needs_region;             /* so that the setup of one is not postponed */
};

struct hierarchy *hierarchy_create(struct comm *comm);

static inline struct hierarchy *hierarchy_of(struct comm *comm)
{
    struct hierarchy *hierarchy = comm->slots[COMM_SLOT_COLLECTIVES].state;
    return LIKELY(hierarchy) ? hierarchy : hierarchy_create(comm);
}

static inline bool hierarchy_is_one_node(const struct hierarchy *hierarchy)
{
    return hierarchy->leaders.size == 1;
}

/* The two levels of a collective that has a root. */
struct levels {
    struct team leaders; /* with the root in place of its node's leader */
    int root_leader;     /* the root's member in `leaders` */
    int node_root;       /* the member of the node's team that is in `leaders` */
};

struct levels hierarchy_levels(const struct hierarchy *hierarchy, int root);
