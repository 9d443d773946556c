/* copy_tuner: chooses, for a large message inside a node, between the ring and a direct copy.
 *
 * Either can be several times faster than the other, depending on the processor, on where the two
 * cores lie, and on whether the sender is inside MPI to feed the ring. So the receiver times both,
 * for each sender and size, and now and then tries the loser again. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum copy_path {
    ROUTE_RING,
    ROUTE_DIRECT,
    ROUTE_COUNT
};

enum {
    ROUTE_SIZE_CLASSES = 6
};

/* Starts zeroed. */
struct copy_tuner {
    struct route_record {
        float cost[ROUTE_COUNT]; /* nanoseconds for a byte; 0 until it is known */
        uint32_t choices;
        uint32_t last_retrial;
    } records[ROUTE_SIZE_CLASSES];
};

enum copy_path copy_tuner_choose(struct copy_tuner *routes, size_t size);
void copy_tuner_note(struct copy_tuner *routes, size_t size, enum copy_path route,
                     int64_t nanoseconds);
