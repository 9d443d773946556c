/* staging_ring: staging memory that a receiver shares with a sender on its node, and that both pin.
 * The data then passes from one GPU to the other with no copy by a processor. A peer keeps a ring
 * mapped and pinned, so a ring is never freed, and there are only a few. */
#pragma once

#include "base/list.h"
#include "mpi/device/device.h"

enum {
    STAGING_RING_SIZE = 8 << 20
};

struct staging_ring {
    char *memory;
    uint64_t offset; /* in the node's shared memory */

    /* The rest is private. */
    struct list_link link;
    struct device_pin pin;
    bool is_in_use;
};

/* These two return NULL if there are too many rings, or no memory. Unless QUEUE is NULL, they try
 * to pin the ring. */
struct staging_ring *staging_ring_take(struct device_queue *queue);
struct staging_ring *staging_ring_of_peer(uint64_t offset, struct device_queue *queue);

/* For one from staging_ring_take. Accepts NULL. */
void staging_ring_give(struct staging_ring *ring);

void staging_rings_unpin(void);
