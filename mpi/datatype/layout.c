#include "mpi/datatype/layout.h"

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
    struct layout *layout;
    struct step *steps;
    size_t step_count;
    struct listed_run *runs;
    size_t run_count;
    size_t run_bytes;
    MPI_Aint runs_end; /* where the last run ends */
};

static struct lock lock;

/* Makes LAYOUT the owner of an array, which is cut to its size. */
static void *keep(struct layout *layout, void *array, size_t count, size_t size)
{
    layout->owned = memory_grow(layout->owned, layout->owned_count, sizeof *layout->owned);
    return layout->owned[layout->owned_count++] = memory_resize(array, count, size);
}

void layout_destroy(struct layout *layout)
{
    if (!layout)
        return;
    for (size_t i = 0; i < layout->owned_count; i++)
        free(layout->owned[i]);
    free(layout->owned);
    free(layout);
}

/* COUNT copies of ROOT, with no more loops than it takes. UNIT is ROOT with a single repeat. */
static struct step repeat(const struct step *root, const struct step *unit, size_t count,
                          MPI_Aint stride)
{
    if (count == 1)
        return *root;
    struct step step = *unit;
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

struct step layout_of_elements(const struct datatype *type, size_t count)
{
    if (!type->layout)
        return step_of_run(0, count * (size_t)type->size);
    return repeat(&type->layout->root, &type->layout->unit, count, type->extent);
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

static bool has_few_runs(const struct step *step)
{
    return !step->steps && step->repeats * (step->runs ? step->count : 1) <= FEW_RUNS;
}

static void add_runs_of(struct builder *builder, const struct step *step)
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
static struct step take_runs(struct builder *builder, bool may_loop)
{
    size_t count = builder->run_count;
    struct listed_run *runs = memory_grow(builder->runs, count, sizeof *runs);
    struct step step = step_of_run(runs[0].displacement, builder->run_bytes);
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
        step.runs = keep(builder->layout, runs, count + 1, sizeof *runs);
        step.count = count;
        step.run_length = length;
    }
    return step;
}

static void add_step(struct builder *builder, struct step step)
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
static struct step take_steps(struct builder *builder)
{
    struct step *steps = builder->steps;
    struct step outer = step_of_run(steps[0].displacement, 0);
    for (size_t i = 0; i < builder->step_count; i++) {
        steps[i].displacement -= outer.displacement;
        steps[i].start = outer.length;
        outer.length += step_size(&steps[i]);
        if (steps[i].depth >= outer.depth)
            outer.depth = steps[i].depth + 1;
    }
    outer.count = builder->step_count;
    outer.steps = keep(builder->layout, steps, outer.count, sizeof *steps);
    return outer;
}

static struct step as_unit(struct layout *layout, const struct step *step)
{
    if (step->repeats == 1)
        return *step;
    struct builder builder = {.layout = layout};
    if (has_few_runs(step)) {
        add_runs_of(&builder, step);
        return take_runs(&builder, false);
    }
    add_step(&builder, *step);
    return take_steps(&builder);
}

static struct step compile_block(const struct blocks *blocks, MPI_Count index, MPI_Count place)
{
    struct step step =
        layout_of_elements(blocks_type(blocks, index), (size_t)blocks_length(blocks, index));
    step.displacement += place * blocks->unit;
    return step;
}

static struct step compile_list(struct layout *layout, const struct blocks *blocks)
{
    struct builder builder = {.layout = layout};
    for (MPI_Count i = 0; i < blocks->count; i++) {
        if (!blocks_has_data(blocks, i))
            continue;
        struct step step = compile_block(blocks, i, blocks->displacements[i]);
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
    struct step only = builder.steps[0];
    free(builder.steps);
    return only;
}

static struct step compile_strided(struct layout *layout, const struct blocks *blocks)
{
    struct step block = compile_block(blocks, 0, blocks->first);
    if (blocks->count == 1)
        return block;
    struct step unit = as_unit(layout, &block);
    return repeat(&block, &unit, (size_t)blocks->count, blocks->stride * blocks->unit);
}

/* The older types have been compiled. */
static void compile(struct datatype *type, void *state UNUSED)
{
    struct layout *layout = memory_zeroed(1, sizeof *layout);
    if (type->size == 0)
        layout->root = step_of_run(0, 0);
    else if (type->blocks->displacements)
        layout->root = compile_list(layout, type->blocks);
    else
        layout->root = compile_strided(layout, type->blocks);
    layout->unit = as_unit(layout, &layout->root);
    type->layout = layout;
    type->dense = type->size == 0 || (step_is_run(&layout->root) && type->extent == type->size);
}

static bool is_compiled(const struct datatype *type, void *state UNUSED)
{
    return !type->blocks || type->layout;
}

/* Nothing is written to a committed type, since other threads may be using it. */
void datatype_commit(struct datatype *type)
{
    lock_take(&lock);
    if (!type->committed) {
        blocks_visit(type, &(struct visitor){is_compiled, compile, NULL});
        type->committed = true;
    }
    lock_release(&lock);
}
