/* copy_tuner: chooses, for a large transfer inside a node, between the queues and a direct copy.
 *
 * Either can be several times faster than the other, depending on the processor, on where the two
 * cores lie, and on whether the peer is inside MPI to serve the queues. So the receiver of a
 * message, or the origin of a put or get, times both for each peer and size, and now and then tries
 * the loser again. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum copy_path {
    COPY_PATH_QUEUES,
    COPY_PATH_DIRECT,
    COPY_PATH_COUNT
};

enum {
    COPY_SIZE_CLASSES = 6
};

/* Starts zeroed. */
struct copy_tuner {
    struct copy_record {
        float cost[COPY_PATH_COUNT]; /* nanoseconds for a byte; 0 until it is known */
        uint32_t choices;
        uint32_t last_retrial;
    } records[COPY_SIZE_CLASSES];
};

enum copy_path copy_tuner_choose(struct copy_tuner *tuner, size_t size);
void copy_tuner_record(struct copy_tuner *tuner, size_t size, enum copy_path path,
                       int64_t nanoseconds);
