/* pool_terms: what a pool offers, what a job requests and what it is granted, and their bytes.
 * Nodes are numbered as the pool numbers them. Each struct starts zeroed, and needs freeing after a
 * failure to unpack too. */
#pragma once

#include "base/pack.h"
#include "topology/policy/policy.h"

/* A slot is an equal part of a node: some cores, or where those are too few, some threads. */
struct node_size {
    uint32_t slots;
    uint32_t cores;
    uint32_t threads;
    uint32_t gpus;
};

uint32_t node_size_slots_per_rank(struct node_size node, struct rank_size rank);

/* The ranks that fit in so many of the node's SLOTS and GPUS. */
uint32_t node_size_capacity(struct node_size node, struct rank_size rank, uint32_t slots,
                            uint32_t gpus);

struct offered_node {
    char *name;
    char *user; /* or NULL */
    struct node_size size;
    bool is_forked; /* it is this machine, where a job starts its own proxy */
    bool is_gone;
};

struct pool_offer {
    struct offered_node *nodes;
    uint32_t count;
    bool names_are_nodes; /* as with -launcher fork */
    bool is_pretended;    /* the topology of some node is another machine's */
    struct strings env;   /* of the pool */
};

void pool_offer_pack(struct buffer *out, const struct pool_offer *offer);
bool pool_offer_unpack(struct bytes packed, struct pool_offer *offer);
void pool_offer_free(struct pool_offer *offer);

enum request_shape {
    SHAPE_PACKED, /* on few of the nodes, with at most a node's `ranks` on it */
    SHAPE_GROUPS, /* each group on any one of the nodes, and no two on the same */
    SHAPE_FIXED,  /* each node gets its `ranks` */
    SHAPE_COUNT,
};

struct node_ranks {
    uint32_t node;
    uint32_t ranks;
};

struct pool_request {
    char *command;   /* for --inspect */
    uint32_t parent; /* of the job's mpiexec */
    bool skips_queue;
    struct rank_size rank;
    enum request_shape shape;
    uint32_t ranks;           /* in all */
    struct node_ranks *nodes; /* none is here twice */
    uint32_t node_count;
    uint32_t *groups; /* their sizes */
    uint32_t group_count;
};

void pool_request_add_node(struct pool_request *request, uint32_t node, uint32_t ranks);
void pool_request_pack(struct buffer *out, const struct pool_request *request);

/* The pool has NODE_COUNT nodes. */
bool pool_request_unpack(struct bytes packed, uint32_t node_count, struct pool_request *request);
void pool_request_free(struct pool_request *request);

/* The job's nodes, in the order in which it numbers them. For groups, that is their order. */
struct pool_grant {
    uint32_t lease;
    struct node_ranks *nodes;
    struct strings cpus; /* for each of them, as in a pool_spec */
    struct strings gpus;
};

void pool_grant_pack(struct buffer *out, const struct pool_grant *grant);
bool pool_grant_unpack(struct bytes packed, uint32_t node_count, struct pool_grant *grant);
void pool_grant_free(struct pool_grant *grant);
