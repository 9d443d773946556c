/* Subarrays and distributed arrays. Both are built a dimension at a time, from the one that varies
 * fastest, out of types that the user never sees. */
#include "mpi/api/calls.h"
#include "mpi/datatype/derived/measure.h"
#include "mpi/object/checks.h"

#include <assert.h>

/* What is taken of a dimension: COUNT blocks that lie PERIOD apart, and then a shorter one. */
struct dimension_selection {
    MPI_Count size;
    MPI_Count first;
    MPI_Count count;
    MPI_Count length;
    MPI_Count period;
    MPI_Count rest;
};

/* Finishes DERIVED as what SELECTION takes of an array of ROW, but for the shorter block. */
static int select_rows(struct derived *derived, const struct dimension_selection *selection,
                       struct datatype *row, struct datatype **type)
{
    struct bounds bounds = {0};
    if (__builtin_mul_overflow(selection->size, row->extent, &bounds.extent)) {
        derived_discard(derived);
        return refuse_huge_type();
    }
    struct type_blocks *blocks = &derived->blocks;
    blocks->count = selection->count;
    blocks->length = selection->length;
    blocks->first = selection->first;
    blocks->stride = selection->period;
    blocks->type = row;
    blocks->unit = row->extent;
    blocks->in_extents = true;
    blocks->span = selection->size;
    return derived_finish(derived, &bounds, type);
}

/* WHOLE is the type of the blocks before the shorter one. */
static int append_rest(const struct dimension_selection *selection, struct datatype *whole,
                       struct datatype *row, struct datatype **type)
{
    struct type_blocks blocks = {
        .count = 2,
        .lengths = (MPI_Count[]){1, selection->rest},
        .displacements = (MPI_Count[]){0, selection->size - selection->rest},
        .types = (struct datatype *[]){whole, row},
        .unit = row->extent,
        .in_extents = true,
        .span = selection->size,
    };
    return datatype_create(&blocks, &(struct bounds){0, whole->extent}, type);
}

/* Replaces *INNER, which is retained, with a type that has one more dimension, or with NULL. */
static int add_dimension(const struct dimension_selection *selection, struct datatype **inner)
{
    struct datatype *row = *inner;
    *inner = NULL;
    int code =
        select_rows(derived_begin(MPI_COMBINER_STRUCT, true, 0, 0, 0), selection, row, inner);
    if (!code && selection->rest > 0) {
        struct datatype *whole = *inner;
        *inner = NULL;
        code = append_rest(selection, whole, row, inner);
        object_release(whole);
    }
    object_release(row);
    return code;
}

/* If each of the two takes one range, makes INNER stand for both, which saves a type. */
static bool merge_dimensions(struct dimension_selection *inner, struct dimension_selection outer)
{
    MPI_Count size;
    if (inner->count != 1 || inner->rest > 0 || outer.count != 1 || outer.rest > 0 ||
        outer.length == 0 || __builtin_mul_overflow(inner->size, outer.size, &size))
        return false;
    inner->first += outer.first * inner->size;
    if (inner->length == inner->size) {
        inner->length *= outer.length;
    } else {
        inner->count = outer.length;
        inner->period = inner->size;
    }
    inner->size = size;
    return true;
}

/* Finishes or discards ARRAY, whose contents have been recorded. SELECT tells what is taken of a
 * dimension. */
HOT int create_array(struct derived *array, int ndims, int order,
                     struct dimension_selection (*select)(const void *how, int dimension),
                     const void *how, struct datatype **newtype)
{
    struct datatype *inner = object_retain(array->contents.types[0]);
    assert(inner);
    struct dimension_selection selection = select(how, order == MPI_ORDER_C ? ndims - 1 : 0);
    int code = MPI_SUCCESS;
    for (int i = 1; !code && i < ndims; i++) {
        struct dimension_selection next = select(how, order == MPI_ORDER_C ? ndims - 1 - i : i);
        if (!merge_dimensions(&selection, next)) {
            code = add_dimension(&selection, &inner);
            selection = next;
        }
    }
    if (!code && selection.rest > 0)
        code = add_dimension(&selection, &inner);
    if (code) {
        derived_discard(array);
    } else if (selection.rest > 0) {
        array->blocks.count = array->blocks.length = 1;
        array->blocks.type = inner;
        code = derived_finish(array, NULL, newtype);
    } else {
        code = select_rows(array, &selection, inner, newtype);
    }
    object_release(inner);
    return code;
}

