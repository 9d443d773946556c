/* channel: what libfabric opens for one VCI. No two share anything, so that the VCI's lock is the
 * only one that a provider needs. */
#pragma once

#include "mpi/transport/ofi/ofi_types.h"
#include "mpi/transport/rdma.h"

/* After a failure it is closed again. */
int channel_open(struct ofi_channel *channel, struct error *err);

/* Also closes its regions. Accepts one that is not open. */
void channel_close(struct ofi_channel *channel);

struct rdma_region {
    struct list_link link;
    struct ofi_channel *channel;
    bool is_exposed;
    struct fid_mr *registration; /* NULL once the channel is closed */
};

/* ACCESS is a set such as FI_SEND | FI_RECV. NULL: see ERR. */
struct rdma_region *region_open(struct ofi_channel *channel, struct rdma_buffer buffer,
                                uint64_t access, struct error *err);

/* Accepts NULL. */
void region_close(struct rdma_region *region);

static inline void *region_descriptor(const struct rdma_region *region)
{
    return region ? fi_mr_desc(region->registration) : NULL;
}
