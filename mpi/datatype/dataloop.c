/* Steps are built where they will stay. To copy one that has just been written stalls the
 * processor, for longer than all else that a simple constructor does. */
#include "mpi/datatype/dataloop.h"

#include "base/memory.h"
#include "mpi/datatype/blocks.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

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

HOT bool has_few_runs(const struct dataloop_step *step)
{
    return !step->steps && step->repeats * (step->runs ? step->count : 1) <= FEW_RUNS;
}

/* Makes STEP a loop whose body is one other step, which has to last as long. */
HOT void set_outer_loop(struct dataloop_step *step, const struct dataloop_step *body, size_t count,
                        MPI_Aint stride)
{
    step_set_run(step, 0, step_size(body));
    step->repeats = count;
    step->stride = stride;
    step->steps = body;
    step->count = 1;
    step->depth = body->depth + 1;
}

/* Makes STEP COUNT elements of TYPE, which has data, that lie STRIDE apart. */
HOT void set_elements(struct dataloop_step *step, const struct datatype *type, size_t count,
                      MPI_Aint stride)
{
    const struct dataloop *older = type->dataloop;
    if (older)
        *step = older->root;
    else
        step_set_run(step, 0, (size_t)type->size);
    if (extend(step, count, stride))
        return;
    assert(older);
    if (has_few_runs(&older->root)) {
        *step = older->flat;
        extend(step, count, stride);
    } else {
        set_outer_loop(step, &older->root, count, stride);
    }
}

