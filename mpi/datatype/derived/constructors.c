/* The constructors that list or repeat blocks. Those for arrays are in arrays.c. */
#include "mpi/api/calls.h"
#include "mpi/datatype/derived/derived.h"
#include "mpi/object/checks.h"

static int check_length(MPI_Count length)
{
    return length >= 0 ? MPI_SUCCESS : fail(MPI_ERR_ARG, "blocklength is %ld", (long)length);
}

static int check_list(const void *array, MPI_Count count, const char *name)
{
    return count > 0 ? check_pointer(array, name) : MPI_SUCCESS;
}

/* How many of the first LENGTHS are known not to be negative, after a look at several at a time. */
static MPI_Count count_valid(struct numbers lengths, MPI_Count count)
{
    enum {
        BATCH = 8
    };
    const int *items = lengths.items;
    MPI_Count valid = 0;
    for (; !lengths.wide && count - valid >= BATCH; valid += BATCH) {
        int bits = 0;
#pragma GCC unroll 8
        for (int i = 0; i < BATCH; i++)
            bits |= items[valid + i];
        if (bits < 0)
            break;
    }
    return valid;
}

static int check_lists(MPI_Count count, struct numbers lengths, struct numbers displacements)
{
    int code = check_list(lengths.items, count, "array_of_blocklengths");
    if (code)
        return code;
    for (MPI_Count i = count_valid(lengths, count); i < count; i++)
        if (numbers_at(lengths, i) < 0)
            return fail(MPI_ERR_ARG, "array_of_blocklengths[%ld] is %ld", (long)i,
                        (long)numbers_at(lengths, i));
    return check_list(displacements.items, count, "array_of_displacements");
}

static struct numbers distances(const MPI_Aint *array)
{
    return (struct numbers){array, true};
}

/* Whether a constructor's displacements are in bytes or in extents. */
static enum argument_kind displacement_kind(int combiner)
{
    bool in_extents = combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_INDEXED ||
                      combiner == MPI_COMBINER_INDEXED_BLOCK;
    return in_extents ? ARGUMENT_NUMBER : ARGUMENT_DISTANCE;
}

/* Starts to record the arguments with the count, which all of these constructors have first. Those
 * that follow are ARRAY_COUNT arrays of that length, and at most two numbers. */
HOT struct derived *begin(int combiner, MPI_Count count, int array_count, struct datatype *oldtype,
                          bool large)
{
    struct derived *derived = derived_begin(combiner, large, 3 + array_count * count,
                                            oldtype ? 1 : count, array_count > 0 ? count : 0);
    contents_add(&derived->contents, ARGUMENT_NUMBER, count);
    struct type_blocks *blocks = &derived->blocks;
    blocks->count = count;
    blocks->unit = 1;
    if (oldtype) {
        derived->contents.types[0] = blocks->type = oldtype;
        blocks->in_extents = displacement_kind(combiner) == ARGUMENT_NUMBER;
        if (blocks->in_extents)
            blocks->unit = oldtype->extent;
    }
    return derived;
}

/* Programs often list lengths that are all the same, for which the loops are simpler. */
static void add_lengths(struct derived *derived, struct numbers values)
{
    struct type_blocks *blocks = &derived->blocks;
    const MPI_Count *lengths =
        contents_add_array(&derived->contents, ARGUMENT_NUMBER, values, blocks->count);
    MPI_Count alike = 0;
    while (alike < blocks->count && lengths[alike] == lengths[0])
        alike++;
    if (alike < blocks->count)
        blocks->lengths = lengths;
    else if (alike > 0)
        blocks->length = lengths[0];
}

static void add_displacements(struct derived *derived, struct numbers values)
{
    struct contents *contents = &derived->contents;
    derived->blocks.displacements = contents_add_array(
        contents, displacement_kind(contents->combiner), values, derived->blocks.count);
}

int mpi_type_contiguous(MPI_Count count, struct datatype *oldtype, struct datatype **newtype,
                        bool large)
{
    struct derived *derived = begin(MPI_COMBINER_CONTIGUOUS, count, 0, oldtype, large);
    derived->blocks.count = 1;
    derived->blocks.length = count;
    return derived_finish(derived, NULL, newtype);
}

HOT int create_strided(int combiner, MPI_Count count, MPI_Count length, MPI_Count stride,
                       struct datatype *oldtype, struct datatype **newtype, bool large)
{
    int code = check_length(length);
    if (code)
        return code;
    struct derived *derived = begin(combiner, count, 0, oldtype, large);
    contents_add(&derived->contents, ARGUMENT_NUMBER, length);
    contents_add(&derived->contents, displacement_kind(combiner), stride);
    derived->blocks.length = length;
    derived->blocks.stride = stride;
    return derived_finish(derived, NULL, newtype);
}

int mpi_type_vector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                    struct datatype *oldtype, struct datatype **newtype, bool large)
{
    return create_strided(MPI_COMBINER_VECTOR, count, blocklength, stride, oldtype, newtype, large);
}

