/* rdma: reading and writing a peer's registered memory, which some transports offer beside their
 * packets. It keeps no order with those. Every call is made under the lock of the VCI. */
#pragma once

#include "mpi/transport/transport.h"

enum {
    RDMA_HOST = -1
};

struct rdma_buffer {
    char *base;
    size_t size;
    int device; /* the ordinal of the GPU that has it, or RDMA_HOST */
};

/* How peers name a byte of registered memory. The next byte has the next address. */
struct rdma_address {
    uint64_t address;
    uint64_t key;
};

struct rdma {
    bool is_read;
    /* For a write: the data need only be in place when a later packet on the wire arrives. */
    bool is_announced;
    struct rdma_buffer local;
    struct rdma_address remote;
    /* Called from a poll once the data is in place, or else just before wire_lost. */
    void (*finished)(void *owner, bool has_failed);
    void *owner;
};

struct rdma_calls {
    /* Whether our NIC serves the peers' reads and writes, so that we need not poll. */
    bool (*is_offloaded)(void);

    /* Lets the peers of PORT read and write BUFFER. NULL if it cannot be registered, as when the
     * limit on locked memory is reached. */
    struct rdma_region *(*open_region)(struct transport_port *port, struct rdma_buffer buffer,
                                       struct rdma_address *address);
    void (*close_region)(struct rdma_region *region);

    /* Copies *RDMA. False if the local buffer cannot be registered, or the wire has failed. */
    bool (*start)(struct wire *wire, const struct rdma *rdma);
};
