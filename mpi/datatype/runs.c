#include "mpi/datatype/runs.h"

#include <sys/param.h>

/* Fewer are taken one by one, so that the last can be joined with the run after it. */
enum {
    SPACED_COUNT_MIN = 4
};

/* Takes the run that `repeat` and `index` name, without its first SKIP bytes. */
static void look_ahead(struct runs *runs, size_t skip)
{
    const struct dataloop_step *leaf = runs->walk.leaf;
    uintptr_t displacement =
        runs->walk.displacement + runs->repeat * (uintptr_t)leaf->stride + skip;
    size_t length = leaf->length - skip;
    if (leaf->runs) {
        displacement += (uintptr_t)step_run_displacement(leaf, runs->index);
        length = step_run_length(leaf, runs->index) - skip;
    }
    runs->ahead = (struct contiguous_run){(MPI_Aint)displacement,
                                          length < runs->remaining ? length : runs->remaining};
    runs->remaining -= runs->ahead.length;
}

void runs_begin(struct runs *runs, const struct datatype *type, size_t offset, size_t length)
{
    *runs = (struct runs){.remaining = length};
    if (length == 0)
        return;
    size_t skip = walk_begin(&runs->walk, type, offset, offset + length);
    const struct dataloop_step *leaf = runs->walk.leaf;
    runs->repeat = skip / leaf->length;
    skip %= leaf->length;
    if (leaf->runs) {
        runs->index = step_find_run(leaf, skip);
        skip -= step_run_start(leaf, runs->index);
    }
    look_ahead(runs, skip);
}

static void advance(struct runs *runs)
{
    if (runs->remaining == 0) {
        runs->ahead.length = 0;
        return;
    }
    if (++runs->index >= runs->walk.leaf->count) {
        runs->index = 0;
        if (++runs->repeat == runs->walk.leaf->repeats) {
            runs->repeat = 0;
            walk_advance(&runs->walk);
        }
    }
    look_ahead(runs, 0);
}

bool runs_next(struct runs *runs, struct contiguous_run *run)
{
    *run = (struct contiguous_run){runs->ahead.displacement, 0};
    while (runs->ahead.length > 0 &&
           runs->ahead.displacement == run->displacement + (MPI_Aint)run->length) {
        run->length += runs->ahead.length;
        advance(runs);
    }
    return run->length > 0;
}

/* How many whole and evenly spaced runs lie ahead in this leaf. */
static size_t count_spaced(const struct runs *runs)
{
    const struct dataloop_step *leaf = runs->walk.leaf;
    size_t length = runs->ahead.length;
    if (length == 0 || leaf->runs || length != leaf->length || leaf->stride <= (MPI_Aint)length)
        return 0;
    return MIN(leaf->repeats - runs->repeat, 1 + runs->remaining / length);
}

void runs_next_spaced(struct runs *runs, struct spaced_runs *spaced)
{
    size_t count = count_spaced(runs);
    if (count < SPACED_COUNT_MIN) {
        struct contiguous_run run;
        count = runs_next(runs, &run);
        *spaced = (struct spaced_runs){run.displacement, run.length, .count = count};
        return;
    }
    *spaced = (struct spaced_runs){runs->ahead.displacement, runs->ahead.length,
                                   (size_t)runs->walk.leaf->stride, count};
    runs->repeat += count - 1;
    runs->remaining -= (count - 1) * spaced->length;
    advance(runs);
}

void runs_end(struct runs *runs)
{
    walk_end(&runs->walk);
}
