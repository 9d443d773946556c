/* segment: the part of the node's file that a window's members on this node share. It has their
 * guards, and then their memory if the window allocates it. */
#pragma once

#include "mpi/rma/window.h"

/* What each member tells the others as the window is made. */
struct member {
    int64_t error; /* a class, if its arguments are bad */
    uint64_t address;
    uint64_t file_offset; /* of that, if it lies in the node's file; or 0 */
    int64_t size;
    int64_t disp_unit;
    uint64_t alignment;   /* of the memory to allocate */
    int64_t may_be_apart; /* it has given alloc_shared_noncontig */
};

/* Sets the size, and at the first neighbour also the offset. MEMBERS is by rank. */
int segment_plan(struct win *win, const struct member *members);

/* Once the offset is known. Gives the neighbours their guards, and maps what it can of their
 * memory. */
int segment_map(struct win *win, const struct member *members);

/* No member will touch it again. */
void segment_drop(struct win *win);
