#include "mpi/datatype/dataloop.h"

#include "base/memory.h"
#include "mpi/datatype/blocks.h"

#include <assert.h>
#include <stdlib.h>

enum {
    /* Blocks of up to this length are copied much faster if they all have the same. */
    SHORT_BLOCK = 32,
    /* So they are joined only if that leaves at most one run for this many. */
    WORTH_JOINING = 4,
};

_Static_assert(sizeof(struct dataloop_step) <= FEW_RUNS * sizeof(struct listed_run),
               "a dataloop's room holds a step");

/* Runs that are being listed, in an array that has room for them and for the one at the end. */
struct run_list {
    struct listed_run *runs;
    size_t count;
    size_t bytes;
    MPI_Aint origin; /* these two are the type's displacements: where the first begins, */
    MPI_Aint end;    /* and where the last ends */
};

/* Gathers a sequence of steps, and of runs between them. Displacements are the type's. */
struct builder {
    struct dataloop *dataloop;
    struct dataloop_step *steps;
    size_t step_count;
    struct run_list list;
    size_t run_capacity;
};

/* Makes DATALOOP the owner of an array, which is cut to its size. */
static void *keep(struct dataloop *dataloop, void *array, size_t count, size_t size)
{
    dataloop->owned = memory_grow(dataloop->owned, dataloop->owned_count, sizeof *dataloop->owned);
    return dataloop->owned[dataloop->owned_count++] = memory_resize(array, count, size);
}

void dataloop_free(struct dataloop *dataloop)
{
    for (size_t i = 0; i < dataloop->owned_count; i++)
        free(dataloop->owned[i]);
    free(dataloop->owned);
}

/* Makes STEP COUNT copies of itself, if that takes no further loop. */
HOT bool extend(struct dataloop_step *step, size_t count, MPI_Aint stride)
{
    MPI_Aint span;
    if (count == 1)
        return true;
    if (step_is_run(step) && stride == (MPI_Aint)step->length) {
        step->length *= count;
    } else if (step->repeats == 1) {
        step->repeats = count;
        step->stride = stride;
    } else if (!__builtin_mul_overflow(step->repeats, step->stride, &span) && span == stride) {
        step->repeats *= count;
    } else {
        return false;
    }
    return true;
}

HOT struct dataloop_step elements_of(const struct datatype *type, size_t count)
{
    if (!type->dataloop)
        return step_of_run(0, count * (size_t)type->size);
    struct dataloop_step step = type->dataloop->root;
    if (!extend(&step, count, type->extent)) {
        step = type->dataloop->unit;
        step.repeats = count;
        step.stride = type->extent;
    }
    return step;
}

struct dataloop_step dataloop_of_elements(const struct datatype *type, size_t count)
{
    return elements_of(type, count);
}

/* Without a branch, since which runs touch may be random. */
HOT void add_run(struct run_list *list, MPI_Aint displacement, size_t length)
{
    if (UNLIKELY(list->count == 0)) {
        list->origin = displacement;
        list->end = ~displacement; /* which it cannot touch */
    }
    list->runs[list->count] = (struct listed_run){displacement - list->origin, list->bytes};
    list->count += displacement != list->end;
    list->bytes += length;
    list->end = displacement + (MPI_Aint)length;
}

HOT bool has_few_runs(const struct dataloop_step *step)
{
    return !step->steps && step->repeats * (step->runs ? step->count : 1) <= FEW_RUNS;
}

HOT void add_runs_of(struct run_list *list, const struct dataloop_step *step)
{
    for (size_t i = 0; i < step->repeats; i++) {
        MPI_Aint origin = step->displacement + (MPI_Aint)i * step->stride;
        if (!step->runs)
            add_run(list, origin, step->length);
        for (size_t j = 0; step->runs && j < step->count; j++)
            add_run(list, origin + step_run_displacement(step, j), step_run_length(step, j));
    }
}

static size_t common_length(const struct listed_run *runs, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (run_length(&runs[i]) != run_length(runs))
            return 0;
    return run_length(runs);
}

