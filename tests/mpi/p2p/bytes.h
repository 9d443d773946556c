/* bytes: messages whose contents follow from a seed. */
#pragma once

#include "tests/mpi/case.h"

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

int next_rank(void);
int previous_rank(void);
int count_in(const MPI_Status *status, MPI_Datatype type);
