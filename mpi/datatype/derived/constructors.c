/* The constructors that list or repeat blocks. Those for arrays are in arrays.c. */
#include "base/memory.h"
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

static int check_lists(MPI_Count count, struct numbers lengths, struct numbers displacements)
{
    int code = check_list(lengths.items, count, "array_of_blocklengths");
    for (MPI_Count i = 0; !code && i < count; i++)
        if (numbers_at(lengths, i) < 0)
            code = fail(MPI_ERR_ARG, "array_of_blocklengths[%ld] is %ld", (long)i,
                        (long)numbers_at(lengths, i));
    return code ? code : check_list(displacements.items, count, "array_of_displacements");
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

/* Starts to record the arguments with the count, which all of these constructors have first. */
static struct contents *begin(int combiner, MPI_Count count, struct datatype *oldtype, bool large,
                              struct type_blocks *blocks)
{
    struct contents *contents = contents_create(combiner, large, oldtype);
    contents_add(contents, ARGUMENT_NUMBER, count);
    *blocks = (struct type_blocks){.count = count, .type = oldtype, .unit = 1};
    blocks->in_extents = displacement_kind(combiner) == ARGUMENT_NUMBER;
    if (blocks->in_extents)
        blocks->unit = oldtype->extent;
    return contents;
}

static void add_displacements(struct contents *contents, struct type_blocks *blocks,
                              struct numbers values)
{
    blocks->displacements =
        contents_add_array(contents, displacement_kind(contents->combiner), values, blocks->count);
}

int mpi_type_contiguous(MPI_Count count, struct datatype *oldtype, struct datatype **newtype,
                        bool large)
{
    struct contents *contents = contents_create(MPI_COMBINER_CONTIGUOUS, large, oldtype);
    contents_add(contents, ARGUMENT_NUMBER, count);
    struct type_blocks blocks = {.count = 1, .length = count, .type = oldtype};
    return datatype_create(contents, &blocks, NULL, newtype);
}

static int create_strided(int combiner, MPI_Count count, MPI_Count length, MPI_Count stride,
                          struct datatype *oldtype, struct datatype **newtype, bool large)
{
    int code = check_length(length);
    if (code)
        return code;
    struct type_blocks blocks;
    struct contents *contents = begin(combiner, count, oldtype, large, &blocks);
    contents_add(contents, ARGUMENT_NUMBER, length);
    contents_add(contents, displacement_kind(combiner), stride);
    blocks.length = length;
    blocks.stride = stride;
    return datatype_create(contents, &blocks, NULL, newtype);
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
    struct type_blocks blocks;
    struct contents *contents = begin(combiner, count, oldtype, large, &blocks);
    blocks.lengths = contents_add_array(contents, ARGUMENT_NUMBER, lengths, count);
    add_displacements(contents, &blocks, displacements);
    return datatype_create(contents, &blocks, NULL, newtype);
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
    struct type_blocks blocks;
    struct contents *contents = begin(combiner, count, oldtype, large, &blocks);
    contents_add(contents, ARGUMENT_NUMBER, length);
    blocks.length = length;
    add_displacements(contents, &blocks, displacements);
    return datatype_create(contents, &blocks, NULL, newtype);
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

static int check_types(const struct abi_handles *handles, MPI_Count count)
{
    int code = check_list(handles, count, "array_of_types");
    for (MPI_Count i = 0; !code && i < count; i++) {
        MPI_Datatype handle = abi_handles_get(handles, OBJECT_DATATYPE, i);
        if (!object_find(OBJECT_DATATYPE, handle))
            code = fail(MPI_ERR_TYPE, "array_of_types[%ld] is %s", (long)i,
                        handle == MPI_DATATYPE_NULL ? "MPI_DATATYPE_NULL"
                                                    : "not a datatype, or has been freed");
    }
    return code;
}

int mpi_type_create_struct(MPI_Count count, struct numbers array_of_blocklengths,
                           const MPI_Aint array_of_displacements[],
                           const struct abi_handles *array_of_types, struct datatype **newtype,
                           bool large)
{
    int code = check_lists(count, array_of_blocklengths, distances(array_of_displacements));
    if (!code)
        code = check_types(array_of_types, count);
    if (code)
        return code;
    struct contents *contents = contents_create(MPI_COMBINER_STRUCT, large, NULL);
    contents->types = memory_zeroed((size_t)count, sizeof *contents->types);
    contents->type_count = count;
    for (MPI_Count i = 0; i < count; i++)
        contents->types[i] = abi_handles_find(array_of_types, OBJECT_DATATYPE, i);
    struct type_blocks blocks = {.count = count, .types = contents->types, .unit = 1};
    contents_add(contents, ARGUMENT_NUMBER, count);
    blocks.lengths = contents_add_array(contents, ARGUMENT_NUMBER, array_of_blocklengths, count);
    add_displacements(contents, &blocks, distances(array_of_displacements));
    return datatype_create(contents, &blocks, NULL, newtype);
}

int mpi_type_create_resized(struct datatype *oldtype, MPI_Count lb, MPI_Count extent,
                            struct datatype **newtype, bool large)
{
    struct contents *contents = contents_create(MPI_COMBINER_RESIZED, large, oldtype);
    contents_add(contents, ARGUMENT_DISTANCE, lb);
    contents_add(contents, ARGUMENT_DISTANCE, extent);
    struct type_blocks blocks = {.count = 1, .length = 1, .type = oldtype};
    return datatype_create(contents, &blocks, &(struct bounds){lb, extent}, newtype);
}