static bool evenly_spaced(const MPI_Aint *places, size_t count)
{
    for (size_t i = 2; i < count; i++)
        if (places[i] - places[i - 1] != places[1])
            return false;
    return true;
}

/* Makes one step of COUNT runs of one LENGTH: a loop if it MAY_LOOP and they are regular. */
HOT struct dataloop_step step_of_places(MPI_Aint origin, const MPI_Aint *places, size_t count,
                                        size_t length, bool may_loop)
{
    struct dataloop_step step = step_of_run(origin, length);
    if (count > 1 && may_loop && evenly_spaced(places, count)) {
        step.repeats = count;
        step.stride = places[1];
    } else if (count > 1) {
        step.length = count * length;
        step.places = places;
        step.count = count;
        step.run_length = length;
    }
    return step;
}

/* Likewise for LIST, whose array it may rewrite. */
HOT struct dataloop_step end_list(const struct run_list *list, bool may_loop)
{
    struct listed_run *runs = list->runs;
    runs[list->count] = (struct listed_run){.start = list->bytes};
    size_t length = common_length(runs, list->count);
    if (length > 0) {
        MPI_Aint *places = (MPI_Aint *)runs;
        for (size_t i = 0; i < list->count; i++)
            places[i] = runs[i].displacement;
        return step_of_places(list->origin, places, list->count, length, may_loop);
    }
    struct dataloop_step step = step_of_run(list->origin, list->bytes);
    step.runs = runs;
    step.count = list->count;
    return step;
}

/* STEP with a single repeat. ROOM is what dataloop_room(0) gives. */
HOT struct dataloop_step as_unit(const struct dataloop_step *step, void *room)
{
    if (step->repeats == 1)
        return *step;
    if (has_few_runs(step)) {
        struct run_list list = {.runs = room};
        add_runs_of(&list, step);
        return end_list(&list, false);
    }
    struct dataloop_step body = *step;
    body.displacement = 0;
    struct dataloop_step outer = step_of_run(step->displacement, step_size(step));
    outer.steps = memcpy(room, &body, sizeof body);
    outer.count = 1;
    outer.depth = step->depth + 1;
    return outer;
}

static void *more_room(struct dataloop *dataloop)
{
    return keep(dataloop, NULL, 1, dataloop_room(0));
}

static void add_step(struct builder *builder, struct dataloop_step step)
{
    builder->steps = memory_grow(builder->steps, builder->step_count, sizeof *builder->steps);
    builder->steps[builder->step_count++] = step;
}

static void add_few_runs(struct builder *builder, const struct dataloop_step *step)
{
    struct run_list *list = &builder->list;
    if (list->count + FEW_RUNS >= builder->run_capacity) {
        builder->run_capacity = 2 * (list->count + FEW_RUNS);
        list->runs = memory_resize(list->runs, builder->run_capacity, sizeof *list->runs);
    }
    add_runs_of(list, step);
}

