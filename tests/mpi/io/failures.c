/* What the disk refuses reaches the caller. */
#include "tests/mpi/io/scratch.h"
#include "tests/mpi/io/spy.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    COUNT = 1000
};

CASE(a_full_disk_fails_every_kind_of_write, 1)
{
    MPI_File file = open_file("/dev/full", MPI_MODE_WRONLY);
    view_interleaved(file, "native");
    int *numbers = interleaved_numbers(COUNT);
    MPI_Status status;
    MPI_Request request;
    CHECK_FILE_FAILS(file, MPI_File_write(file, numbers, 1, MPI_INT, &status), MPI_ERR_NO_SPACE);
    CHECK(strstr(case_error_text, "/dev/full: No space left"));
    CHECK_FILE_FAILS(file, MPI_File_write_shared(file, numbers, 1, MPI_INT, &status),
                     MPI_ERR_NO_SPACE);
    CHECK_FILE_FAILS(file, MPI_File_write_ordered(file, numbers, 1, MPI_INT, &status),
                     MPI_ERR_NO_SPACE);
    CHECK_FILE_FAILS(file, MPI_File_write_all(file, numbers, COUNT, MPI_INT, &status),
                     MPI_ERR_NO_SPACE);
    CHECK(strstr(case_error_text, "/dev/full"));
    MPI_File_write_all_begin(file, numbers, COUNT, MPI_INT);
    CHECK_FILE_FAILS(file, MPI_File_write_all_end(file, numbers, &status), MPI_ERR_NO_SPACE);
    MPI_File_iwrite_all(file, numbers, COUNT, MPI_INT, &request);
    CHECK_FILE_FAILS(file, MPI_Wait(&request, &status), MPI_ERR_NO_SPACE);

    /* It is the file's handler that decides, and not a communicator's. */
    MPI_File_iwrite(file, numbers, COUNT, MPI_INT, &request);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    CHECK(MPI_Wait(&request, &status) != MPI_SUCCESS);
    MPI_File_close(&file);
}

CASE(all_ranks_learn_of_one_aggregators_failure, 2)
{
    MPI_File file = scratch_open();
    set_number_hint(file, "cb_nodes", size);
    view_interleaved(file, "native");
    int *numbers = interleaved_numbers(COUNT);
    /* In the first of many rounds, and in the only one. */
    for (int block = 100; block <= COUNT * 4; block *= 40) {
        set_number_hint(file, "cb_buffer_size", block);
        spy.write_errno = rank == size - 1 ? EDQUOT : 0;
        CHECK_FILE_FAILS(file,
                         MPI_File_write_at_all(file, 0, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE),
                         MPI_ERR_QUOTA);
        CHECK(strstr(case_error_text, scratch_path));
        spy_reset();
    }
    MPI_File_write_at_all(file, 0, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    expect_numbers(COUNT * size);
    scratch_close(&file);
}

CASE(one_bad_offset_fails_a_collective_write_everywhere, 1)
{
    MPI_File file = scratch_open();
    MPI_Offset offset = rank == size - 1 ? -1 : 0;
    CHECK_FILE_FAILS(file, MPI_File_write_at_all(file, offset, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE),
                     MPI_ERR_ARG);
    if (size > 1) {
        MPI_Request request;
        MPI_File_iwrite_at_all(file, offset, "x", 1, MPI_CHAR, &request);
        CHECK_FILE_FAILS(file, MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    }
    scratch_expect("", 0);
    scratch_close(&file);
}

/* SIGXFSZ keeps its default action, which would end the process. */
CASE(a_write_that_the_size_limit_cuts_short_fails, 1)
{
    MPI_File file = scratch_open();
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    MPI_Offset limit = (MPI_Offset)1 << 32;
    MPI_File_write_at(file, 0, "no limit", 8, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, before.rlim_max}), 0);
    MPI_Status status;
    MPI_File_write_at(file, limit - 4, "fits", 4, MPI_CHAR, &status);
    CHECK_FILE_FAILS(file, MPI_File_write_at(file, limit - 4, "too long", 8, MPI_CHAR, &status),
                     MPI_ERR_QUOTA);
    CHECK(strstr(case_error_text, scratch_path));
    CHECK_FILE_FAILS(file, MPI_File_set_size(file, limit + 1), MPI_ERR_QUOTA);
    CHECK_FILE_FAILS(file, MPI_File_preallocate(file, limit + 1), MPI_ERR_QUOTA);
    setrlimit(RLIMIT_FSIZE, &before);
    scratch_close(&file);
}

CASE(a_write_that_moves_nothing_fails, 1)
{
    MPI_File file = scratch_open();
    spy.wait_reports = true;
    CHECK_FILE_FAILS(file, MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_IO);
    spy_reset();
    scratch_close(&file);
}

CASE(interrupted_and_short_calls_are_continued, 1)
{
    MPI_File file = scratch_open();
    view_interleaved(file, "native");
    int *numbers = interleaved_numbers(COUNT);
    int found[COUNT];
    spy.stutters = true;
    MPI_File_write_all(file, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at(file, 0, found, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    spy_reset();
    CHECK(memcmp(found, numbers, sizeof found) == 0);
    expect_numbers(COUNT * size);
    scratch_close(&file);
}

CASE(a_failure_that_shows_at_sync_or_close_reaches_all, 1)
{
    scratch_make();
    MPI_File file = open_file(scratch_path, CREATE);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    spy.sync_errno = ENOSPC;
    if (rank == size - 1)
        MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_FAILS(MPI_File_sync(file), MPI_ERR_NO_SPACE);
    CHECK(strstr(case_error_text, scratch_path));

    if (rank == size - 1)
        MPI_File_write(file, "y", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    CHECK_FAILS(MPI_File_close(&file), MPI_ERR_NO_SPACE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    CHECK(file == MPI_FILE_NULL);
    spy_reset();
    scratch_remove();
}

/* The argument is the number of syncs that a close should make at all ranks together. */
BARE_CASE(closes_a_changed_file)
{
    case_start_mpi();
    MPI_File file = open_file("data", CREATE);
    MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    int syncs = spy.syncs;
    MPI_Allreduce(MPI_IN_PLACE, &syncs, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQUAL(syncs, case_argument[0] - '0');
    MPI_Finalize();
}

/* The argument is a path on a disk that has room for some of the data. */
BARE_CASE(fills_a_small_disk)
{
    enum {
        MANY = 100000
    };
    case_start_mpi();
    MPI_File file = open_file(case_argument, CREATE);
    int *numbers = interleaved_numbers(MANY);
    MPI_Status status;
    CHECK_FILE_FAILS(file, MPI_File_write(file, numbers, MANY, MPI_INT, &status), MPI_ERR_NO_SPACE);
    MPI_File_set_size(file, 0);
    view_interleaved(file, "native");
    CHECK_FILE_FAILS(file, MPI_File_write_all(file, numbers, MANY, MPI_INT, &status),
                     MPI_ERR_NO_SPACE);
    CHECK(strstr(case_error_text, case_argument));
    MPI_Offset length;
    MPI_File_get_size(file, &length);
    CHECK(length > 0);
    CHECK_FILE_FAILS(file, MPI_File_preallocate(file, MANY), MPI_ERR_NO_SPACE);
    MPI_File_set_size(file, 0);
    CHECK_FILE_FAILS(file, MPI_File_write_at(file, 0, numbers, MANY, MPI_INT, &status),
                     MPI_ERR_NO_SPACE);
    MPI_File_close(&file);
    MPI_Finalize();
}
