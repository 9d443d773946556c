/* How many system calls an access takes, and who makes them. */
#include "tests/mpi/io/scratch.h"
#include "tests/mpi/io/spy.h"

#include <sys/mman.h>

enum {
    COUNT = 16384,
    BLOCK = COUNT * sizeof(int),
};

CASE(a_collective_write_takes_one_call_for_each_block, 2)
{
    MPI_File file = scratch_open();
    set_number_hint(file, "cb_buffer_size", BLOCK);
    for (int count = 1; count <= size; count += size - 1) {
        set_number_hint(file, "cb_nodes", count);
        view_interleaved(file, "native");
        MPI_File_set_size(file, 0);
        spy_reset();
        MPI_File_write_all(file, interleaved_numbers(COUNT), COUNT, MPI_INT, MPI_STATUS_IGNORE);
        CHECK_EQUAL(spy_total_writes(), size);
        CHECK_EQUAL(spy.writes, count == size ? 1 : (rank == 0) * size);
        CHECK_EQUAL(spy.reads, 0);
        expect_numbers(COUNT * size);
    }
    scratch_close(&file);
}

CASE(each_node_has_one_aggregator, 2)
{
    MPI_Comm node = node_comm();
    int node_rank = rank_in(node);
    MPI_Comm_free(&node);
    MPI_File file = scratch_open();
    set_number_hint(file, "cb_buffer_size", BLOCK);
    view_interleaved(file, "external32");
    spy_reset();
    MPI_File_write_all(file, interleaved_numbers(COUNT), COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(spy.writes > 0, node_rank == 0);
    CHECK_EQUAL(spy_total_writes(), size);
    scratch_close(&file);
}

CASE(ranks_whose_ranges_lie_apart_write_for_themselves, 2)
{
    MPI_File file = scratch_open();
    MPI_Datatype filetype;
    MPI_Type_vector(3, 1, 2, MPI_INT, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 100L * rank, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    spy_reset();
    MPI_File_write_all(file, interleaved_numbers(3), 3, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(spy.writes, 3);
    scratch_close(&file);
}

CASE(a_hint_turns_merging_off, 2)
{
    MPI_File file = scratch_open();
    set_hint(file, "collective_buffering", "false");
    view_interleaved(file, "native");
    spy_reset();
    MPI_File_write_all(file, interleaved_numbers(10), 10, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(spy.writes, 10);
    expect_numbers(10 * size);
    scratch_close(&file);
}

CASE(rounds_skip_what_nobody_writes, 2)
{
    MPI_File file = scratch_open();
    MPI_Datatype filetype;
    MPI_Type_create_resized(MPI_INT, 0, (MPI_Aint)1 << 32, &filetype);
    MPI_Type_commit(&filetype);
    MPI_File_set_view(file, 4L * rank, MPI_INT, filetype, "native", MPI_INFO_NULL);
    MPI_Type_free(&filetype);
    set_number_hint(file, "cb_buffer_size", 1024);
    int *numbers = interleaved_numbers(4);
    int found[4];
    spy_reset();
    MPI_File_write_all(file, numbers, 4, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQUAL(spy_total_writes(), 4);
    MPI_File_read_at_all(file, 0, found, 4, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(found, numbers, sizeof found) == 0);
    scratch_close(&file);
}

/* Each rank starts only after the one before it has come back from starting. */
CASE(nonblocking_collectives_wait_for_no_other_rank, 2)
{
    enum {
        PARTS = 4,
        PART = COUNT / PARTS
    };
    MPI_File file = scratch_open();
    set_number_hint(file, "cb_buffer_size", BLOCK / PARTS);
    view_interleaved(file, "native");
    int *numbers = interleaved_numbers(COUNT);
    int beyond;
    MPI_Request requests[PARTS + 1];
    MPI_Status statuses[PARTS + 1];
    spy_reset();
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    for (size_t i = 0; i < PARTS; i++)
        MPI_File_iwrite_all(file, numbers + i * PART, PART, MPI_INT, &requests[i]);
    MPI_File_iread_all(file, &beyond, 1, MPI_INT, &requests[PARTS]);
    if (rank < size - 1)
        MPI_Ssend(NULL, 0, MPI_INT, rank + 1, 0, WORLD);
    MPI_Waitall(PARTS + 1, requests, statuses);
    CHECK_EQUAL(count_in(&statuses[0], MPI_INT), PART);
    CHECK_EQUAL(count_in(&statuses[PARTS], MPI_INT), 0);
    CHECK_EQUAL(spy_total_writes(), PARTS * size);
    expect_numbers(COUNT * size);
    scratch_close(&file);
}

CASE(small_runs_are_read_through_a_bounded_sieve, 2)
{
    MPI_File file = scratch_open();
    view_interleaved(file, "native");
    int *numbers = interleaved_numbers(COUNT);
    int *found = case_allocate(COUNT, sizeof *found);
    MPI_File_write_all(file, numbers, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    set_number_hint(file, "ind_rd_buffer_size", BLOCK);
    spy_reset();
    MPI_File_read_at(file, 0, found, COUNT, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(memcmp(found, numbers, BLOCK) == 0);
    CHECK_EQUAL(spy.reads, size);
    CHECK(spy.longest <= BLOCK);
    scratch_close(&file);
}

CASE(a_scattered_buffer_is_written_through_a_bounded_stage, 1)
{
    MPI_File file = scratch_open();
    MPI_Datatype every_other;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    set_number_hint(file, "ind_wr_buffer_size", BLOCK / 4);
    spy_reset();
    MPI_File_write(file, interleaved_numbers(2 * COUNT), 1, every_other, MPI_STATUS_IGNORE);
    CHECK_EQUAL(spy.writes, 4);
    CHECK_EQUAL(spy.longest, BLOCK / 4);
    MPI_Type_free(&every_other);
    scratch_close(&file);
}

CASE(a_write_may_be_longer_than_one_system_call_takes, 1)
{
    size_t length = (size_t)5 << 30;
    void *zeroes = mmap(NULL, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(zeroes != MAP_FAILED);
    MPI_File file = open_file("/dev/null", MPI_MODE_WRONLY);
    MPI_Status status;
    spy_reset();
    MPI_File_write_c(file, zeroes, (MPI_Count)length, MPI_BYTE, &status);
    CHECK_EQUAL(large_count_in(&status, MPI_BYTE), length);
    CHECK_EQUAL(spy.writes, 3);
    MPI_File_close(&file);
    munmap(zeroes, length);
}
