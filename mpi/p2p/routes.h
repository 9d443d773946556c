/* routes: chooses, for a large message inside a node, between the ring and a direct copy.
 *
 * Either can be several times faster than the other, depending on the processor, on where the two
 * cores lie, and on whether the sender is inside MPI to feed the ring. So the receiver times both,
 * for each sender and size, and now and then tries the loser again. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum route {
    ROUTE_RING,
    ROUTE_DIRECT,
    ROUTE_COUNT
};

enum {
    ROUTE_SIZE_CLASSES = 6
};

/* Starts zeroed. */
struct routes {
    struct route_record {
        float cost[ROUTE_COUNT]; /* nanoseconds for a byte; 0 until it is known */
        uint32_t choices;
        uint32_t last_retrial;
    } records[ROUTE_SIZE_CLASSES];
};

enum route routes_choose(struct routes *routes, size_t size);
void routes_note(struct routes *routes, size_t size, enum route route, int64_t nanoseconds);