static void end_runs(struct builder *builder)
{
    struct run_list *list = &builder->list;
    if (list->count == 0)
        return;
    struct dataloop_step step = end_list(list, true);
    if (step.runs) {
        step.runs = keep(builder->dataloop, list->runs, list->count + 1, sizeof *list->runs);
        list->runs = NULL;
        builder->run_capacity = 0;
    }
    list->count = list->bytes = 0;
    add_step(builder, step);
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

HOT struct dataloop_step compile_block(const struct type_blocks *blocks, MPI_Count index,
                                       MPI_Count displacement)
{
    struct dataloop_step step =
        elements_of(blocks_type(blocks, index), (size_t)blocks_length(blocks, index));
    step.displacement += displacement * blocks->unit;
    return step;
}

static NOT_INLINED struct dataloop_step compile_steps(struct dataloop *dataloop,
                                                      const struct type_blocks *blocks)
{
    struct builder builder = {.dataloop = dataloop};
    for (MPI_Count i = 0; i < blocks->count; i++) {
        if (!blocks_has_data(blocks, i))
            continue;
        struct dataloop_step step = compile_block(blocks, i, blocks->displacements[i]);
        if (has_few_runs(&step)) {
            add_few_runs(&builder, &step);
        } else {
            end_runs(&builder);
            add_step(&builder, step);
        }
    }
    end_runs(&builder);
    free(builder.list.runs);
    assert(builder.step_count > 0);
    if (builder.step_count > 1)
        return take_steps(&builder);
    struct dataloop_step only = builder.steps[0];
    free(builder.steps);
    return only;
}

/* For blocks of one dense type and one LENGTH. Stores where each lies, from the first, and returns
 * how many runs would be left if those that touch were joined. */
static size_t find_places(const struct type_blocks *blocks, size_t length,
                          MPI_Aint *restrict places)
{
    MPI_Aint first = blocks->displacements[0] * blocks->unit;
    MPI_Aint end = 0;
    size_t joined = 1;
    for (MPI_Count i = 0; i < blocks->count; i++) {
        places[i] = blocks->displacements[i] * blocks->unit - first;
        joined += places[i] != end;
        end = places[i] + (MPI_Aint)length;
    }
    return joined;
}

/* Returns false unless each block is one run. With an ONLY type, that is dense. */
HOT bool list_blocks(const struct type_blocks *shared, const struct datatype *only,
                     struct run_list *list)
{
    struct type_blocks blocks = *shared; /* which the stores to the list cannot change */
    MPI_Count size = only ? only->size : 0;
    MPI_Aint true_lb = only ? only->true_lb : 0;
    for (MPI_Count i = 0; i < blocks.count; i++) {
        if (!only) {
            size = blocks.types[i]->size;
            true_lb = blocks.types[i]->true_lb;
        }
        MPI_Count length = blocks_length(&blocks, i) * size;
        if (length == 0)
            continue;
        if (!only && !blocks.types[i]->dense)
            return false;
        add_run(list, blocks.displacements[i] * blocks.unit + true_lb, (size_t)length);
    }
    return true;
}

static NOT_INLINED struct dataloop_step compile_list(struct dataloop *dataloop,
                                                     const struct type_blocks *blocks, void *room)
{
    const struct datatype *only = blocks->type;
    if (only && !only->dense)
        return compile_steps(dataloop, blocks);
    if (only && !blocks->lengths) {
        size_t count = (size_t)blocks->count;
        size_t length = (size_t)(blocks->length * only->size);
        size_t joined = find_places(blocks, length, room);
        bool keeps_apart =
            length <= SHORT_BLOCK && joined > FEW_RUNS && joined * WORTH_JOINING > count;
        if (joined == count || keeps_apart)
            return step_of_places(blocks->displacements[0] * blocks->unit + only->true_lb, room,
                                  count, length, true);
    }
    struct run_list list = {.runs = room};
    bool are_runs = only ? list_blocks(blocks, only, &list) : list_blocks(blocks, NULL, &list);
    return are_runs ? end_list(&list, true) : compile_steps(dataloop, blocks);
}

HOT struct dataloop_step compile_strided(struct dataloop *dataloop,
                                         const struct type_blocks *blocks)
{
    struct dataloop_step step = compile_block(blocks, 0, blocks->first);
    size_t count = (size_t)blocks->count;
    MPI_Aint stride = count > 1 ? blocks->stride * blocks->unit : 0;
    if (extend(&step, count, stride))
        return step;
    if (blocks->length == 1) {
        step = blocks->type->dataloop->unit;
        step.displacement += blocks->first * blocks->unit;
    } else {
        step = as_unit(&step, more_room(dataloop));
    }
    step.repeats = count;
    step.stride = stride;
    return step;
}

void dataloop_compile(struct datatype *type, struct dataloop *dataloop, void *room)
{
    dataloop->owned = NULL;
    dataloop->owned_count = 0;
    struct dataloop_step root;
    if (type->size == 0)
        root = step_of_run(0, 0);
    else if (type->blocks->displacements)
        root = compile_list(dataloop, type->blocks, room);
    else
        root = compile_strided(dataloop, type->blocks);
    dataloop->root = root;
    /* A root that has put its runs in the room has a single repeat, and so needs no more. */
    dataloop->unit = as_unit(&root, room);
    type->dataloop = dataloop;
    type->dense = type->size == 0 || (step_is_run(&root) && type->extent == type->size);
}
