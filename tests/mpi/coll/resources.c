/* What collectives take from the machine, and counts beyond an int. */
#include "tests/mpi/coll/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* The bytes of the node's shared memory that this process has mapped. */
static size_t mapped_size(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    size_t total = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);) {
        char *end;
        size_t first = strtoul(line, &end, 16);
        if (strstr(line, "memfd:volley"))
            total += strtoul(end + 1, NULL, 16) - first;
    }
    fclose(maps);
    return total;
}

static void count_ranks(MPI_Comm comm)
{
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, size);
}

/* On two ranks. Prints which collective was the first with more memory, or 0. */
BARE_CASE(shared_memory_comes_late)
{
    case_start_mpi();
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 0, NULL, 0, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    size_t before = mapped_size();
    int first = 0;
    for (int turn = 1; turn <= 20; turn++) {
        count_ranks(comm);
        if (!first && mapped_size() > before)
            first = turn;
    }
    MPI_Comm_free(&comm);
    if (rank == 0)
        printf("%d\n", first);
    MPI_Finalize();
}

/* Enough for shared memory, and a different number each time. Nothing of an earlier communicator
 * may show in the results. */
static void keep_busy(MPI_Comm comm, int turn)
{
    enum {
        COUNT = 100
    };
    int members;
    MPI_Comm_size(comm, &members);
    for (int call = 0; call < 4 + turn; call++) {
        int values[COUNT];
        for (int i = 0; i < COUNT; i++)
            values[i] = turn + call + i;
        MPI_Allreduce(MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, comm);
        MPI_Bcast(values + 1, COUNT - 1, MPI_INT, call % members, comm);
        for (int i = 1; i < COUNT; i++)
            CHECK_EQUAL(values[i], members * (turn + call + i));
    }
}

BARE_CASE(shared_memory_passes_to_the_next_communicator_or_goes)
{
    enum {
        COMMS = 20,
        LONG_USE = 150,
    };
    case_start_mpi();
    MPI_Comm comms[COMMS];
    size_t with_one = 0;
    for (int turn = 0; turn < COMMS; turn++) {
        MPI_Comm_split(WORLD, 0, (rank + turn) % size, &comms[0]);
        keep_busy(comms[0], turn);
        /* By the middle, messages and the splitting itself have taken all that they need. */
        with_one = turn == COMMS / 2 ? mapped_size() : with_one;
        CHECK(turn <= COMMS / 2 || mapped_size() == with_one);
        MPI_Comm_free(&comms[0]);
    }
    for (int turn = 0; turn < COMMS; turn++) {
        MPI_Comm_dup(WORLD, &comms[turn]);
        keep_busy(comms[turn], 0);
    }
    size_t after_brief_use = mapped_size();
    for (int turn = 0; turn < COMMS; turn++)
        keep_busy(comms[turn], LONG_USE);
    size_t each = (mapped_size() - with_one) / (COMMS - 1);
    CHECK(each > 0);
    CHECK(after_brief_use <= with_one + 4 * each);
    for (int turn = 0; turn < COMMS; turn++)
        MPI_Comm_free(&comms[turn]);
    CHECK(mapped_size() <= with_one + 4 * each);

    /* Some members of these have had the memory before, and others have not. */
    for (int turn = 0; turn < COMMS; turn++) {
        MPI_Comm_split(WORLD, rank == turn % size, turn % 3 ? rank : -rank, &comms[0]);
        keep_busy(comms[0], turn);
        MPI_Comm_free(&comms[0]);
    }
    MPI_Finalize();
}

/* The later ones get no shared memory, which their nonblocking calls cannot know in advance. */
BARE_CASE(thousands_of_busy_communicators)
{
    enum {
        COMMS = 2000,
        TURNS = 8
    };
    case_start_mpi();
    MPI_Comm *comms = case_allocate(COMMS, sizeof *comms);
    size_t halfway = 0;
    for (int i = 0; i < COMMS; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        MPI_Request requests[TURNS];
        int sums[TURNS];
        for (int turn = 0; turn < TURNS; turn++) {
            sums[turn] = turn;
            MPI_Iallreduce(MPI_IN_PLACE, &sums[turn], 1, MPI_INT, MPI_SUM, comms[i],
                           &requests[turn]);
        }
        count_ranks(comms[i]);
        MPI_Waitall(TURNS, requests, (MPI_Status[TURNS]){0});
        for (int turn = 0; turn < TURNS; turn++)
            CHECK_EQUAL(sums[turn], turn * size);
        halfway = i == COMMS * 3 / 4 ? mapped_size() : halfway;
    }
    CHECK_EQUAL(mapped_size(), halfway);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
    MPI_Finalize();
}

static void expect_bytes(const unsigned char *data, int count, int first)
{
    for (int i = 0; i < count; i++)
        CHECK(data[i] == (first + i) % 251);
}

/* They are stored past the cache, in whole lines, and these are not aligned. */
BARE_CASE(blocks_that_are_larger_than_a_cache)
{
    enum {
        COUNT = 13000003
    };
    case_start_mpi();
    unsigned char *memory = case_allocate((size_t)size * COUNT + 2, 1);
    unsigned char *all = memory + 1;
    for (int i = 0; i < COUNT; i++)
        all[rank * COUNT + i] = (rank + i) % 251;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, COUNT, MPI_BYTE, WORLD);
    for (int from = 0; from < size; from++)
        expect_bytes(all + (size_t)from * COUNT, COUNT, from);
    MPI_Bcast(all + (size_t)rank * COUNT, COUNT, MPI_BYTE, 0, WORLD);
    expect_bytes(all + (size_t)rank * COUNT, COUNT, 0);
    CHECK(memory[0] == 0 && all[(size_t)size * COUNT] == 0);
    MPI_Finalize();
}

/* Only the root of the reduction has to write all of its buffer. */
BARE_CASE(counts_and_displacements_beyond_an_int)
{
    const MPI_Count count = (1LL << 31) + 9;
    case_start_mpi();
    unsigned char *data = mmap(NULL, count, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(data != MAP_FAILED);
    MPI_Count *ones = case_allocate(size, sizeof *ones);
    MPI_Aint *places = case_allocate(size, sizeof *places);
    for (int peer = 0; peer < size; peer++) {
        ones[peer] = 1;
        places[peer] = count - 1 - peer;
    }
    unsigned char own = rank + 1;
    MPI_Allgatherv_c(&own, 1, MPI_BYTE, data, ones, places, MPI_BYTE, WORLD);
    MPI_Reduce_c(rank ? data : MPI_IN_PLACE, data, count, MPI_UNSIGNED_CHAR, MPI_SUM, 0, WORLD);
    for (int peer = 0; peer < size && rank == 0; peer++)
        CHECK_EQUAL(data[count - 1 - peer], (peer + 1) * size);
    munmap(data, count);
    MPI_Finalize();
}
