#include "mpi/datatype/dataloop.h"

#include "base/error.h"
#include "base/memory.h"
#include "mpi/datatype/blocks.h"

#include <assert.h>
#include <stdlib.h>

/* Up to this many runs are written out rather than looped over, which keeps walks short. */
enum {
    FEW_RUNS = 8
};

/* Gathers a sequence of steps, and of runs between them. Displacements are the type's. */
struct builder {
    struct dataloop *dataloop;
    struct dataloop_step *steps;
    size_t step_count;
    struct listed_run *runs;
    size_t run_count;
    size_t run_bytes;
    MPI_Aint runs_end; /* where the last run ends */
};

static struct lock lock;

/* Makes DATALOOP the owner of an array, which is cut to its size. */
static void *keep(struct dataloop *dataloop, void *array, size_t count, size_t size)
{
    dataloop->owned = memory_grow(dataloop->owned, dataloop->owned_count, sizeof *dataloop->owned);
    return dataloop->owned[dataloop->owned_count++] = memory_resize(array, count, size);
}

void dataloop_destroy(struct dataloop *dataloop)
{
    if (!dataloop)
        return;
    for (size_t i = 0; i < dataloop->owned_count; i++)
        free(dataloop->owned[i]);
    free(dataloop->owned);
    free(dataloop);
}

/* COUNT copies of ROOT, with no more loops than it takes. UNIT is ROOT with a single repeat. */
static struct dataloop_step repeat(const struct dataloop_step *root,
                                   const struct dataloop_step *unit, size_t count, MPI_Aint stride)
{
    if (count == 1)
        return *root;
    struct dataloop_step step = *unit;
    MPI_Aint span;
    if (step_is_run(root) && stride == (MPI_Aint)root->length) {
        step.length *= count;
    } else if (root->repeats > 1 && !__builtin_mul_overflow(root->repeats, root->stride, &span) &&
               span == stride) {
        step = *root;
        step.repeats *= count;
    } else {
        step.repeats = count;
        step.stride = stride;
    }
    return step;
}

struct dataloop_step dataloop_of_elements(const struct datatype *type, size_t count)
{
    if (!type->dataloop)
        return step_of_run(0, count * (size_t)type->size);
    return repeat(&type->dataloop->root, &type->dataloop->unit, count, type->extent);
}

static void add_run(struct builder *builder, MPI_Aint displacement, size_t length)
{
    if (builder->run_count == 0 || displacement != builder->runs_end) {
        builder->runs = memory_grow(builder->runs, builder->run_count, sizeof *builder->runs);
        builder->runs[builder->run_count++] = (struct listed_run){displacement, builder->run_bytes};
    }
    builder->run_bytes += length;
    builder->runs_end = displacement + (MPI_Aint)length;
}

static bool has_few_runs(const struct dataloop_step *step)
{
    return !step->steps && step->repeats * (step->runs ? step->count : 1) <= FEW_RUNS;
}

static void add_runs_of(struct builder *builder, const struct dataloop_step *step)
{
    for (size_t i = 0; i < step->repeats; i++) {
        MPI_Aint origin = step->displacement + (MPI_Aint)i * step->stride;
        if (!step->runs)
            add_run(builder, origin, step->length);
        for (size_t j = 0; step->runs && j < step->count; j++)
            add_run(builder, origin + step->runs[j].displacement, run_length(&step->runs[j]));
    }
}

static size_t common_length(const struct listed_run *runs, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (run_length(&runs[i]) != run_length(runs))
            return 0;
    return run_length(runs);
}

static bool evenly_spaced(const struct listed_run *runs, size_t count)
{
    for (size_t i = 2; i < count; i++)
        if (runs[i].displacement - runs[i - 1].displacement != runs[1].displacement)
            return false;
    return true;
}

/* Makes one step of the runs that have gathered: a loop if it MAY_LOOP and they are regular. */
static struct dataloop_step take_runs(struct builder *builder, bool may_loop)
{
    size_t count = builder->run_count;
    struct listed_run *runs = memory_grow(builder->runs, count, sizeof *runs);
    struct dataloop_step step = step_of_run(runs[0].displacement, builder->run_bytes);
    runs[count] = (struct listed_run){.start = builder->run_bytes};
    for (size_t i = 0; i < count; i++)
        runs[i].displacement -= step.displacement;
    builder->runs = NULL;
    builder->run_count = builder->run_bytes = 0;

