/* pinned: host memory for staging. To pin it takes far longer than a copy, so blocks are kept in a
 * pool. To unpin may wait for the whole device, so only pinned_trim does that. */
#pragma once

#include "base/list.h"
#include "mpi/device/device.h"

struct pinned {
    char *memory; /* on a page boundary */
    size_t size;

    /* The rest is private. */
    struct list_link link;
    struct device_pin pin;
    bool is_pooled;
};

/* At least SIZE bytes. They may be plain memory if the pool is at its limit, or QUEUE is NULL. */
struct pinned *pinned_take(struct device_queue *queue, size_t size);

/* The same, but pinned whatever the limit. NULL: see device_last_error. */
struct pinned *pinned_take_surely(struct device_queue *queue, size_t size);

/* Plain memory that takes up room only where it is touched, so SIZE may be huge. */
struct pinned *pinned_take_sparse(size_t size);

/* No copy may be using it. Makes no call to the driver. Accepts NULL. */
void pinned_give(struct pinned *block);

/* Frees the unused blocks: ALL of them, or those beyond the limit. */
void pinned_trim(bool all);