void dataloop_of_elements(struct dataloop_step *step, const struct datatype *type, size_t count)
{
    set_elements(step, type, count, type->extent);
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

/* Makes STEP COUNT runs of one LENGTH: a loop if it MAY_LOOP and they are regular. */
HOT void set_places(struct dataloop_step *step, MPI_Aint origin, const MPI_Aint *places,
                    size_t count, size_t length, bool may_loop)
{
    step_set_run(step, origin, length);
    if (count > 1 && may_loop && evenly_spaced(places, count)) {
        step->repeats = count;
        step->stride = places[1];
    } else if (count > 1) {
        step->length = count * length;
        step->places = places;
        step->count = count;
        step->run_length = length;
    }
}

/* Likewise for LIST, whose array it may rewrite. */
HOT void set_list(struct dataloop_step *step, const struct run_list *list, bool may_loop)
{
    struct listed_run *runs = list->runs;
    runs[list->count] = (struct listed_run){.start = list->bytes};
    size_t length = common_length(runs, list->count);
    if (length > 0) {
        MPI_Aint *places = (MPI_Aint *)runs;
        for (size_t i = 0; i < list->count; i++)
            places[i] = runs[i].displacement;
        set_places(step, list->origin, places, list->count, length, may_loop);
    } else {
        step_set_run(step, list->origin, list->bytes);
        step->runs = runs;
        step->count = list->count;
    }
}

/* Makes FLAT the few runs of LOOP, with a single repeat. ROOM is what dataloop_room(0) gives. */
static void flatten(struct dataloop_step *flat, const struct dataloop_step *loop, void *room)
{
    struct run_list list = {.runs = room};
    add_runs_of(&list, loop);
    set_list(flat, &list, false);
}

static struct dataloop_step *add_step(struct builder *builder)
{
    builder->steps = memory_grow(builder->steps, builder->step_count, sizeof *builder->steps);
    return &builder->steps[builder->step_count++];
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
    struct dataloop_step *step = add_step(builder);
    set_list(step, list, true);
    if (step->runs) {
        step->runs = keep(builder->dataloop, list->runs, list->count + 1, sizeof *list->runs);
        list->runs = NULL;
        builder->run_capacity = 0;
    }
    list->count = list->bytes = 0;
}

/* Makes the steps that have gathered the body of the root. */
static void take_steps(struct builder *builder)
{
    struct dataloop_step *root = &builder->dataloop->root;
    struct dataloop_step *steps = builder->steps;
    step_set_run(root, 0, 0);
    for (size_t i = 0; i < builder->step_count; i++) {
        steps[i].start = root->length;
        root->length += step_size(&steps[i]);
        root->depth = MAX(root->depth, steps[i].depth + 1);
    }
    root->count = builder->step_count;
    root->steps = keep(builder->dataloop, steps, root->count, sizeof *steps);
}

static NOT_INLINED void compile_steps(struct dataloop *dataloop, const struct type_blocks *blocks)
{
    struct builder builder = {.dataloop = dataloop};
    for (MPI_Count i = 0; i < blocks->count; i++) {
        if (!blocks_has_data(blocks, i))
            continue;
        const struct datatype *type = blocks_type(blocks, i);
        struct dataloop_step step;
        set_elements(&step, type, (size_t)blocks_length(blocks, i), type->extent);
        step.displacement += blocks->displacements[i] * blocks->unit;
        if (has_few_runs(&step)) {
            add_few_runs(&builder, &step);
        } else {
            end_runs(&builder);
            *add_step(&builder) = step;
        }
    }
    end_runs(&builder);
    free(builder.list.runs);
    assert(builder.step_count > 0);
    if (builder.step_count > 1) {
        take_steps(&builder);
    } else {
        dataloop->root = builder.steps[0];
        free(builder.steps);
    }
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

/* Returns false if the blocks, of one dense type and one length, had better be joined. */
HOT bool compile_places(struct dataloop_step *root, const struct type_blocks *blocks, void *room)
{
    size_t count = (size_t)blocks->count;
    size_t length = (size_t)(blocks->length * blocks->type->size);
    size_t joined = find_places(blocks, length, room);
    bool keeps_apart = length <= SHORT_BLOCK && joined > FEW_RUNS && joined * WORTH_JOINING > count;
    if (joined < count && !keeps_apart)
        return false;
    MPI_Aint origin = blocks->displacements[0] * blocks->unit + blocks->type->true_lb;
    set_places(root, origin, room, count, length, true);
    return true;
}

static NOT_INLINED void compile_list(struct dataloop *dataloop, const struct type_blocks *blocks,
                                     void *room)
{
    const struct datatype *only = blocks->type;
    if (only && only->dense && !blocks->lengths && compile_places(&dataloop->root, blocks, room))
        return;
    struct run_list list = {.runs = room};
    if (only ? only->dense && list_blocks(blocks, only, &list) : list_blocks(blocks, NULL, &list))
        set_list(&dataloop->root, &list, true);
    else
        compile_steps(dataloop, blocks);
}

/* Makes the root, which is a loop, the body of another. */
static void nest_root(struct dataloop *dataloop, size_t count, MPI_Aint stride)
{
    struct dataloop_step *root = &dataloop->root;
    struct dataloop_step body = *root;
    void *room = keep(dataloop, NULL, 1, dataloop_room(0));
    if (has_few_runs(&body)) {
        flatten(root, &body, room);
        extend(root, count, stride);
    } else {
        set_outer_loop(root, memcpy(room, &body, sizeof body), count, stride);
    }
}

HOT void compile_strided(struct dataloop *dataloop, const struct type_blocks *blocks)
{
    struct dataloop_step *root = &dataloop->root;
    size_t count = (size_t)blocks->count;
    MPI_Aint stride = count > 1 ? blocks->stride * blocks->unit : 0;
    if (blocks->length == 1) {
        set_elements(root, blocks->type, count, stride);
    } else {
        set_elements(root, blocks->type, (size_t)blocks->length, blocks->type->extent);
        if (!extend(root, count, stride))
            nest_root(dataloop, count, stride);
    }
    root->displacement += blocks->first * blocks->unit;
}

void dataloop_compile(struct datatype *type, struct dataloop *dataloop, void *room)
{
    struct dataloop_step *root = &dataloop->root;
    dataloop->owned = NULL;
    dataloop->owned_count = 0;
    if (type->size == 0)
        step_set_run(root, 0, 0);
    else if (type->blocks->displacements)
        compile_list(dataloop, type->blocks, room);
    else
        compile_strided(dataloop, type->blocks);
    /* A root that has put its runs in the room has a single repeat. */
    if (root->repeats > 1 && has_few_runs(root))
        flatten(&dataloop->flat, root, room);
    type->dataloop = dataloop;
    type->dense = type->size == 0 || (step_is_run(root) && type->extent == type->size);
}
