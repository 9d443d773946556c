#include "tests/mpi/datatype/model.h"

#include <stdlib.h>

enum {
    MOST_BLOCKS = 12,
    MOST_DIMENSIONS = 3,
    LARGE_MODEL = 300, /* entries; such a one is not nested further */
};

static void *allocate(size_t count, size_t element_size)
{
    void *memory = calloc(count + 1, element_size);
    CHECK(memory);
    return memory;
}

static int random_between(int least, int most)
{
    return least + (int)random_below((uint32_t)(most - least + 1));
}

/* Mostly short, sometimes 0, and sometimes too long to be unrolled. */
static int random_length(void)
{
    if (random_below(16) == 0)
        return 0;
    return random_between(1, random_below(6) ? 3 : MOST_BLOCKS);
}

static void append(struct model *model, const struct model *old, MPI_Aint place, int length)
{
    size_t room = (size_t)model->count + (size_t)length * (size_t)old->count + 1;
    struct entry *entries = realloc(model->entries, room * sizeof *entries);
    CHECK(entries);
    model->entries = entries;
    for (int i = 0; i < length; i++, place += old->extent) {
        for (int j = 0; j < old->count; j++) {
            entries[model->count] = old->entries[j];
            entries[model->count++].displacement += place;
        }
        if (!old->has_markers && (model->has_markers || old->count == 0))
            continue;
        MPI_Aint lb = place + old->lb;
        MPI_Aint ub = lb + old->extent;
        if (model->has_markers || (!old->has_markers && model->count > old->count)) {
            ub = ub > model->lb + model->extent ? ub : model->lb + model->extent;
            lb = lb < model->lb ? lb : model->lb;
        }
        model->has_markers = old->has_markers;
        model->lb = lb;
        model->extent = ub - lb;
    }
}

static void set_markers(struct model *model, MPI_Aint lb, MPI_Aint extent)
{
    model->has_markers = true;
    model->lb = lb;
    model->extent = extent;
}

/* For a struct. Each type that is used here is aligned to its size. */
static void pad(struct model *model)
{
    for (int i = 0; !model->has_markers && i < model->count; i++)
        while (model->extent % model->entries[i].size != 0)
            model->extent++;
}

static void finish(struct model *model)
{
    MPI_Aint end = 0;
    for (int i = 0; i < model->count; i++) {
        const struct entry *entry = &model->entries[i];
        if (i == 0 || entry->displacement < model->true_lb)
            model->true_lb = entry->displacement;
        if (i == 0 || entry->displacement + entry->size > end)
            end = entry->displacement + entry->size;
        model->size += (size_t)entry->size;
    }
    model->true_extent = end - model->true_lb;
}

static struct model named(MPI_Datatype only)
{
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT,     MPI_INT,       MPI_DOUBLE,
                                  MPI_LONG, MPI_INTEGER16, MPI_SHORT_INT, MPI_DOUBLE_INT};
    struct model model = {.type = only, .entries = allocate(2, sizeof *model.entries), .count = 1};
    if (only == MPI_DATATYPE_NULL)
        model.type = types[random_below(COUNT_OF(types))];
    model.entries[0].type = model.type;
    if (model.type == MPI_SHORT_INT || model.type == MPI_DOUBLE_INT) {
        bool is_short = model.type == MPI_SHORT_INT;
        model.entries[0].type = is_short ? MPI_SHORT : MPI_DOUBLE;
        model.entries[model.count++] = (struct entry){MPI_INT, is_short ? 4 : 8, 4};
    }
    MPI_Type_size(model.entries[0].type, &model.entries[0].size);
    finish(&model);
    model.extent = model.true_extent;
    pad(&model);
    return model;
}

static void make_strided(struct model *model, const struct model *old)
{
    int count = random_length();
    int length = random_length();
    int stride = (length + random_between(0, 2)) * (random_below(5) ? 1 : -1);
    MPI_Aint bytes = stride * old->extent;
    switch (random_below(5)) {
    case 0:
        MPI_Type_vector(count, length, stride, old->type, &model->type);
        break;
    case 1:
        MPI_Type_vector_c(count, length, stride, old->type, &model->type);
        break;
    case 2:
        bytes += random_between(0, 9);
        MPI_Type_create_hvector(count, length, bytes, old->type, &model->type);
        break;
    case 3:
        MPI_Type_create_hvector_c(count, length, bytes, old->type, &model->type);
        break;
    default:
        count = 1;
        MPI_Type_contiguous(length, old->type, &model->type);
    }
    for (int i = 0; i < count; i++)
        append(model, old, i * bytes, length);
}

