/* The loops that are specialised for the length and the spacing of blocks. */
#include "tests/mpi/datatype/model.h"

#include <stdlib.h>
#include <string.h>

/* Both buffers are exactly as long as the data, so that a sanitiser sees any access beyond it. */
static void check_blocks(MPI_Datatype type, int count, int length, const int *places)
{
    size_t span = (size_t)places[count - 1] + (size_t)length; /* no block lies further */
    int bytes = count * length;
    CHECK(bytes > 0);
    unsigned char *memory = malloc(span);
    unsigned char *expected = malloc(span);
    unsigned char *packed = malloc((size_t)bytes);
    CHECK(memory && expected && packed);
    memset(memory, GAP, span);
    memset(expected, GAP, span);
    for (int i = 0; i < bytes; i++)
        expected[places[i / length] + i % length] = packed[i] = (unsigned char)(i % 211);

    MPI_Type_commit(&type);
    MPI_Unpack(packed, bytes, &(int){0}, memory, 1, type, WORLD);
    CHECK(memcmp(memory, expected, span) == 0);
    memset(packed, GAP, (size_t)bytes);
    MPI_Pack(memory, 1, type, packed, bytes, &(int){0}, WORLD);
    for (int i = 0; i < bytes; i++)
        CHECK_EQUAL(packed[i], i % 211);
    MPI_Type_free(&type);
    free(memory);
    free(expected);
    free(packed);
}

CASE(blocks_of_every_length_leave_their_gaps_alone, 1)
{
    enum {
        MOST_BLOCKS = 330
    };
    const int gaps[] = {1, 4, 8, 12, 16, 20, 24, 28};
    int places[MOST_BLOCKS] = {0};
    for (int length = 1; length <= 1100; length += length < 70 ? 1 : 61) {
        int count = MOST_BLOCKS - (int)random_below(64);
        MPI_Datatype type;
        for (size_t i = 0; i < COUNT_OF(gaps); i++) {
            for (int block = 0; block < count; block++)
                places[block] = block * (length + gaps[i]);
            MPI_Type_vector(count, length, length + gaps[i], MPI_BYTE, &type);
            check_blocks(type, count, length, places);
        }
        for (int block = 1; block < count; block++)
            places[block] = places[block - 1] + length + 1 + (int)random_below(9);
        MPI_Type_create_indexed_block(count, length, places, MPI_BYTE, &type);
        check_blocks(type, count, length, places);
    }
}

CASE(listed_blocks_that_touch_are_packed_in_order, 1)
{
    int places[200] = {3};
    int lengths[COUNT_OF(places)];
    for (int round = 0; round < 200; round++) {
        int count = 1 + (int)random_below(COUNT_OF(places));
        int length = lengths[0] = 1 + (int)random_below(40);
        uint32_t run = 1 + random_below(8);
        for (int block = 1; block < count; block++) {
            places[block] = places[block - 1] + length + (random_below(run) == 0);
            lengths[block] = length;
        }
        MPI_Datatype type;
        MPI_Type_indexed(count, lengths, places, MPI_BYTE, &type);
        check_blocks(type, count, length, places);
    }
}

CASE(the_columns_of_a_matrix_are_packed_one_after_the_other, 1)
{
    enum {
        ROWS = 13,
        MOST_COLUMNS = 27
    };
    int places[ROWS * MOST_COLUMNS] = {0};
    for (int length = 1; length <= 20; length++) {
        int columns = 1 + (int)random_below(MOST_COLUMNS);
        int step = length + (int)random_below(2);
        int row = columns * step + 64;
        for (int i = 0; i < ROWS * columns; i++)
            places[i] = i % ROWS * row + i / ROWS * step;
        MPI_Datatype column, matrix;
        MPI_Type_vector(ROWS, length, row, MPI_BYTE, &column);
        MPI_Type_create_hvector(columns, 1, step, column, &matrix);
        MPI_Type_free(&column);
        check_blocks(matrix, ROWS * columns, length, places);
    }
}
