#include "mpi/datatype/strided_copy.h"

#include "mpi/datatype/block_lengths.h"
#include "mpi/datatype/instructions.h"

/* Up to this length, a loop of vectors is faster than a call of memcpy for each block. */
enum {
    LONG_BLOCK_MAX = 1024
};

HOT void copy_row(char *to, const char *from, struct copy_axis blocks, size_t length, size_t piece)
{
    MPI_Aint to_stride = blocks.to_stride;
    MPI_Aint from_stride = blocks.from_stride;
    size_t left = blocks.count;
    for (; piece > 0 && piece <= 32 && left >= 4; left -= 4) {
        copy_block(to, from, length, piece);
        copy_block(address_add(to, to_stride), address_add(from, from_stride), length, piece);
        to = address_add(to, 2 * to_stride);
        from = address_add(from, 2 * from_stride);
        copy_block(to, from, length, piece);
        copy_block(address_add(to, to_stride), address_add(from, from_stride), length, piece);
        to = address_add(to, 2 * to_stride);
        from = address_add(from, 2 * from_stride);
    }
    for (; left > 0; left--) {
        copy_block(to, from, length, piece);
        to = address_add(to, to_stride);
        from = address_add(from, from_stride);
    }
}

HOT void copy_rows(const struct strided_copy *copy, size_t length, size_t piece)
{
    char *to = copy->to;
    const char *from = copy->from;
    struct copy_axis blocks = copy->blocks; /* copies, which the stores cannot change */
    struct copy_axis rows = copy->rows;
    for (size_t left = rows.count; left > 0; left--) {
        copy_row(to, from, blocks, length, piece);
        to = address_add(to, rows.to_stride);
        from = address_add(from, rows.from_stride);
    }
}

#ifdef __x86_64__
/* For a length from 32 to 128. */
FOR_AVX2 static void copy_wide_blocks(const struct strided_copy *copy, size_t length)
{
    if (length == 32)
        copy_rows(copy, 32, 32);
    else if (length <= 64)
        copy_rows(copy, length, 32);
    else
        copy_rows(copy, length, 64);
}

FOR_AVX512 static void copy_long_blocks(const struct strided_copy *copy, size_t length)
{
    copy_rows(copy, length, PIECES_OF_64);
}
#endif

void strided_copy(const struct strided_copy *copy)
{
    size_t length = copy->length;
#ifdef __x86_64__
    if (length >= 32 && length <= 128 && instructions_usable() >= INSTRUCTIONS_AVX2) {
        copy_wide_blocks(copy, length);
        return;
    }
    if (length > 128 && length <= LONG_BLOCK_MAX && instructions_usable() >= INSTRUCTIONS_AVX512) {
        copy_long_blocks(copy, length);
        return;
    }
#endif
    WITH_LENGTH(length, copy_rows, copy);
}