static void make_indexed(struct model *model, const struct model *old)
{
    int count = random_length();
    int kind = (int)random_below(5);
    bool uniform = kind >= 2;
    int lengths[MOST_BLOCKS] = {random_length()};
    int places[MOST_BLOCKS] = {0};
    MPI_Count wide_places[MOST_BLOCKS] = {0};
    MPI_Aint bytes[MOST_BLOCKS] = {0};
    int next = random_between(-3, 3);
    int widest_gap = random_between(0, 2);
    for (int i = 0; i < count; i++) {
        lengths[i] = uniform ? lengths[0] : random_length();
        wide_places[i] = places[i] = next;
        bytes[i] = next * old->extent;
        next += lengths[i] + random_between(widest_gap > 0, widest_gap);
        if (random_below(12) == 0)
            next -= 50;
        append(model, old, bytes[i], lengths[i]);
    }
    if (kind == 0)
        MPI_Type_indexed(count, lengths, places, old->type, &model->type);
    else if (kind == 1)
        MPI_Type_create_hindexed(count, lengths, bytes, old->type, &model->type);
    else if (kind == 2)
        MPI_Type_create_indexed_block(count, lengths[0], places, old->type, &model->type);
    else if (kind == 3)
        MPI_Type_create_indexed_block_c(count, lengths[0], wide_places, old->type, &model->type);
    else
        MPI_Type_create_hindexed_block(count, lengths[0], bytes, old->type, &model->type);
}

static void make_struct(struct model *model, int depth, MPI_Datatype only)
{
    enum {
        MOST_FIELDS = 4
    };
    int count = random_between(0, MOST_FIELDS);
    struct model fields[MOST_FIELDS];
    MPI_Datatype types[MOST_FIELDS] = {0};
    int lengths[MOST_FIELDS] = {0};
    MPI_Count wide_lengths[MOST_FIELDS] = {0};
    MPI_Aint places[MOST_FIELDS] = {0};
    MPI_Aint next = random_between(-2, 2) * 8L;
    for (int i = 0; i < count; i++) {
        fields[i] = model_random(random_between(0, depth - 1), only);
        types[i] = fields[i].type;
        wide_lengths[i] = lengths[i] = random_length();
        places[i] = next - fields[i].lb;
        append(model, &fields[i], places[i], lengths[i]);
        next += lengths[i] * fields[i].extent + (random_below(2) ? 0 : random_between(1, 9));
    }
    if (random_below(2))
        MPI_Type_create_struct(count, lengths, places, types, &model->type);
    else
        MPI_Type_create_struct_c(count, wide_lengths, places, types, &model->type);
    for (int i = 0; i < count; i++)
        model_free(&fields[i]);
}

struct shape {
    int dimensions;
    int order;
    int sizes[MOST_DIMENSIONS];
    MPI_Count wide_sizes[MOST_DIMENSIONS];
    bool taken[MOST_DIMENSIONS][MOST_BLOCKS];
};

