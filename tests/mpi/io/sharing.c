/* The shared file pointer, and atomic mode. */
#include "tests/mpi/io/scratch.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RECORDS = 50
};

static MPI_Offset shared_position(MPI_File file)
{
    MPI_Offset position;
    MPI_File_get_position_shared(file, &position);
    return position;
}

CASE(shared_writes_and_reads_take_each_place_once, 1)
{
    MPI_File file = scratch_open();
    MPI_File_set_view(file, 3, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    int *numbers = interleaved_numbers(RECORDS);
    MPI_Request request;
    for (int i = 0; i < RECORDS; i += 2) {
        MPI_File_write_shared(file, &numbers[i], 1, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_iwrite_shared(file, &numbers[i + 1], 1, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
    int total = RECORDS * size;
    CHECK_EQUAL(shared_position(file), total);

    MPI_File_seek_shared(file, -total, MPI_SEEK_END);
    int *seen = case_allocate(total, sizeof *seen);
    for (int i = 0; i < RECORDS; i += 2) {
        MPI_File_read_shared(file, &numbers[i], 1, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_iread_shared(file, &numbers[i + 1], 1, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < RECORDS; i++)
        seen[numbers[i]]++;
    MPI_Allreduce(MPI_IN_PLACE, seen, total, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < total; i++)
        CHECK_EQUAL(seen[i], 1);
    scratch_close(&file);
}

static void *write_runs(void *file)
{
    for (int length = 1; length <= RECORDS; length++) {
        char run[RECORDS];
        memset(run, length, sizeof run);
        MPI_File_write_shared(*(MPI_File *)file, run, length, MPI_CHAR, MPI_STATUS_IGNORE);
    }
    return NULL;
}

/* Where threads are not allowed, the second writer follows the first. */
CASE(two_threads_share_the_pointer, 1)
{
    MPI_File file = scratch_open();
    int level;
    MPI_Query_thread(&level);
    pthread_t thread;
    if (level == MPI_THREAD_MULTIPLE)
        CHECK_EQUAL(pthread_create(&thread, NULL, write_runs, &file), 0);
    write_runs(&file);
    if (level == MPI_THREAD_MULTIPLE)
        pthread_join(thread, NULL);
    else
        write_runs(&file);
    MPI_Barrier(WORLD);

    int total = size * RECORDS * (RECORDS + 1);
    unsigned char *found = case_allocate(total, 1);
    MPI_File_read_at(file, 0, found, total, MPI_CHAR, MPI_STATUS_IGNORE);
    for (int at = 0; at < total; at += found[at]) {
        CHECK(found[at] > 0 && at + found[at] <= total);
        CHECK(memcmp(found + at, found + at + 1, found[at] - 1) == 0);
    }
    scratch_close(&file);
}

CASE(ordered_calls_go_by_rank, 1)
{
    MPI_File file = scratch_open();
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    int round = size * (size - 1) / 2;
    int *numbers = case_allocate(2 * (size_t)rank, sizeof *numbers);
    int *found = case_allocate(2 * (size_t)rank, sizeof *found);
    for (int i = 0; i < rank; i++) {
        numbers[i] = rank * (rank - 1) / 2 + i;
        numbers[rank + i] = round + numbers[i];
    }
    MPI_Status status;
    MPI_File_write_ordered(file, numbers, rank, MPI_INT, &status);
    MPI_File_write_ordered_begin(file, numbers + rank, rank, MPI_INT);
    MPI_File_write_ordered_end(file, numbers + rank, &status);
    CHECK_EQUAL(count_in(&status, MPI_INT), rank);
    CHECK_EQUAL(shared_position(file), 2 * round);
    expect_numbers(2 * round);

    MPI_File_seek_shared(file, -2L * round, MPI_SEEK_CUR);
    MPI_File_read_ordered_begin(file, found, rank, MPI_INT);
    MPI_File_read_ordered_end(file, found, &status);
    MPI_File_read_ordered_c(file, found + rank, rank, MPI_INT, &status);
    CHECK(memcmp(found, numbers, 2 * sizeof *found * rank) == 0);
    scratch_close(&file);
}

/* Rank 0 stays outside the library until the others' bytes are in the file. */
CASE(the_shared_pointer_moves_while_rank_0_computes, 2)
{
    MPI_File file = scratch_open();
    for (int i = 0; rank > 0 && i < RECORDS; i++)
        MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    struct stat status = {0};
    for (int tries = 0; rank == 0 && status.st_size < (off_t)RECORDS * (size - 1); tries++) {
        CHECK(tries < 30000);
        usleep(1000);
        CHECK_EQUAL(stat(scratch_path, &status), 0);
    }
    scratch_close(&file);
}

CASE(each_file_has_a_shared_pointer_of_its_own, 1)
{
    MPI_File first = scratch_open();
    MPI_File second = open_file(scratch_path, MPI_MODE_RDONLY);
    MPI_File_seek_shared(first, 7, MPI_SEEK_SET);
    MPI_File_seek_shared(second, 9, MPI_SEEK_SET);
    CHECK_EQUAL(shared_position(second), 9);
    MPI_File_close(&second);
    CHECK_EQUAL(shared_position(first), 7);
    view_interleaved(first, "native");
    CHECK_EQUAL(shared_position(first), 0);
    scratch_close(&first);
}

CASE(a_new_file_does_not_inherit_a_closed_ones_pointer, 1)
{
    for (int i = 0; i < 3; i++) {
        MPI_File file = scratch_open();
        CHECK_EQUAL(shared_position(file), 0);
        for (int seeks = 0; seeks <= i; seeks++)
            MPI_File_seek_shared(file, 5, MPI_SEEK_SET);
        CHECK_FILE_FAILS(file, MPI_File_seek_shared(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
        MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        CHECK_EQUAL(shared_position(file), 5 + size);
        scratch_close(&file);
    }
}

CASE(a_sequential_file_goes_on_where_it_is, 1)
{
    scratch_make();
    MPI_File file = open_file(scratch_path, MPI_MODE_CREATE | MPI_MODE_WRONLY |
                                                MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_write_shared(file, &(int){0}, rank == 0, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_ordered(file, &(int){rank + 1}, 1, MPI_INT, MPI_STATUS_IGNORE);
    expect_numbers(size + 1);
    CHECK_FILE_FAILS(file, MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
    scratch_close(&file);
}

BARE_CASE(is_killed_with_a_shared_pointer)
{
    MPI_Init(NULL, NULL);
    MPI_File file = open_file(case_argument, CREATE);
    MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    raise(SIGKILL);
}

BARE_CASE(forgets_to_close_a_file)
{
    MPI_Init(NULL, NULL);
    MPI_File_write_shared(open_file(case_argument, CREATE), "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Finalize();
}

CASE(atomic_accesses_never_mix, 2)
{
    enum {
        COUNT = 200
    };
    MPI_File file = scratch_open();
    MPI_Datatype every_other;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other);
    MPI_Type_commit(&every_other);
    MPI_File_set_view(file, 0, MPI_INT, every_other, "native", MPI_INFO_NULL);
    MPI_Type_free(&every_other);
    int flag;
    MPI_File_set_atomicity(file, true);
    MPI_File_get_atomicity(file, &flag);
    CHECK(flag);
    for (int round = 0; round < RECORDS; round++) {
        int numbers[COUNT];
        for (int i = 0; i < COUNT; i++)
            numbers[i] = round * size + rank;
        if (round % 2)
            MPI_File_write_at_all(file, 0, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        else
            MPI_File_write_at(file, 0, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_read_at(file, 0, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 1; i < COUNT; i++)
            CHECK_EQUAL(numbers[i], numbers[0]);
    }
    scratch_close(&file);
}

CASE(an_atomic_write_waits_only_for_its_own_bytes, 2)
{
    MPI_File file = scratch_open();
    scratch_fill("....", 4);
    MPI_File_set_atomicity(file, true);
    int fd = open(scratch_path, O_RDWR | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK, .l_start = 2, .l_len = 2};
    if (rank == 0)
        CHECK_EQUAL(fcntl(fd, F_OFD_SETLK, &lock), 0);
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_File_write(file, "ab", 2, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_File_write(file, "cd", 2, MPI_CHAR, MPI_STATUS_IGNORE);
    if (rank == 0) {
        char found[5] = "";
        usleep(20000);
        CHECK_EQUAL(read(fd, found, 4), 4);
        CHECK(strcmp(found, "ab..") == 0);
    }
    close(fd);
    scratch_expect("abcd", 4);
    scratch_close(&file);
}
