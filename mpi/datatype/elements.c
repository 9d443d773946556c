/* Converts between the bytes that a status holds and numbers of elements. */
#include "mpi/api/calls.h"
#include "mpi/datatype/blocks.h"
#include "mpi/object/errors.h"
#include "mpi/object/status.h"

enum measure {
    IN_BYTES,
    IN_ELEMENTS,
};

static MPI_Count amount_of(const struct datatype *type, enum measure measure)
{
    return measure == IN_BYTES ? type->size : type->elements;
}

/* Gives the first AMOUNT of TYPE, which is less than all of it, in the other measure.
 * MPI_UNDEFINED if it ends inside an element. */
static MPI_Count convert_part(const struct datatype *type, MPI_Count amount, enum measure from)
{
    enum measure to = from == IN_BYTES ? IN_ELEMENTS : IN_BYTES;
    MPI_Count result = 0;
    while (amount > 0) {
        const struct type_blocks *blocks = type->blocks;
        if (!blocks)
            return MPI_UNDEFINED;
        MPI_Count i = 0;
        for (; blocks->types; i++) {
            MPI_Count in_block = blocks_length(blocks, i) * amount_of(blocks->types[i], from);
            if (amount < in_block)
                break;
            amount -= in_block;
            result += blocks_length(blocks, i) * amount_of(blocks->types[i], to);
        }
        type = blocks_type(blocks, i);
        result += amount / amount_of(type, from) * amount_of(type, to);
        amount %= amount_of(type, from);
    }
    return result;
}

int mpi_get_count(const MPI_Status *status, struct datatype *datatype, MPI_Count *count)
{
    MPI_Count size = status_size(status);
    if (size == 0)
        *count = 0;
    else if (datatype->size == 0 || size % datatype->size != 0)
        *count = MPI_UNDEFINED;
    else
        *count = size / datatype->size;
    return MPI_SUCCESS;
}

int mpi_get_elements(const MPI_Status *status, struct datatype *datatype, MPI_Count *count)
{
    if (datatype->size == 0)
        return mpi_get_count(status, datatype, count);
    MPI_Count size = status_size(status);
    *count = convert_part(datatype, size % datatype->size, IN_BYTES);
    if (*count != MPI_UNDEFINED)
        *count += size / datatype->size * datatype->elements;
    return MPI_SUCCESS;
}

int mpi_status_set_elements(MPI_Status *status, struct datatype *datatype, MPI_Count count)
{
    if (count < 0)
        return fail(MPI_ERR_COUNT, "count is %ld", (long)count);
    MPI_Count size = 0;
    if (datatype->size > 0) {
        MPI_Count part = convert_part(datatype, count % datatype->elements, IN_ELEMENTS);
        if (__builtin_mul_overflow(count / datatype->elements, datatype->size, &size) ||
            __builtin_add_overflow(size, part, &size))
            return fail(MPI_ERR_COUNT, "count is %ld, whose bytes overflow", (long)count);
    }
    status_set_size(status, size, status_cancelled(status));
    return MPI_SUCCESS;
}