static int check_shape(int ndims, int order)
{
    if (ndims < 1)
        return fail(MPI_ERR_ARG, "ndims is %d", ndims);
    if (order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN)
        return fail(MPI_ERR_ARG, "order is neither MPI_ORDER_C nor MPI_ORDER_FORTRAN");
    return MPI_SUCCESS;
}

HOT int check_item(struct numbers array, int index, MPI_Count least, MPI_Count most,
                   const char *name)
{
    if (!array.items)
        return fail(MPI_ERR_ARG, "%s is NULL", name);
    MPI_Count value = numbers_at(array, index);
    if (value < least)
        return fail(MPI_ERR_ARG, "%s[%d] is %ld, but must be at least %ld", name, index,
                    (long)value, (long)least);
    if (value > most)
        return fail(MPI_ERR_ARG, "%s[%d] is %ld, but must be at most %ld", name, index, (long)value,
                    (long)most);
    return MPI_SUCCESS;
}

/* The standard forbids an empty subarray, but ranks that have no share of an array make them. */
static int check_subarray(struct numbers sizes, struct numbers subsizes, struct numbers starts,
                          int i)
{
    int code = check_item(sizes, i, 1, INT64_MAX, "array_of_sizes");
    if (!code)
        code = check_item(subsizes, i, 0, numbers_at(sizes, i), "array_of_subsizes");
    if (code)
        return code;
    return check_item(starts, i, 0, numbers_at(sizes, i) - numbers_at(subsizes, i),
                      "array_of_starts");
}

struct subarray {
    const MPI_Count *sizes;
    const MPI_Count *subsizes;
    const MPI_Count *starts;
};

static struct dimension_selection select_range(const void *how, int i)
{
    const struct subarray *subarray = how;
    return (struct dimension_selection){
        .size = subarray->sizes[i],
        .first = subarray->starts[i],
        .count = 1,
        .length = subarray->subsizes[i],
    };
}

int mpi_type_create_subarray(int ndims, struct numbers array_of_sizes,
                             struct numbers array_of_subsizes, struct numbers array_of_starts,
                             int order, struct datatype *oldtype, struct datatype **newtype,
                             bool large)
{
    int code = check_shape(ndims, order);
    for (int i = 0; !code && i < ndims; i++)
        code = check_subarray(array_of_sizes, array_of_subsizes, array_of_starts, i);
    if (code)
        return code;

    struct derived *array = derived_begin(MPI_COMBINER_SUBARRAY, large, 2 + 3L * ndims, 1, 0);
    struct contents *contents = &array->contents;
    struct subarray how;
    contents_add(contents, ARGUMENT_INT, ndims);
    how.sizes = contents_add_array(contents, ARGUMENT_NUMBER, array_of_sizes, ndims);
    how.subsizes = contents_add_array(contents, ARGUMENT_NUMBER, array_of_subsizes, ndims);
    how.starts = contents_add_array(contents, ARGUMENT_NUMBER, array_of_starts, ndims);
    contents_add(contents, ARGUMENT_INT, order);
    contents->types[0] = oldtype;
    return create_array(array, ndims, order, select_range, &how, newtype);
}

static struct numbers ints(const int *array)
{
    return (struct numbers){array, false};
}

static MPI_Count divide_up(MPI_Count dividend, MPI_Count divisor)
{
    return dividend / divisor + (dividend % divisor > 0);
}

struct array_distribution {
    struct numbers sizes;
    const int *kinds;
    const int *lengths;
    const int *processes;
    int ndims;
    int rank;
};