static struct shape random_shape(void)
{
    struct shape shape = {.dimensions = random_between(1, MOST_DIMENSIONS)};
    shape.order = random_below(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    for (int d = 0; d < shape.dimensions; d++)
        shape.wide_sizes[d] = shape.sizes[d] = random_between(1, MOST_BLOCKS / shape.dimensions);
    return shape;
}

/* Goes through the whole array, and keeps the cells that are taken in every dimension. */
static void append_cells(struct model *model, const struct model *old, const struct shape *shape)
{
    int cells = 1;
    for (int d = 0; d < shape->dimensions; d++)
        cells *= shape->sizes[d];
    for (int cell = 0; cell < cells; cell++) {
        bool taken = true;
        for (int i = 0, rest = cell; i < shape->dimensions; i++) {
            int d = shape->order == MPI_ORDER_C ? shape->dimensions - 1 - i : i;
            taken &= shape->taken[d][rest % shape->sizes[d]];
            rest /= shape->sizes[d];
        }
        append(model, old, cell * old->extent, taken);
    }
    set_markers(model, 0, cells * old->extent);
}

static void make_subarray(struct model *model, const struct model *old)
{
    struct shape shape = random_shape();
    int lengths[MOST_DIMENSIONS];
    int starts[MOST_DIMENSIONS];
    MPI_Count wide_lengths[MOST_DIMENSIONS];
    MPI_Count wide_starts[MOST_DIMENSIONS];
    for (int d = 0; d < shape.dimensions; d++) {
        wide_lengths[d] = lengths[d] = random_between(1, shape.sizes[d]);
        wide_starts[d] = starts[d] = random_between(0, shape.sizes[d] - lengths[d]);
        for (int i = 0; i < lengths[d]; i++)
            shape.taken[d][starts[d] + i] = true;
    }
    append_cells(model, old, &shape);
    if (random_below(2))
        MPI_Type_create_subarray(shape.dimensions, shape.sizes, lengths, starts, shape.order,
                                 old->type, &model->type);
    else
        MPI_Type_create_subarray_c(shape.dimensions, shape.wide_sizes, wide_lengths, wide_starts,
                                   shape.order, old->type, &model->type);
}

static void make_darray(struct model *model, const struct model *old)
{
    const int all_kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    struct shape shape = random_shape();
    int kinds[MOST_DIMENSIONS];
    int arguments[MOST_DIMENSIONS];
    int grid[MOST_DIMENSIONS];
    int processes = 1;
    int process = 0;
    for (int d = 0; d < shape.dimensions; d++) {
        kinds[d] = all_kinds[random_below(3)];
        grid[d] = kinds[d] == MPI_DISTRIBUTE_NONE ? 1 : random_between(1, 3);
        int length = kinds[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (shape.sizes[d] - 1) / grid[d] + 1;
        int extra = random_between(0, 2);
        length += extra;
        arguments[d] = extra ? length : MPI_DISTRIBUTE_DFLT_DARG;
        int coordinate = random_between(0, grid[d] - 1);
        process = process * grid[d] + coordinate;
        processes *= grid[d];
        for (int i = 0; i < shape.sizes[d]; i++)
            shape.taken[d][i] = i / length % grid[d] == coordinate;
    }
    append_cells(model, old, &shape);
    if (random_below(2))
        MPI_Type_create_darray(processes, process, shape.dimensions, shape.sizes, kinds, arguments,
                               grid, shape.order, old->type, &model->type);
    else
        MPI_Type_create_darray_c(processes, process, shape.dimensions, shape.wide_sizes, kinds,
                                 arguments, grid, shape.order, old->type, &model->type);
}

static void make_wrapper(struct model *model, const struct model *old)
{
    append(model, old, 0, 1);
    if (random_below(4) == 0) {
        MPI_Type_dup(old->type, &model->type);
        return;
    }
    MPI_Aint extent = old->true_extent + (random_below(2) ? 0 : random_between(-2, 20));
    set_markers(model, random_between(-8, 8), random_below(8) ? extent : -extent);
    MPI_Type_create_resized(old->type, model->lb, model->extent, &model->type);
}

struct model model_random(int depth, MPI_Datatype only)
{
    void (*const makers[])(struct model *, const struct model *) = {
        make_strided,  make_strided, make_indexed, make_indexed,
        make_subarray, make_darray,  make_wrapper,
    };
    if (depth == 0)
        return named(only);
    struct model model = {0};
    if (random_below(4) == 0) {
        make_struct(&model, depth, only);
        pad(&model);
    } else {
        struct model old = model_random(depth - 1, only);
        if (old.count > LARGE_MODEL)
            return old;
        if (random_below(4) == 0)
            MPI_Type_commit(&old.type);
        makers[random_below(COUNT_OF(makers))](&model, &old);
        model_free(&old);
    }
    finish(&model);
    return model;
}

void free_if_derived(MPI_Datatype *type)
{
    MPI_Count unused;
    int combiner;
    MPI_Type_get_envelope_c(*type, &unused, &unused, &unused, &unused, &combiner);
    if (combiner != MPI_COMBINER_NAMED)
        MPI_Type_free(type);
}

void model_free(struct model *model)
{
    free_if_derived(&model->type);
    free(model->entries);
}
