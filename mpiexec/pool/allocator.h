/* allocator: which slots and GPUs of a pool are in use, and which a request can have. There is no
 * I/O and no queue here. */
#pragma once

#include "base/idset.h"
#include "job/inventory.h"
#include "mpiexec/lease/pool_terms.h"

/* The slots of a node, or its GPUs. */
struct units {
    uint32_t *users; /* of each; more than one only where a job has skipped the queue */
    uint32_t count;
    uint32_t unused;
};

struct pool_node {
    struct inventory inventory;
    struct node_size size;
    struct units slots;
    struct units gpus;
    bool is_gone;
};

/* The caller zeroes the nodes. */
struct allocator {
    struct pool_node *nodes;
    uint32_t count;
};

/* What one job has of one node. */
struct node_part {
    uint32_t node;
    uint32_t ranks;
    struct idset slots;
    struct idset gpus;
};

/* Starts zeroed. */
struct holding {
    struct node_part *parts;
    uint32_t count;
};

/* Takes over INVENTORY. With 0 SLOTS, the node gets one for each core. */
void allocator_set_node(struct allocator *allocator, uint32_t node, struct inventory inventory,
                        uint32_t slots);
void allocator_free(struct allocator *allocator);

/* Whether REQUEST would be granted if no job ran. */
bool allocator_can_ever_grant(const struct allocator *allocator,
                              const struct pool_request *request);

/* False if there is no room now on the nodes that are not BARRED, which may be NULL. A request that
 * skips the queue gets the least used slots instead. */
bool allocator_take(struct allocator *allocator, const struct pool_request *request,
                    const bool *barred, struct holding *holding);
void allocator_release(struct allocator *allocator, struct holding *holding);

/* Fills in the nodes, CPUs and GPUs of GRANT. */
void allocator_describe(const struct allocator *allocator, const struct holding *holding,
                        struct pool_grant *grant);