static int check_distribution(const struct array_distribution *how, int i)
{
    int code = check_item(how->sizes, i, 1, INT64_MAX, "array_of_gsizes");
    if (!code)
        code = check_item(ints(how->processes), i, 1, INT_MAX, "array_of_psizes");
    if (!code)
        code = check_pointer(how->kinds, "array_of_distribs");
    if (!code)
        code = check_pointer(how->lengths, "array_of_dargs");
    if (code || how->kinds[i] == MPI_DISTRIBUTE_NONE)
        return code;
    if (how->kinds[i] != MPI_DISTRIBUTE_BLOCK && how->kinds[i] != MPI_DISTRIBUTE_CYCLIC)
        return fail(MPI_ERR_ARG, "array_of_distribs[%d] is not a distribution", i);
    if (how->lengths[i] == MPI_DISTRIBUTE_DFLT_DARG)
        return MPI_SUCCESS;
    MPI_Count least = 1;
    if (how->kinds[i] == MPI_DISTRIBUTE_BLOCK)
        least = divide_up(numbers_at(how->sizes, i), how->processes[i]);
    return check_item(ints(how->lengths), i, least, INT_MAX, "array_of_dargs");
}

static int check_grid(int size, int rank, int ndims, const int processes[])
{
    if (size < 1)
        return fail(MPI_ERR_ARG, "size is %d", size);
    if (rank < 0 || rank >= size)
        return fail(MPI_ERR_RANK, "rank is %d, but size is %d", rank, size);
    MPI_Count product = 1;
    for (int i = 0; i < ndims && product <= size; i++)
        product *= processes[i];
    if (product != size)
        return fail(MPI_ERR_ARG, "the product of array_of_psizes is not size, which is %d", size);
    return MPI_SUCCESS;
}

/* Every distribution is a cyclic one with some length of block. */
static MPI_Count block_length(const struct array_distribution *how, int i)
{
    if (how->kinds[i] == MPI_DISTRIBUTE_NONE)
        return numbers_at(how->sizes, i);
    if (how->lengths[i] != MPI_DISTRIBUTE_DFLT_DARG)
        return how->lengths[i];
    if (how->kinds[i] == MPI_DISTRIBUTE_CYCLIC)
        return 1;
    return divide_up(numbers_at(how->sizes, i), how->processes[i]);
}

static struct dimension_selection share_of(MPI_Count size, MPI_Count length, int processes,
                                           int coordinate)
{
    struct dimension_selection share = {.size = size, .length = length};
    MPI_Count whole_blocks = size / length;
    share.count = whole_blocks / processes + (coordinate < whole_blocks % processes);
    if (share.count > 0)
        share.first = coordinate * length;
    if (share.count > 1)
        share.period = processes * length;
    if (coordinate == whole_blocks % processes)
        share.rest = size % length;
    return share;
}

/* The grid of processes is in row-major order, whatever the array's order is. */
static struct dimension_selection select_share(const void *distribution, int i)
{
    const struct array_distribution *how = distribution;
    int rank = how->rank;
    for (int later = i + 1; later < how->ndims; later++)
        rank /= how->processes[later];
    return share_of(numbers_at(how->sizes, i), block_length(how, i), how->processes[i],
                    rank % how->processes[i]);
}

int mpi_type_create_darray(int size, int rank, int ndims, struct numbers array_of_gsizes,
                           const int array_of_distribs[], const int array_of_dargs[],
                           const int array_of_psizes[], int order, struct datatype *oldtype,
                           struct datatype **newtype, bool large)
{
    struct array_distribution how = {
        array_of_gsizes, array_of_distribs, array_of_dargs, array_of_psizes, ndims, rank};
    int code = check_shape(ndims, order);
    for (int i = 0; !code && i < ndims; i++)
        code = check_distribution(&how, i);
    if (!code)
        code = check_grid(size, rank, ndims, array_of_psizes);
    if (code)
        return code;

    struct derived *array = derived_begin(MPI_COMBINER_DARRAY, large, 4 + 4L * ndims, 1, 0);
    struct contents *contents = &array->contents;
    contents_add(contents, ARGUMENT_INT, size);
    contents_add(contents, ARGUMENT_INT, rank);
    contents_add(contents, ARGUMENT_INT, ndims);
    contents_add_array(contents, ARGUMENT_NUMBER, array_of_gsizes, ndims);
    contents_add_array(contents, ARGUMENT_INT, ints(array_of_distribs), ndims);
    contents_add_array(contents, ARGUMENT_INT, ints(array_of_dargs), ndims);
    contents_add_array(contents, ARGUMENT_INT, ints(array_of_psizes), ndims);
    contents_add(contents, ARGUMENT_INT, order);
    contents->types[0] = oldtype;
    return create_array(array, ndims, order, select_share, &how, newtype);
}
