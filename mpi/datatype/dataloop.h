/* dataloop: where a type's bytes lie, as a small program that is compiled when the type is made. It
 * knows nothing of what the bytes mean. A dataloop never changes, and points into those of the
 * older types, so its size follows the constructor's arguments and not the number of elements. */
#pragma once

#include "mpi/datatype/datatype.h"

/* Up to this many runs are written out rather than looped over, which keeps walks short. */
enum {
    FEW_RUNS = 8
};

/* One of a list of runs. It is as long as the distance to the next one's `start`. */
struct listed_run {
    MPI_Aint displacement; /* from the list's first byte */
    size_t start;          /* in the packed form of the list */
};

/* A loop over a body, which is a list of steps, a list of runs, or else a single run. */
struct dataloop_step {
    MPI_Aint displacement; /* of its body, from the enclosing one */
    size_t start;          /* in the packed form of the enclosing body */
    size_t repeats;
    MPI_Aint stride;
    size_t length; /* of the body, packed */
    const struct dataloop_step *steps;
    union {
        const struct listed_run *runs; /* one more, at the end, has only a `start` */
        const MPI_Aint *places;        /* with a `run_length`, only their displacements are kept */
    };
    size_t count;      /* of steps or runs */
    size_t run_length; /* what all of the runs have, or 0 if they differ */
    size_t depth;      /* the levels of `steps` below this one */
};

struct dataloop {
    struct dataloop_step root; /* one element */
    struct dataloop_step flat; /* only if that is a loop with few runs: the same as one list */
    void **owned;              /* the arrays that did not fit in the room that it was given */
    size_t owned_count;
};

static inline size_t run_length(const struct listed_run *run)
{
    return run[1].start - run->start;
}

/* These three are for a step with a list of runs. The start may also be that of the end. */
static inline MPI_Aint step_run_displacement(const struct dataloop_step *step, size_t index)
{
    return step->run_length > 0 ? step->places[index] : step->runs[index].displacement;
}

static inline size_t step_run_start(const struct dataloop_step *step, size_t index)
{
    return step->run_length > 0 ? index * step->run_length : step->runs[index].start;
}

static inline size_t step_run_length(const struct dataloop_step *step, size_t index)
{
    return step->run_length > 0 ? step->run_length : run_length(&step->runs[index]);
}

static inline size_t step_size(const struct dataloop_step *step)
{
    return step->repeats * step->length;
}

static inline bool step_is_run(const struct dataloop_step *step)
{
    return !step->steps && !step->runs && step->repeats == 1;
}

static inline void step_set_run(struct dataloop_step *step, MPI_Aint displacement, size_t length)
{
    *step = (struct dataloop_step){.displacement = displacement, .repeats = 1, .length = length};
}

/* Makes STEP stand for COUNT elements of TYPE, which has data. */
void dataloop_of_elements(struct dataloop_step *step, const struct datatype *type, size_t count);

/* The bytes that the dataloop of most types needs, if that many blocks have a displacement. */
static inline size_t dataloop_room(MPI_Count listed_count)
{
    size_t runs = listed_count > FEW_RUNS ? (size_t)listed_count : FEW_RUNS;
    return (runs + 1) * sizeof(struct listed_run);
}

/* Fills in DATALOOP, and gives it to TYPE, which has been measured. ROOM lasts as long. */
void dataloop_compile(struct datatype *type, struct dataloop *dataloop, void *room);

void dataloop_free(struct dataloop *dataloop);