    size_t length = common_length(runs, count);
    if (count == 1 || (may_loop && length > 0 && evenly_spaced(runs, count))) {
        step.repeats = count;
        step.stride = runs[1].displacement;
        step.length = length;
        free(runs);
    } else {
        step.runs = keep(builder->dataloop, runs, count + 1, sizeof *runs);
        step.count = count;
        step.run_length = length;
    }
    return step;
}

static void add_step(struct builder *builder, struct dataloop_step step)
{
    builder->steps = memory_grow(builder->steps, builder->step_count, sizeof *builder->steps);
    builder->steps[builder->step_count++] = step;
}

static void end_runs(struct builder *builder)
{
    if (builder->run_count > 0)
        add_step(builder, take_runs(builder, true));
}

/* Makes the steps that have gathered the body of one step. */
static struct dataloop_step take_steps(struct builder *builder)
{
    struct dataloop_step *steps = builder->steps;
    struct dataloop_step outer = step_of_run(steps[0].displacement, 0);
    for (size_t i = 0; i < builder->step_count; i++) {
        steps[i].displacement -= outer.displacement;
        steps[i].start = outer.length;
        outer.length += step_size(&steps[i]);
        if (steps[i].depth >= outer.depth)
            outer.depth = steps[i].depth + 1;
    }
    outer.count = builder->step_count;
    outer.steps = keep(builder->dataloop, steps, outer.count, sizeof *steps);
    return outer;
}

static struct dataloop_step as_unit(struct dataloop *dataloop, const struct dataloop_step *step)
{
    if (step->repeats == 1)
        return *step;
    struct builder builder = {.dataloop = dataloop};
    if (has_few_runs(step)) {
        add_runs_of(&builder, step);
        return take_runs(&builder, false);
    }
    add_step(&builder, *step);
    return take_steps(&builder);
}

static struct dataloop_step compile_block(const struct type_blocks *blocks, MPI_Count index,
                                          MPI_Count displacement)
{
    struct dataloop_step step =
        dataloop_of_elements(blocks_type(blocks, index), (size_t)blocks_length(blocks, index));
    step.displacement += displacement * blocks->unit;
    return step;
}

static struct dataloop_step compile_list(struct dataloop *dataloop,
                                         const struct type_blocks *blocks)
{
    struct builder builder = {.dataloop = dataloop};
    for (MPI_Count i = 0; i < blocks->count; i++) {
        if (!blocks_has_data(blocks, i))
            continue;
        struct dataloop_step step = compile_block(blocks, i, blocks->displacements[i]);
        if (has_few_runs(&step)) {
            add_runs_of(&builder, &step);
        } else {
            end_runs(&builder);
            add_step(&builder, step);
        }
    }
    end_runs(&builder);
    assert(builder.step_count > 0);
    if (builder.step_count > 1)
        return take_steps(&builder);
    struct dataloop_step only = builder.steps[0];
    free(builder.steps);
    return only;
}

static struct dataloop_step compile_strided(struct dataloop *dataloop,
                                            const struct type_blocks *blocks)
{
    struct dataloop_step block = compile_block(blocks, 0, blocks->first);
    if (blocks->count == 1)
        return block;
    struct dataloop_step unit = as_unit(dataloop, &block);
    return repeat(&block, &unit, (size_t)blocks->count, blocks->stride * blocks->unit);
}

/* The older types have been compiled. */
static void compile(struct datatype *type, void *state UNUSED)
{
    struct dataloop *dataloop = memory_zeroed(1, sizeof *dataloop);
    if (type->size == 0)
        dataloop->root = step_of_run(0, 0);
    else if (type->blocks->displacements)
        dataloop->root = compile_list(dataloop, type->blocks);
    else
        dataloop->root = compile_strided(dataloop, type->blocks);
    dataloop->unit = as_unit(dataloop, &dataloop->root);
    type->dataloop = dataloop;
    type->dense = type->size == 0 || (step_is_run(&dataloop->root) && type->extent == type->size);
}

static bool is_compiled(const struct datatype *type, void *state UNUSED)
{
    return !type->blocks || type->dataloop;
}

/* Nothing is written to a committed type, since other threads may be using it. */
void datatype_commit(struct datatype *type)
{
    lock_take(&lock);
    if (!type->committed) {
        blocks_visit(type, &(struct block_visitor){is_compiled, compile, NULL});
        type->committed = true;
    }
    lock_release(&lock);
}
