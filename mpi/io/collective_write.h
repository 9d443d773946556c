/* collective_write: a write that a file's ranks do together, in two phases. A first agreement shows
 * whether the ranks' small runs interleave. If not, each writes its own. If so, they go through the
 * file in rounds: the file is cut into blocks, which are assigned to the aggregators in turn, and a
 * round covers one block of each. The agreement that ends a round also finds the next position that
 * anybody writes to. A last one spreads any failure. An ordered write needs only that one.
 *
 * It never waits. Its caller advances it, and lets it use the disk when it needs to. */
#pragma once

#include "mpi/io/aggregator.h"

enum {
    WRITE_MESSAGE_COUNT = 4 /* under way at once, which bounds a rank's memory */
};

enum write_phase {
    WRITE_STARTING,
    WRITE_DECIDING,
    WRITE_SENDING,
    WRITE_ENDING_ROUND,
    WRITE_NEEDS_DISK,
    WRITE_LEFT_DISK,
    WRITE_CONCLUDING,
    WRITE_DONE,
};

/* Starts zeroed. */
struct collective_write {
    struct io_access *access;
    struct comm *comm;
    int tags; /* for the caller to set, from file_next_tags */
    enum write_phase phase;
    struct agreement agreement;

    struct merge_hints hints;
    int aggregator_index;   /* ours, or -1 if we are no aggregator */
    unsigned round;         /* 0 unless the ranks merge their runs */
    MPI_Offset first_block; /* of this round */
    size_t sent;
    struct block_message messages[WRITE_MESSAGE_COUNT];
    struct aggregator aggregator;
};

void collective_write_init(struct collective_write *self, struct io_access *access);

/* Under the VCI's lock. Returns whether anything moved. Frees its buffers once it is done. */
bool collective_write_advance(struct collective_write *self);

/* These two are for WRITE_NEEDS_DISK. The second needs no lock, and any thread may call it. Nothing
 * else may look at SELF meanwhile. */
size_t collective_write_disk_size(const struct collective_write *self);
void collective_write_use_disk(struct collective_write *self);
