/* segment: the part of the node's shared memory that belongs to a window. It has the locks of the
 * members on this node, and then their memory if the window allocates it. */
#pragma once

#include "mpi/rma/window.h"

/* What each member tells the others as the window is made. */
struct window_member {
    int64_t error; /* a class, if its arguments are bad */
    uint64_t address;
    uint64_t file_offset; /* of that, if it lies in the node's file; or 0 */
    int64_t size;
    int64_t disp_unit;
    uint64_t alignment;    /* of the memory to allocate */
    int64_t is_noncontig;  /* it has given alloc_shared_noncontig */
    int64_t is_registered; /* see window_rdma.h */
    struct rdma_address rdma_address;
};

/* Sets the size, and at the node's first member also the offset and `is_reused`. MEMBERS are those
 * of the node. */
int segment_plan(struct win *win, const struct window_member *members);

/* Once those are known. Gives the node's targets their locks, and maps what it can of their
 * memory. */
int segment_map(struct win *win, const struct window_member *members);

/* No member will touch it again. */
void segment_drop(struct win *win);
