/* dataloop: where a type's bytes lie, as a small program that commit compiles. It knows nothing of
 * what the bytes mean. A dataloop never changes, and points into those of the older types, so its
 * size follows the constructor's arguments and not the number of elements. */
#pragma once

#include "mpi/datatype/datatype.h"

/* One of a list of runs. It is as long as the distance to the next one's `start`. */
struct listed_run {
    MPI_Aint displacement; /* from the list's first byte */
    size_t start;          /* in the packed form of the list */
};

/* A loop over a body, which is a list of steps, a list of runs, or else a single run. */
struct dataloop_step {
    MPI_Aint displacement; /* of its first byte, from that of the enclosing body */
    size_t start;          /* in the packed form of the enclosing body */
    size_t repeats;
    MPI_Aint stride;
    size_t length; /* of the body, packed */
    const struct dataloop_step *steps;
    const struct listed_run *runs; /* one more, at the end, has only a `start` */
    size_t count;                  /* of either */
    size_t run_length;             /* what all of `runs` have, or 0 if they differ */
    size_t depth;                  /* the levels of `steps` below this one */
};

struct dataloop {
    struct dataloop_step root; /* one element */
    struct dataloop_step unit; /* the same with a single repeat, ready to be looped over */
    void **owned;
    size_t owned_count;
};

static inline size_t run_length(const struct listed_run *run)
{
    return run[1].start - run->start;
}

static inline size_t step_size(const struct dataloop_step *step)
{
    return step->repeats * step->length;
}

static inline bool step_is_run(const struct dataloop_step *step)
{
    return !step->steps && !step->runs && step->repeats == 1;
}

static inline struct dataloop_step step_of_run(MPI_Aint displacement, size_t length)
{
    return (struct dataloop_step){.displacement = displacement, .repeats = 1, .length = length};
}

/* COUNT elements of TYPE, which has data and has been compiled. */
struct dataloop_step dataloop_of_elements(const struct datatype *type, size_t count);

/* Any thread may call this at any time. */
void datatype_commit(struct datatype *type);

void dataloop_destroy(struct dataloop *dataloop);
