#include "mpi/datatype/runs.h"

/* Takes the run that `repeat` and `index` name, without its first SKIP bytes. */
static void look_ahead(struct runs *runs, size_t skip)
{
    const struct dataloop_step *leaf = runs->walk.leaf;
    uintptr_t displacement =
        runs->walk.displacement + runs->repeat * (uintptr_t)leaf->stride + skip;
    size_t length = leaf->length - skip;
    if (leaf->runs) {
        displacement += (uintptr_t)leaf->runs[runs->index].displacement;
        length = run_length(&leaf->runs[runs->index]) - skip;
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
        skip -= leaf->runs[runs->index].start;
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

void runs_end(struct runs *runs)
{
    walk_end(&runs->walk);
}
