/* bytes: messages whose contents follow from a seed. */
#pragma once

#include "tests/mpi/queries.h"

/* On both sides of each limit: a slot, a piece, the eager limits and the ring. */
extern const int message_sizes[];
extern const int message_size_count;

enum {
    LARGE = 1 << 20,
    LARGEST = LARGE + 5
};

/* Freed when the case ends. */
unsigned char *bytes_make(size_t length, int seed);

bool bytes_match(const unsigned char *bytes, size_t length, int seed);
