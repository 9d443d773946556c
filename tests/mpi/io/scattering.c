/* Writes of many small runs, which go through a mapping of the file and must leave the gaps. */
#include "tests/mpi/io/scratch.h"
#include "tests/mpi/io/spy.h"

enum {
    COUNT = 5000,
    STEP = 1000, /* of the runs that leave gaps */
};

static void view_spaced(MPI_File file, MPI_Offset first, int length, int step)
{
    MPI_Datatype run, filetype;
    MPI_Type_contiguous(length, MPI_BYTE, &run);
    MPI_Type_create_resized(run, 0, step, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, first, MPI_BYTE, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    MPI_Type_free(&run);
}

CASE(ranks_write_alone_into_the_same_pages_with_few_calls, 2)
{
    scratch_make();
    int *numbers = interleaved_numbers(COUNT);
    for (int round = 0; round < 2; round++) {
        int amode = MPI_MODE_CREATE | (round == 0 ? MPI_MODE_WRONLY : MPI_MODE_RDWR);
        MPI_File file = open_file(scratch_path, amode);
        view_interleaved(file, "native");
        /* The second time, the mapping has outlasted the pages. */
        for (int i = 0; i < 2; i++) {
            MPI_File_set_size(file, 0);
            spy_reset();
            MPI_File_write_at(file, 0, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
            CHECK(spy.writes < COUNT / 100);
            expect_numbers(COUNT * size);
        }
        MPI_File_close(&file);
    }
    scratch_remove();
}

CASE(runs_are_written_one_by_one_if_the_kernel_will_not_copy, 2)
{
    MPI_File file = scratch_open();
    view_interleaved(file, "native");
    spy_reset();
    spy.refuses_copies = true;
    MPI_File_write(file, interleaved_numbers(COUNT), COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(spy.writes >= COUNT);
    spy_reset();
    expect_numbers(COUNT * size);
    scratch_close(&file);
}

CASE(a_mapping_serves_short_writes_once_they_have_added_up, 1)
{
    enum {
        RUNS = 5
    };
    MPI_File file = scratch_open();
    view_spaced(file, rank * (long)sizeof(int), sizeof(int), 2 * size * (int)sizeof(int));
    int *numbers = interleaved_numbers(COUNT);
    for (int done = 0; done < COUNT; done += RUNS) {
        spy_reset();
        MPI_File_write(file, numbers + done, RUNS, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQUAL(spy.writes, done < 3 * RUNS ? RUNS : 1);
    }
    int *found = case_allocate(COUNT, sizeof *found);
    MPI_File_read_at(file, 0, found, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(found, numbers, COUNT * sizeof *found) == 0);
    scratch_close(&file);
}

CASE(a_file_on_zfs_or_lustre_is_not_mapped, 2)
{
    static const long types[] = {0x2fc12fc1, 0x0bd00bd0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        spy_reset();
        spy.file_system = types[i];
        MPI_File file = scratch_open();
        view_interleaved(file, "native");
        MPI_File_write(file, interleaved_numbers(COUNT), COUNT, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQUAL(spy.writes, COUNT);
        spy_reset();
        expect_numbers(COUNT * size);
        scratch_close(&file);
    }
}

/* A store of our own to a page that has gone would raise SIGBUS. */
CASE(a_write_outlasts_a_truncation_under_the_mapping, 1)
{
    enum {
        RUNS = 100
    };
    MPI_File file = scratch_open();
    view_spaced(file, 0, sizeof(int), STEP);
    int *numbers = interleaved_numbers(RUNS);
    int found[RUNS] = {0};
    if (rank == 0) {
        spy_reset();
        spy.truncated = scratch_path;
        MPI_File_write_at(file, 0, numbers, RUNS, MPI_INT, MPI_STATUS_IGNORE);
        CHECK(spy.writes > RUNS);
        spy_reset();
        MPI_File_read_at(file, 0, found, RUNS, MPI_INT, MPI_STATUS_IGNORE);
        CHECK(memcmp(found, numbers, sizeof found) == 0);
    }
    scratch_close(&file);
}

/* Collectively, it is the aggregators' blocks that have gaps. */
CASE(gaps_keep_their_bytes, 1)
{
    enum {
        RUNS = 300,
        LENGTH = 3
    };
    MPI_File file = scratch_open();
    size_t total = (size_t)RUNS * STEP;
    unsigned char *expected = case_allocate(total, 1);
    unsigned char *bytes = case_allocate(RUNS, LENGTH);
    view_spaced(file, rank * (LENGTH + 1L), LENGTH, STEP);
    set_number_hint(file, "cb_buffer_size", 100003);
    for (int round = 0; round < 2; round++) {
        memset(expected, '.', total);
        scratch_fill(expected, total);
        for (int i = 0; i < RUNS * LENGTH; i++) {
            bytes[i] = (unsigned char)(i + rank);
            for (int owner = 0; owner < size; owner++)
                expected[i / LENGTH * STEP + owner * (LENGTH + 1) + i % LENGTH] =
                    (unsigned char)(i + owner);
        }
        if (round == 0)
            MPI_File_write_at(file, 0, bytes, RUNS * LENGTH, MPI_BYTE, MPI_STATUS_IGNORE);
        else
            MPI_File_write_at_all(file, 0, bytes, RUNS * LENGTH, MPI_BYTE, MPI_STATUS_IGNORE);
        scratch_expect(expected, total);
    }
    scratch_close(&file);
}

CASE(the_mapping_follows_the_writes_through_a_large_file, 1)
{
    enum {
        RUNS = 100
    };
    static const MPI_Offset firsts[] = {(16 << 20) - 50 * STEP, 0, (MPI_Offset)5 << 30,
                                        (16 << 20) - 50 * STEP + 500};
    MPI_File file = scratch_open();
    int *numbers = interleaved_numbers(RUNS + (int)COUNT_OF(firsts));
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        view_spaced(file, firsts[i] + 4L * rank, sizeof(int), STEP);
        MPI_File_write(file, numbers + i, RUNS, MPI_INT, MPI_STATUS_IGNORE);
    }
    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        int found[RUNS];
        view_spaced(file, firsts[i] + 4L * rank, sizeof(int), STEP);
        MPI_File_read(file, found, RUNS, MPI_INT, MPI_STATUS_IGNORE);
        CHECK(memcmp(found, numbers + i, sizeof found) == 0);
    }
    scratch_close(&file);
}