int mpi_type_create_hvector(MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                            struct datatype *oldtype, struct datatype **newtype, bool large)
{
    return create_strided(MPI_COMBINER_HVECTOR, count, blocklength, stride, oldtype, newtype,
                          large);
}

static int create_indexed(int combiner, MPI_Count count, struct numbers lengths,
                          struct numbers displacements, struct datatype *oldtype,
                          struct datatype **newtype, bool large)
{
    int code = check_lists(count, lengths, displacements);
    if (code)
        return code;
    struct derived *derived = begin(combiner, count, 2, oldtype, large);
    add_lengths(derived, lengths);
    add_displacements(derived, displacements);
    return derived_finish(derived, NULL, newtype);
}

int mpi_type_indexed(MPI_Count count, struct numbers array_of_blocklengths,
                     struct numbers array_of_displacements, struct datatype *oldtype,
                     struct datatype **newtype, bool large)
{
    return create_indexed(MPI_COMBINER_INDEXED, count, array_of_blocklengths,
                          array_of_displacements, oldtype, newtype, large);
}

int mpi_type_create_hindexed(MPI_Count count, struct numbers array_of_blocklengths,
                             const MPI_Aint array_of_displacements[], struct datatype *oldtype,
                             struct datatype **newtype, bool large)
{
    return create_indexed(MPI_COMBINER_HINDEXED, count, array_of_blocklengths,
                          distances(array_of_displacements), oldtype, newtype, large);
}

static int create_indexed_block(int combiner, MPI_Count count, MPI_Count length,
                                struct numbers displacements, struct datatype *oldtype,
                                struct datatype **newtype, bool large)
{
    int code = check_length(length);
    if (!code)
        code = check_list(displacements.items, count, "array_of_displacements");
    if (code)
        return code;
    struct derived *derived = begin(combiner, count, 1, oldtype, large);
    contents_add(&derived->contents, ARGUMENT_NUMBER, length);
    derived->blocks.length = length;
    add_displacements(derived, displacements);
    return derived_finish(derived, NULL, newtype);
}

int mpi_type_create_indexed_block(MPI_Count count, MPI_Count blocklength,
                                  struct numbers array_of_displacements, struct datatype *oldtype,
                                  struct datatype **newtype, bool large)
{
    return create_indexed_block(MPI_COMBINER_INDEXED_BLOCK, count, blocklength,
                                array_of_displacements, oldtype, newtype, large);
}

int mpi_type_create_hindexed_block(MPI_Count count, MPI_Count blocklength,
                                   const MPI_Aint array_of_displacements[],
                                   struct datatype *oldtype, struct datatype **newtype, bool large)
{
    return create_indexed_block(MPI_COMBINER_HINDEXED_BLOCK, count, blocklength,
                                distances(array_of_displacements), oldtype, newtype, large);
}

static int find_types(const struct abi_handles *handles, MPI_Count count, struct datatype **types)
{
    for (MPI_Count i = 0; i < count; i++) {
        MPI_Datatype handle = abi_handles_get(handles, OBJECT_DATATYPE, i);
        types[i] = object_find(OBJECT_DATATYPE, handle);
        if (!types[i])
            return fail(MPI_ERR_TYPE, "array_of_types[%ld] is %s", (long)i,
                        handle == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL"
                                                    : "not a datatype, or has been freed");
    }
    return MPI_SUCCESS;
}

int mpi_type_create_struct(MPI_Count count, struct numbers array_of_blocklengths,
                           const MPI_Aint array_of_displacements[],
                           const struct abi_handles *array_of_types, struct datatype **newtype,
                           bool large)
{
    int code = check_lists(count, array_of_blocklengths, distances(array_of_displacements));
    if (!code)
        code = check_list(array_of_types, count, "array_of_types");
    if (code)
        return code;
    struct derived *derived = begin(MPI_COMBINER_STRUCT, count, 2, NULL, large);
    code = find_types(array_of_types, count, derived->contents.types);
    if (code) {
        derived_discard(derived);
        return code;
    }
    derived->blocks.types = derived->contents.types;
    add_lengths(derived, array_of_blocklengths);
    add_displacements(derived, distances(array_of_displacements));
    return derived_finish(derived, NULL, newtype);
}

int mpi_type_create_resized(struct datatype *oldtype, MPI_Count lb, MPI_Count extent,
                            struct datatype **newtype, bool large)
{
    struct derived *derived = derived_begin(MPI_COMBINER_RESIZED, large, 2, 1, 0);
    contents_add(&derived->contents, ARGUMENT_DISTANCE, lb);
    contents_add(&derived->contents, ARGUMENT_DISTANCE, extent);
    derived->contents.types[0] = derived->blocks.type = oldtype;
    derived->blocks.count = derived->blocks.length = 1;
    return derived_finish(derived, &(struct bounds){lb, extent}, newtype);
}
