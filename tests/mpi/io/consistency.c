/* What one rank does to a file, the others see. Any of this can fail where nodes have caches of
 * their own, so these cases are also run on NFS. */
#include "tests/mpi/io/scratch.h"
#include "tests/mpi/io/spy.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BLOCK = 1500, /* ints, so that blocks meet inside a page */
};

static MPI_File open_alone(int amode)
{
    MPI_File file;
    CHECK_EQUAL(MPI_File_open(MPI_COMM_SELF, scratch_path, amode, MPI_INFO_NULL, &file),
                MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

static void sync_barrier_sync(MPI_File file)
{
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
}

static int *own_block(void)
{
    int *numbers = case_allocate(BLOCK, sizeof *numbers);
    for (int i = 0; i < BLOCK; i++)
        numbers[i] = rank * BLOCK + i;
    return numbers;
}

/* The last rank goes first, and no rank before all have read the old bytes if they may. */
static void write_blocks_in_turn(MPI_File file, bool may_read)
{
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    if (may_read)
        MPI_File_read_at(file, 0, case_allocate(size, BLOCK * sizeof(int)), size * BLOCK, MPI_INT,
                         MPI_STATUS_IGNORE);
    for (int turn = size - 1; turn >= 0; turn--) {
        MPI_Barrier(WORLD);
        if (turn == rank)
            MPI_File_write_at(file, (MPI_Offset)rank * BLOCK, own_block(), BLOCK, MPI_INT,
                              MPI_STATUS_IGNORE);
    }
}

CASE(blocks_that_meet_inside_a_page_are_all_kept, 2)
{
    for (int round = 0; round < 4; round++) {
        bool may_read = round % 2;
        bool is_together = round / 2;
        int amode = MPI_MODE_CREATE | (may_read ? MPI_MODE_RDWR : MPI_MODE_WRONLY);
        scratch_make();
        MPI_File file = is_together ? open_file(scratch_path, amode) : open_alone(amode);
        if (may_read)
            scratch_fill(case_allocate(size, BLOCK * sizeof(int)), sizeof(int) * BLOCK * size);
        write_blocks_in_turn(file, may_read);
        MPI_File_close(&file);
        expect_numbers(BLOCK * size);
        scratch_remove();
    }
}

static void write_together(MPI_File file, int form, const int *numbers)
{
    MPI_Request request;
    if (form == 0) {
        MPI_File_write_at_all(file, 0, numbers, BLOCK, MPI_INT, MPI_STATUS_IGNORE);
    } else if (form == 1) {
        MPI_File_iwrite_at_all(file, 0, numbers, BLOCK, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_File_write_at_all_begin(file, 0, numbers, BLOCK, MPI_INT);
        MPI_File_write_at_all_end(file, numbers, MPI_STATUS_IGNORE);
    }
}

CASE(a_rank_reads_back_its_own_collective_write, 2)
{
    MPI_File file = scratch_open();
    view_interleaved(file, "native");
    int *numbers = interleaved_numbers(BLOCK);
    for (int form = 0; form < 3; form++) {
        int found[BLOCK] = {0};
        for (int i = 0; i < BLOCK; i++)
            numbers[i]++;
        write_together(file, form, numbers);
        MPI_File_read_at(file, 0, found, BLOCK, MPI_INT, MPI_STATUS_IGNORE);
        CHECK(memcmp(found, numbers, sizeof found) == 0);
    }
    scratch_close(&file);
}

CASE(sync_barrier_sync_orders_separate_opens, 2)
{
    MPI_File creator = scratch_open();
    for (int round = 0; round < 2; round++) {
        MPI_File_set_size(creator, 0);
        MPI_File file = open_alone(rank > 0 && round == 0 ? MPI_MODE_RDONLY : MPI_MODE_RDWR);
        for (int count = 1; count <= 3; count++) {
            int found[3] = {0};
            MPI_File_read_at(file, 0, found, 3, MPI_INT, MPI_STATUS_IGNORE);
            sync_barrier_sync(file);
            if (rank == 0)
                MPI_File_write_at(file, 0, (int[]){count, count, count}, count, MPI_INT,
                                  MPI_STATUS_IGNORE);
            sync_barrier_sync(file);
            CHECK_EQUAL(size_of_file(file), count * sizeof(int));
            MPI_File_read_at(file, 0, found, 3, MPI_INT, MPI_STATUS_IGNORE);
            CHECK(found[0] == count && found[count - 1] == count);
        }
        MPI_File_close(&file);
    }
    scratch_close(&creator);
}

/* The standard asks for a sync too, but HDF5 and many programs do without. */
CASE(a_barrier_orders_a_write_and_a_read, 2)
{
    MPI_File file = scratch_open();
    for (int writer = 0; writer < 2 * size; writer++) {
        int found;
        if (rank == writer % size)
            MPI_File_write_at(file, 0, &writer, 1, MPI_INT, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
        MPI_File_read_at(file, 0, &found, 1, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQUAL(found, writer);
        MPI_Barrier(WORLD);
    }
    scratch_close(&file);
}

static void last_rank_writes(MPI_File file, MPI_Offset place, const char *text)
{
    MPI_Barrier(WORLD);
    if (rank == size - 1)
        MPI_File_write_at(file, place, text, (int)strlen(text), MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
}

CASE(every_rank_knows_where_the_file_ends, 2)
{
    MPI_File file = scratch_open();
    last_rank_writes(file, 0, "gone");
    MPI_File_set_size(file, 0);
    CHECK_EQUAL(size_of_file(file), 0);
    last_rank_writes(file, 2, "ab");
    MPI_File_preallocate(file, 6);
    CHECK_EQUAL(size_of_file(file), 6);

    last_rank_writes(file, 6, "c");
    MPI_File_seek_shared(file, 0, MPI_SEEK_END);
    MPI_File_write_ordered(file, "d", rank == 0, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File appender = open_file(scratch_path, MPI_MODE_WRONLY | MPI_MODE_APPEND);
    MPI_File_write_all(appender, "e", rank == size - 1, MPI_CHAR, MPI_STATUS_IGNORE);
    MPI_File_preallocate(appender, 10);
    MPI_File_close(&appender);
    scratch_expect("\0\0ab\0\0cde\0", 10);
    scratch_close(&file);
}

CASE(a_reader_that_opens_later_sees_what_has_been_synced, 2)
{
    MPI_File file = scratch_open();
    for (int i = 0; i < 3; i++) {
        const char *text = (const char *[]){"one", "two", "three"}[i];
        char found[8] = "";
        last_rank_writes(file, 0, text);
        sync_barrier_sync(file);
        MPI_File reader = open_file(scratch_path, MPI_MODE_RDONLY);
        MPI_File_read(reader, found, sizeof found, MPI_CHAR, MPI_STATUS_IGNORE);
        CHECK(strcmp(found, text) == 0);
        MPI_File_close(&reader);
    }
    scratch_close(&file);
}

static void expect_no_file(void)
{
    MPI_File file;
    CHECK_FAILS(MPI_File_open(MPI_COMM_SELF, scratch_path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
                MPI_ERR_NO_SUCH_FILE);
    MPI_Barrier(WORLD);
}

/* A client that has looked for a name may remember that there is none. */
CASE(a_file_that_was_missing_a_moment_ago_is_found, 2)
{
    scratch_make();
    expect_no_file();
    MPI_File file = open_file(scratch_path, CREATE | MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_close(&file);
    expect_no_file();

    if (rank == 0)
        CHECK_EQUAL(close(creat(scratch_path, 0600)), 0);
    file = open_file(scratch_path, MPI_MODE_RDONLY);
    MPI_File_close(&file);
    if (rank == size - 1)
        CHECK_EQUAL(MPI_File_delete(scratch_path, MPI_INFO_NULL), MPI_SUCCESS);
    scratch_remove();
}

/* As when NFS 3 has given the directory the same time before and after. */
CASE(a_new_file_is_found_though_its_directory_shows_no_change, 2)
{
    scratch_make();
    expect_no_file();
    spy.misses_changes = true;
    MPI_File file = open_file(scratch_path, CREATE);
    spy_reset();
    scratch_close(&file);
}

CASE(a_new_file_is_not_mistaken_for_the_one_that_had_its_name, 2)
{
    char backup[PATH_MAX];
    scratch_make();
    snprintf(backup, sizeof backup, "%s.old", scratch_path);
    MPI_File file = open_file(scratch_path, CREATE);
    MPI_File_close(&file);
    if (rank == 0)
        CHECK_EQUAL(rename(scratch_path, backup), 0);

    file = open_file(scratch_path, CREATE);
    last_rank_writes(file, 0, "new");
    MPI_File_close(&file);
    scratch_expect("new", 3);
    if (rank == 0)
        CHECK_EQUAL(unlink(backup), 0);
    scratch_remove();
}

/* For nodes that each keep their locks to themselves. */
BARE_CASE(atomic_mode_is_refused_without_shared_locks)
{
    case_start_mpi();
    MPI_File file = scratch_open();
    CHECK_FILE_FAILS(file, MPI_File_set_atomicity(file, true), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK(strstr(case_error_text, "nolock"));
    int flag;
    MPI_File_get_atomicity(file, &flag);
    CHECK(!flag);
    scratch_close(&file);
    MPI_Finalize();
}
