#include "mpi/api/abi/section_types.h"

#include "mpi/api/abi/fortran_shared.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/derived/derived.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/datatype/runs.h"
#include "mpi/datatype/signature.h"
#include "mpi/io/handlers.h"
#include "mpi/p2p/calls/partitioned.h"

/* A section as runs of bytes. Dimension 0 is the run itself, with a stride of 1. */
struct section_shape {
    int rank;
    MPI_Count extents[DESCRIPTOR_RANK_MAX + 1];
    MPI_Aint strides[DESCRIPTOR_RANK_MAX + 1];
    MPI_Count size;
};

/* The arguments of MPI_Type_create_struct. */
struct section_blocks {
    size_t count;
    MPI_Count *lengths;
    MPI_Aint *displacements;
    abi_datatype *types;
};

static struct section_shape shape_of(const struct descriptor *section)
{
    MPI_Count element_size = (MPI_Count)section->element_size;
    struct section_shape shape = {1, {element_size}, {1}, element_size};
    for (int i = 0; i < section->rank; i++) {
        const struct descriptor_dimension *dimension = &section->dimensions[i];
        int last = shape.rank - 1;
        shape.size *= dimension->extent;
        if (dimension->extent == 1 ||
            dimension->stride == shape.extents[last] * shape.strides[last]) {
            shape.extents[last] *= dimension->extent;
        } else {
            shape.extents[shape.rank] = dimension->extent;
            shape.strides[shape.rank++] = dimension->stride;
        }
    }
    return shape;
}

/* From the section's base to the byte at OFFSET in the sequence of its elements. */
static MPI_Aint displacement_of(const struct section_shape *shape, MPI_Count offset)
{
    MPI_Aint displacement = 0;
    for (int i = 0; i < shape->rank; i++) {
        displacement += offset % shape->extents[i] * shape->strides[i];
        offset /= shape->extents[i];
    }
    return displacement;
}

static void add_block(struct section_blocks *blocks, MPI_Count length, MPI_Aint displacement,
                      const struct datatype *type)
{
    size_t count = blocks->count++;
    blocks->lengths = memory_grow(blocks->lengths, count, sizeof(MPI_Count));
    blocks->displacements = memory_grow(blocks->displacements, count, sizeof(MPI_Aint));
    blocks->types = memory_grow(blocks->types, count, sizeof(abi_datatype));
    blocks->lengths[count] = length;
    blocks->displacements[count] = displacement;
    blocks->types[count] = ABI_HANDLE_OF(abi_datatype, OBJECT_DATATYPE, type);
}

/* The constructors here cannot fail, since their types lie within an array that exists. */
static struct datatype *join_blocks(struct section_blocks *blocks)
{
    struct datatype *joined = NULL;
    mpi_type_create_struct((MPI_Count)blocks->count, (struct numbers){blocks->lengths, true},
                           blocks->displacements, (const struct abi_handles *)blocks->types,
                           &joined, true);
    free(blocks->lengths);
    free(blocks->displacements);
    free(blocks->types);
    datatype_commit(joined);
    return joined;
}

static struct datatype *repeated(struct datatype *type, MPI_Count count, MPI_Aint stride)
{
    struct datatype *vector = NULL;
    mpi_type_create_hvector(count, 1, stride, type, &vector, true);
    return vector;
}

/* Whether a run holds whole elements of TYPE, so that the section is an array of them. */
static bool is_array_of(const struct section_shape *shape, const struct datatype *type)
{
    return type->extent > 0 && shape->extents[0] % type->extent == 0 && type->true_lb >= 0 &&
           type->true_lb + type->true_extent <= type->extent;
}

/* The first COUNT elements of such an array: some whole planes, then some whole rows, and so on. */
static struct datatype *leading_elements(struct section_shape shape, MPI_Count count,
                                         struct datatype *type)
{
    shape.extents[0] /= type->extent;
    shape.strides[0] = type->extent;

    struct datatype *slices[DESCRIPTOR_RANK_MAX + 1] = {object_retain(type)};
    MPI_Count slice_counts[DESCRIPTOR_RANK_MAX + 1] = {1};
    for (int i = 1; i < shape.rank; i++) {
        slices[i] = repeated(slices[i - 1], shape.extents[i - 1], shape.strides[i - 1]);
        slice_counts[i] = slice_counts[i - 1] * shape.extents[i - 1];
    }

