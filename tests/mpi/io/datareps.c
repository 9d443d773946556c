/* external32, and representations that the user defines. */
#include "tests/mpi/io/scratch.h"

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type)
{
    MPI_Aint extent;
    MPI_Type_commit(&type);
    MPI_File_get_type_extent(file, type, &extent);
    MPI_Type_free(&type);
    return extent;
}

CASE(external32_scales_what_counts_in_extents, 1)
{
    MPI_File file = scratch_open();
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
    MPI_Datatype type;
    MPI_Type_vector(3, 1, 5, MPI_LONG, &type);
    CHECK_EQUAL(extent_in(file, type), 11 * 4);
    MPI_Type_create_hvector(3, 1, 40, MPI_LONG, &type);
    CHECK_EQUAL(extent_in(file, type), 80 + 4);
    MPI_Type_create_resized(MPI_LONG, 0, 24, &type);
    CHECK_EQUAL(extent_in(file, type), 24);
    MPI_Type_contiguous(2, MPI_SHORT_INT, &type);
    CHECK_EQUAL(extent_in(file, type), 2 * 6);
    MPI_Type_create_darray(2, 1, 1, (int[]){11}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){3},
                           (int[]){2}, MPI_ORDER_C, MPI_LONG, &type);
    MPI_Type_commit(&type);
    MPI_File_set_view(file, 0, MPI_LONG, type, "external32", MPI_INFO_NULL);
    CHECK_EQUAL(extent_in(file, type), 11 * 4);
    MPI_Offset place;
    MPI_File_get_byte_offset(file, 3, &place);
    CHECK_EQUAL(place, 9 * 4);
    scratch_close(&file);
}

/* There is more than one stage's worth, and stages end inside of items. */
CASE(a_long_that_does_not_fit_external32_fails_the_write, 1)
{
    MPI_File file = scratch_open();
    view_interleaved(file, "external32");
    long numbers[] = {1, rank == size - 1 ? 1L << 32 : 2};
    CHECK_FILE_FAILS(file, MPI_File_write_all(file, numbers, 2, MPI_LONG, MPI_STATUS_IGNORE),
                     MPI_ERR_CONVERSION);
    CHECK(strstr(case_error_text, "does not fit"));
    scratch_close(&file);
}

CASE(external32_holds_what_pack_external_makes, 1)
{
    enum {
        COUNT = 9000,
        WIDTH = 1 + 4 + 8 + 2
    };
    struct record {
        long number;
        double real;
        short small;
        char letter;
    } *records = case_allocate(COUNT, sizeof *records),
      *found = case_allocate(COUNT, sizeof *found);
    for (int i = 0; i < COUNT; i++)
        records[i] = (struct record){-i, i / 3.0, (short)i, (char)('a' + i % 26)};
    MPI_Aint places[] = {offsetof(struct record, letter), offsetof(struct record, number),
                         offsetof(struct record, real), offsetof(struct record, small)};
    MPI_Datatype type;
    MPI_Type_create_struct(4, (int[]){1, 1, 1, 1}, places,
                           (MPI_Datatype[]){MPI_CHAR, MPI_LONG, MPI_DOUBLE, MPI_SHORT}, &type);
    MPI_Type_commit(&type);
    char *packed = case_allocate(COUNT, WIDTH);
    MPI_Aint length = 0;
    MPI_Pack_external("external32", records, COUNT, type, packed, (MPI_Aint)COUNT * WIDTH, &length);

    MPI_File file = scratch_open();
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
    set_number_hint(file, "ind_wr_buffer_size", 50001);
    set_number_hint(file, "ind_rd_buffer_size", 70001);
    MPI_Status status;
    MPI_File_write_all(file, records, rank == 0 ? COUNT : 0, type, &status);
    scratch_expect(packed, length);
    MPI_File_set_size(file, length - 3);
    MPI_File_read_at(file, 0, found, COUNT, type, &status);
    int elements;
    MPI_Get_elements(&status, type, &elements);
    CHECK_EQUAL(elements, 4 * COUNT - 2);
    for (int i = 0; i < COUNT - 1; i++) {
        CHECK(found[i].number == -i && found[i].real == records[i].real);
        CHECK(found[i].small == i && found[i].letter == records[i].letter);
    }
    MPI_Type_free(&type);
    scratch_close(&file);
}

static _Thread_local bool is_converting_thread;

/* "wide" keeps an int in 64 bits. Its state is what the conversions return. */
static int wide_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    *extent = sizeof(int64_t);
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int widen_c(void *memory, MPI_Datatype type, MPI_Count count, void *file,
                   MPI_Offset position, void *state)
{
    CHECK(type == MPI_INT && is_converting_thread);
    for (MPI_Count i = 0; i < count; i++)
        ((int64_t *)file)[i] = ((int *)memory)[position + i];
    return *(int *)state;
}

