/* Subarrays and distributed arrays. Both are built a dimension at a time, from the one that varies
 * fastest, out of types that the user never sees. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/derived/measure.h"
#include "mpi/object/checks.h"

#include <stdlib.h>

/* What is taken of a dimension: COUNT blocks that lie PERIOD apart, and then a shorter one. */
struct dimension_selection {
    MPI_Count size;
    MPI_Count first;
    MPI_Count count;
    MPI_Count length;
    MPI_Count period;
    MPI_Count rest;
};

/* WHOLE is the type of the blocks before the shorter one. */
static int append_rest(const struct dimension_selection *selection, struct datatype *whole,
                       struct datatype *row, const struct bounds *bounds, struct datatype **type)
{
    struct contents *contents = contents_create(MPI_COMBINER_STRUCT, true, NULL);
    contents->types = memory_zeroed(2, sizeof *contents->types);
    contents->types[contents->type_count++] = whole;
    contents->types[contents->type_count++] = row;
    MPI_Count lengths[] = {1, selection->rest};
    MPI_Count displacements[] = {0, selection->size - selection->rest};
    struct type_blocks blocks = {
        .count = 2,
        .types = contents->types,
        .unit = row->extent,
        .in_extents = true,
        .span = selection->size,
    };
    blocks.lengths =
        contents_add_array(contents, ARGUMENT_NUMBER, (struct numbers){lengths, true}, 2);
    blocks.displacements =
        contents_add_array(contents, ARGUMENT_NUMBER, (struct numbers){displacements, true}, 2);
    return datatype_create(contents, &blocks, bounds, type);
}

static int select_rows(const struct dimension_selection *selection, struct datatype *row,
                       struct datatype **type)
{
    struct bounds bounds = {0};
    if (__builtin_mul_overflow(selection->size, row->extent, &bounds.extent))
        return refuse_huge_type();
    struct type_blocks blocks = {
        .count = selection->count,
        .length = selection->length,
        .first = selection->first,
        .stride = selection->period,
        .type = row,
        .unit = row->extent,
        .in_extents = true,
        .span = selection->size,
    };
    if (selection->rest == 0)
        return datatype_create(NULL, &blocks, &bounds, type);
    struct datatype *whole = NULL;
    int code = datatype_create(NULL, &blocks, &bounds, &whole);
    if (!code)
        code = append_rest(selection, whole, row, &bounds, type);
    object_release(whole);
    return code;
}

/* Takes over CONTENTS and SELECTIONS. */
static int create_array(struct contents *contents, struct dimension_selection *selections,
                        int ndims, int order, struct datatype **newtype)
{
    struct datatype *inner = object_retain(contents->types[0]);
    int code = MPI_SUCCESS;
    for (int i = 0; !code && i < ndims; i++) {
        struct datatype *outer = NULL;
        code = select_rows(&selections[order == MPI_ORDER_C ? ndims - 1 - i : i], inner, &outer);
        object_release(inner);
        inner = outer;
    }
    struct type_blocks blocks = {.count = 1, .length = 1, .type = inner};
    if (code)
        contents_destroy(contents);
    else
        code = datatype_create(contents, &blocks, NULL, newtype);
    object_release(inner);
    free(selections);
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

static int check_item(struct numbers array, int index, MPI_Count least, MPI_Count most,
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

    struct contents *contents = contents_create(MPI_COMBINER_SUBARRAY, large, oldtype);
    contents_add(contents, ARGUMENT_INT, ndims);
    contents_add_array(contents, ARGUMENT_NUMBER, array_of_sizes, ndims);
    contents_add_array(contents, ARGUMENT_NUMBER, array_of_subsizes, ndims);
    contents_add_array(contents, ARGUMENT_NUMBER, array_of_starts, ndims);
    contents_add(contents, ARGUMENT_INT, order);

    struct dimension_selection *selections = memory_zeroed((size_t)ndims, sizeof *selections);
    for (int i = 0; i < ndims; i++) {
        selections[i] = (struct dimension_selection){
            .size = numbers_at(array_of_sizes, i),
            .first = numbers_at(array_of_starts, i),
            .count = 1,
            .length = numbers_at(array_of_subsizes, i),
        };
    }
    return create_array(contents, selections, ndims, order, newtype);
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

int mpi_type_create_darray(int size, int rank, int ndims, struct numbers array_of_gsizes,
                           const int array_of_distribs[], const int array_of_dargs[],
                           const int array_of_psizes[], int order, struct datatype *oldtype,
                           struct datatype **newtype, bool large)
{
    struct array_distribution how = {array_of_gsizes, array_of_distribs, array_of_dargs,
                                     array_of_psizes};
    int code = check_shape(ndims, order);
    for (int i = 0; !code && i < ndims; i++)
        code = check_distribution(&how, i);
    if (!code)
        code = check_grid(size, rank, ndims, array_of_psizes);
    if (code)
        return code;

    struct contents *contents = contents_create(MPI_COMBINER_DARRAY, large, oldtype);
    contents_add(contents, ARGUMENT_INT, size);
    contents_add(contents, ARGUMENT_INT, rank);
    contents_add(contents, ARGUMENT_INT, ndims);
    contents_add_array(contents, ARGUMENT_NUMBER, array_of_gsizes, ndims);
    contents_add_array(contents, ARGUMENT_INT, ints(array_of_distribs), ndims);
    contents_add_array(contents, ARGUMENT_INT, ints(array_of_dargs), ndims);
    contents_add_array(contents, ARGUMENT_INT, ints(array_of_psizes), ndims);
    contents_add(contents, ARGUMENT_INT, order);

    /* The grid of processes is in row-major order, whatever the array's order is. */
    struct dimension_selection *selections = memory_zeroed((size_t)ndims, sizeof *selections);
    for (int i = ndims - 1; i >= 0; i--) {
        selections[i] = share_of(numbers_at(array_of_gsizes, i), block_length(&how, i),
                                 array_of_psizes[i], rank % array_of_psizes[i]);
        rank /= array_of_psizes[i];
    }
    return create_array(contents, selections, ndims, order, newtype);
}
