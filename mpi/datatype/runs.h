/* runs: the stretches of memory that hold part of a buffer's data, in the order of the type map.
 *
 *   runs_begin(&runs, type, offset, length);
 *   while (runs_next(&runs, &run))
 *       ...
 *   runs_end(&runs); */
#pragma once

#include "mpi/datatype/walk.h"

struct contiguous_run {
    MPI_Aint displacement; /* from the buffer's address */
    size_t length;
};

/* COUNT runs of one LENGTH. If there are several, each begins a STRIDE after the one before it,
 * which is more than their length. */
struct spaced_runs {
    MPI_Aint displacement;
    size_t length;
    size_t stride;
    size_t count;
};

/* It must not be moved. */
struct runs {
    struct walk walk;
    size_t repeat;
    size_t index;
    struct contiguous_run ahead; /* the next one; empty at the end */
    size_t remaining;            /* after that */
};

/* For LENGTH bytes from OFFSET on, in the packed form of any number of the committed TYPE. */
void runs_begin(struct runs *runs, const struct datatype *type, size_t offset, size_t length);

/* No run is empty, or begins where the one before it ended. */
bool runs_next(struct runs *runs, struct contiguous_run *run);

/* Takes evenly spaced runs at once, in constant time, and any other alone. The last of several may
 * end where the next run begins. The count is 0 at the end. */
void runs_next_spaced(struct runs *runs, struct spaced_runs *spaced);
void runs_end(struct runs *runs);