static int narrow_c(void *memory, MPI_Datatype type, MPI_Count count, void *file,
                    MPI_Offset position, void *state)
{
    CHECK(type == MPI_INT && is_converting_thread);
    for (MPI_Count i = 0; i < count; i++)
        ((int *)memory)[position + i] = (int)((int64_t *)file)[i];
    return *(int *)state;
}

static int widen(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position,
                 void *state)
{
    return widen_c(memory, type, count, file, position, state);
}

static int narrow(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position,
                  void *state)
{
    return narrow_c(memory, type, count, file, position, state);
}

/* It is too long to be done at once, and yet no thread of the library's may convert. */
static void check_nonblocking(const char *datarep)
{
    enum {
        COUNT = 70000
    };
    MPI_File file = scratch_open();
    view_interleaved(file, datarep);
    int *numbers = interleaved_numbers(2 * COUNT);
    int *found = case_allocate(2, COUNT * sizeof *found);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_File_iwrite_all(file, numbers, COUNT, MPI_INT, &requests[0]);
    MPI_File_iwrite(file, numbers + COUNT, COUNT, MPI_INT, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    CHECK(count_in(&statuses[0], MPI_INT) == COUNT && count_in(&statuses[1], MPI_INT) == COUNT);
    MPI_File_iread_at(file, 0, found, 2 * COUNT, MPI_INT, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK(memcmp(found, numbers, 2 * sizeof *found * COUNT) == 0);
    scratch_close(&file);
}

static void check_wide(const char *datarep, int *verdict)
{
    enum {
        COUNT = 20000
    };
    MPI_File file = scratch_open();
    view_interleaved(file, datarep);
    set_number_hint(file, "cb_buffer_size", 100001);
    int *numbers = interleaved_numbers(COUNT);
    int *found = case_allocate(COUNT, sizeof *found);
    int64_t *stored = case_allocate((size_t)COUNT * size, sizeof *stored);
    for (int i = 0; i < COUNT * size; i++)
        stored[i] = i;
    MPI_Status status;
    MPI_File_write_all(file, numbers, COUNT, MPI_INT, &status);
    scratch_expect(stored, sizeof *stored * COUNT * size);
    MPI_File_read_at_all(file, 0, found, COUNT, MPI_INT, &status);
    CHECK_EQUAL(count_in(&status, MPI_INT), COUNT);
    CHECK(memcmp(found, numbers, COUNT * sizeof *found) == 0);

    CHECK_FILE_FAILS(file, MPI_File_write(file, stored, 1, MPI_INT64_T, &status),
                     MPI_ERR_CONVERSION);
    *verdict = rank == size - 1;
    CHECK_FILE_FAILS(file, MPI_File_write_all(file, numbers, COUNT, MPI_INT, &status),
                     MPI_ERR_CONVERSION);
    *verdict = 1;
    CHECK_FILE_FAILS(file, MPI_File_read_at(file, 0, found, 1, MPI_INT, &status),
                     MPI_ERR_CONVERSION);
    *verdict = MPI_SUCCESS;
    scratch_close(&file);
}

CASE(a_users_representation_converts_and_scales, 1)
{
    static int verdict;
    CHECK_EQUAL(MPI_Register_datarep("wide", narrow, widen, wide_extent, &verdict), 0);
    CHECK_EQUAL(MPI_Register_datarep_c("wide_c", narrow_c, widen_c, wide_extent, &verdict), 0);
    CHECK_FAILS(MPI_Register_datarep("wide", narrow, widen, wide_extent, NULL),
                MPI_ERR_DUP_DATAREP);
    CHECK_FAILS(MPI_Register_datarep("native", narrow, widen, wide_extent, NULL),
                MPI_ERR_DUP_DATAREP);
    is_converting_thread = true;
    check_nonblocking("wide");
    check_wide("wide", &verdict);
    check_wide("wide_c", &verdict);
}

static int own_extent(MPI_Datatype type, MPI_Aint *extent, void *state)
{
    (void)state;
    MPI_Aint lb;
    return MPI_Type_get_extent(type, &lb, extent);
}

CASE(a_representation_without_conversions_copies, 1)
{
    CHECK_EQUAL(MPI_Register_datarep("plain", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL,
                                     own_extent, NULL),
                0);
    MPI_File file = scratch_open();
    view_interleaved(file, "plain");
    int found = -1;
    MPI_File_write_all(file, interleaved_numbers(10), 10, MPI_INT, MPI_STATUS_IGNORE);
    expect_numbers(10 * size);
    MPI_File_read_at(file, 9, &found, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(found, 9 * size + rank);
    scratch_close(&file);
}