    struct section_blocks blocks = {0};
    struct datatype *parts[DESCRIPTOR_RANK_MAX + 1] = {0};
    MPI_Count done = 0;
    for (int i = shape.rank; i > 0;) {
        i--;
        MPI_Count whole = (count - done) / slice_counts[i];
        if (whole == 0)
            continue;
        parts[i] = repeated(slices[i], whole, shape.strides[i]);
        add_block(&blocks, 1, displacement_of(&shape, done), parts[i]);
        done += whole * slice_counts[i];
    }
    struct datatype *joined = join_blocks(&blocks);
    for (int i = 0; i < shape.rank; i++) {
        object_release(parts[i]);
        object_release(slices[i]);
    }
    return joined;
}

static MPI_Count smaller(MPI_Count a, MPI_Count b)
{
    return a < b ? a : b;
}

/* Adds the values in RUN, whose types SIGNATURE gives. A value that a gap cuts becomes bytes. */
static void add_run(struct section_blocks *blocks, const struct section_shape *shape,
                    struct contiguous_run run, struct signature *signature)
{
    MPI_Count end = run.displacement + (MPI_Count)run.length;
    for (MPI_Count offset = run.displacement; offset < end;) {
        struct stretch *values = signature_peek(signature);
        MPI_Count size = values->type->size;
        MPI_Count room = smaller(end - offset, shape->extents[0] - offset % shape->extents[0]);
        MPI_Count count = smaller(values->count, room / size);
        if (count > 0) {
            add_block(blocks, count, displacement_of(shape, offset), values->type);
        } else {
            count = 1;
            for (MPI_Count i = 0; i < size; i++)
                add_block(blocks, 1, displacement_of(shape, offset + i), datatype_named(MPI_BYTE));
        }
        values->count -= count;
        offset += count * size;
    }
}

/* For any type, at the cost of a block for each piece. */
static struct datatype *listed_values(const struct section_shape *shape, MPI_Count count,
                                      struct datatype *type)
{
    struct section_blocks blocks = {0};
    struct signature signature;
    struct runs runs;
    signature_begin(&signature, type, count);
    runs_begin(&runs, type, 0, (size_t)(count * type->size));
    for (struct contiguous_run run; runs_next(&runs, &run);)
        add_run(&blocks, shape, run, &signature);
    runs_end(&runs);
    signature_end(&signature);
    return join_blocks(&blocks);
}

static bool fits(const struct section_shape *shape, MPI_Count count, const struct datatype *type)
{
    MPI_Count last;
    if (__builtin_mul_overflow(count - 1, type->extent, &last) || last < -shape->size ||
        last > shape->size)
        return false;
    MPI_Count begin = type->true_lb + smaller(last, 0);
    MPI_Count end = type->true_lb + type->true_extent + (last > 0 ? last : 0);
    return begin >= 0 && end <= shape->size;
}

struct datatype *section_bytes_type(const struct descriptor *section)
{
    struct section_shape shape = shape_of(section);
    return leading_elements(shape, shape.size, datatype_named(MPI_BYTE));
}

int volley_fortran_section_type(const struct descriptor *section, const char *name, int64_t count,
                                int datatype, int *type)
{
    struct datatype *given = OBJECT_FIND(OBJECT_DATATYPE, datatype);
    if (!given || !given->committed || given->size == 0 || count <= 0)
        return MPI_SUCCESS;
    struct section_shape shape = shape_of(section);
    if (!fits(&shape, count, given))
        return fail(MPI_ERR_BUFFER,
                    "%s is an array section of %ld bytes, and the data reach beyond it", name,
                    (long)shape.size);
    struct datatype *made = is_array_of(&shape, given) ? leading_elements(shape, count, given)
                                                       : listed_values(&shape, count, given);
    *type = (int)made->object.handle;
    return MPI_SUCCESS;
}

void volley_fortran_move_partitions(int request, void *base, int type)
{
    partitioned_move(OBJECT_FIND(OBJECT_REQUEST, request),
                     payload_of_user(base, 1, OBJECT_FIND(OBJECT_DATATYPE, type)));
}

int volley_fortran_refuse_section(const char *name)
{
    return fail(MPI_ERR_BUFFER, "%s is an array section that is not contiguous", name);
}

int volley_fortran_raise(enum fortran_object kind, int culprit, const char *call, int class)
{
    if (kind == FORTRAN_FILE)
        return error_raise(file_or_default(OBJECT_FIND(OBJECT_FILE, culprit)), call, class);
    return error_raise(OBJECT_FIND(fortran_object_kind(kind), culprit), call, class);
}
