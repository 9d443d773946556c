/* Collectives that follow each other closely, or overlap. */
#include "tests/mpi/coll/trial.h"

#include <unistd.h>

static int sum_of_ranks(void)
{
    return size * (size - 1) / 2;
}

static void meet(MPI_Comm comm, enum form form)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (form == BLOCKING)
        MPI_Barrier(comm);
    else if (form == NONBLOCKING)
        MPI_Ibarrier(comm, &request);
    else
        MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    if (form == PERSISTENT)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT)
        MPI_Request_free(&request);
}

/* The others say when they have left, which must not happen while one rank lingers. */
static void check_barriers(MPI_Comm comm, bool is_inter)
{
    int border = (size + 2) / 3;
    for (int turn = 0; turn < 9; turn++) {
        int late = (int)random_below(size);
        if (rank == late) {
            usleep(2000);
            for (int other = 0, has_left; other < size; other++) {
                MPI_Iprobe(other, turn, WORLD, &has_left, MPI_STATUS_IGNORE);
                CHECK(!has_left || (is_inter && (other < border) == (late < border)));
            }
        }
        meet(comm, turn % FORM_COUNT);
        if (rank != late)
            MPI_Send(NULL, 0, MPI_INT, late, turn, WORLD);
        for (int i = 1; i < size && rank == late; i++)
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, turn, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&comm);
    MPI_Barrier(WORLD);
}

CASE(a_barrier_waits_for_the_last_rank, 2)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    check_barriers(comm, false);
    int side;
    check_barriers(make_intercommunicator(&side), true);
}

static int *vector_of(int count, int first)
{
    int *vector = case_allocate(count, sizeof *vector);
    for (int i = 0; i < count; i++)
        vector[i] = first + i;
    return vector;
}

static void expect_vector(const int *vector, int count, int first, int step)
{
    for (int i = 0; i < count; i++)
        CHECK(vector[i] == first + i * step);
}

/* The sizes lie on both sides of the threshold between the two trees of a reduction. */
static int count_for(int turn)
{
    return turn % 23 == 22 ? 30000 : (int[]){1, 512, 513, 40, 3000}[turn % 5];
}

CASE(the_root_changes_at_every_call, 1)
{
    for (int turn = 0; turn < 70; turn++) {
        int count = count_for(turn);
        int root = turn % size;
        int *sums = vector_of(count, 0);
        MPI_Reduce(vector_of(count, turn + rank), sums, count, MPI_INT, MPI_SUM, root, WORLD);
        if (rank == root)
            expect_vector(sums, count, turn * size + sum_of_ranks(), size);
        root = (int)random_below(size);
        int *copies = vector_of(count, turn + rank);
        MPI_Bcast(copies, count, MPI_INT, root, WORLD);
        expect_vector(copies, count, turn + root, 1);
    }
}

CASE(a_root_may_run_far_ahead, 2)
{
    if (rank == size - 1)
        usleep(15000);
    for (int turn = 0; turn < 100; turn++) {
        int count = turn < 50 ? 1 : 100;
        int *copies = vector_of(count, turn + rank);
        MPI_Bcast(copies, count, MPI_INT, 0, WORLD);
        expect_vector(copies, count, turn, 1);
    }
}

/* The communicator is new, so its shared memory is set up in the middle. */
CASE(nonblocking_collectives_overlap, 1)
{
    enum {
        TURNS = 48
    };
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Request requests[TURNS];
    int *results[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        int count = count_for(turn);
        int *own = vector_of(count, turn + rank);
        results[turn] = turn % 3 ? vector_of(count, 0) : own;
        if (turn % 3 == 0)
            MPI_Ibcast(own, count, MPI_INT, turn / 3 % size, comm, &requests[turn]);
        else if (turn % 3 == 1)
            MPI_Ireduce(own, results[turn], count, MPI_INT, MPI_SUM, turn / 3 % size, comm,
                        &requests[turn]);
        else
            MPI_Iallreduce(own, results[turn], count, MPI_INT, MPI_SUM, comm, &requests[turn]);
        if (turn == TURNS / 2)
            MPI_Barrier(comm);
    }
    for (int i = 0; i < TURNS; i++) {
        int turn = rank % 2 ? i : TURNS - 1 - i;
        MPI_Wait(&requests[turn], MPI_STATUS_IGNORE);
        if (turn % 3 == 0)
            expect_vector(results[turn], count_for(turn), turn + turn / 3 % size, 1);
        else if (turn % 3 == 2 || rank == turn / 3 % size)
            expect_vector(results[turn], count_for(turn), turn * size + sum_of_ranks(), size);
    }
    MPI_Comm_free(&comm);
}

/* Each rank makes its calls only after the one before it has returned from all of them. */
CASE(a_nonblocking_call_never_waits, 2)
{
    enum {
        TURNS = 12
    };
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (rank < size - 1)
        MPI_Recv(NULL, 0, MPI_INT, rank + 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Request requests[TURNS];
    int sums[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        sums[turn] = turn;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[turn], 1, MPI_INT, MPI_SUM, comm, &requests[turn]);
    }
    if (rank > 0)
        MPI_Send(NULL, 0, MPI_INT, rank - 1, 0, WORLD);
    MPI_Waitall(TURNS, requests, (MPI_Status[TURNS]){0});
    expect_vector(sums, TURNS, 0, size);
    MPI_Comm_free(&comm);
}

CASE(persistent_collectives_start_in_any_order, 1)
{
    enum {
        COUNT = 5
    };
    MPI_Request requests[COUNT];
    int sums[COUNT];
    for (int i = 0; i < COUNT; i++)
        MPI_Allreduce_init(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &requests[i]);
    for (int run = 0; run < 12; run++) {
        for (int turn = 0; turn < COUNT; turn++) {
            int i = (turn + rank * run) % COUNT;
            sums[i] = run + i;
            MPI_Start(&requests[i]);
            if (turn == rank % COUNT)
                MPI_Barrier(WORLD);
        }
        MPI_Waitall(COUNT, requests, (MPI_Status[COUNT]){0});
        expect_vector(sums, COUNT, run * size, size);
    }
    for (int i = 0; i < COUNT; i++)
        MPI_Request_free(&requests[i]);
}

/* A pair's block is empty by its count at one end, and by its type at the other. */
CASE(empty_blocks_leave_no_message_behind, 1)
{
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    int *offsets = case_allocate(size, sizeof(int));
    int *ones = case_allocate(size, sizeof(int));
    int *counts = case_allocate(size, sizeof(int));
    MPI_Datatype *types = case_allocate(size, sizeof *types);
    MPI_Datatype *ints = case_allocate(size, sizeof *ints);
    for (int turn = 0; turn < 6; turn++) {
        for (int peer = 0; peer < size; peer++) {
            offsets[peer] = peer * (int)sizeof(int);
            ones[peer] = 1;
            counts[peer] = (rank + peer + turn) % 2;
            types[peer] = counts[peer] ? MPI_INT : empty;
            ints[peer] = MPI_INT;
        }
        int *out = vector_of(size, 100 * turn + rank);
        int *in = case_allocate(size, sizeof(int));
        if (turn < 3)
            MPI_Alltoallw(out, ones, offsets, types, in, counts, offsets, ints, WORLD);
        else
            MPI_Alltoallw(out, counts, offsets, ints, in, ones, offsets, types, WORLD);
        for (int peer = 0; peer < size; peer++)
            CHECK_EQUAL(in[peer], counts[peer] ? 100 * turn + peer + rank : 0);
    }
    MPI_Type_free(&empty);
}

/* Each pair has a block in every other turn, so a stray message would meet a receive at once. */
CASE(zero_counts_of_an_alltoallv_leave_no_message_behind, 1)
{
    int *places = vector_of(size, 0);
    int *counts = case_allocate(size, sizeof *counts);
    for (int turn = 0; turn < 9; turn++) {
        for (int peer = 0; peer < size; peer++)
            counts[peer] = (rank + peer + turn) % 2;
        int *out = vector_of(size, 100 * turn + rank);
        int *in = case_allocate(size, sizeof *in);
        struct trial trial = {
            .comm = WORLD, .form = turn % FORM_COUNT, .runs = 1, .request = MPI_REQUEST_NULL};
        while (trial_next_run(&trial))
            TRIAL_CALL(&trial, Alltoallv, Ialltoallv, out, counts, places, MPI_INT, in, counts,
                       places, MPI_INT);
        for (int peer = 0; peer < size; peer++)
            CHECK_EQUAL(in[peer], counts[peer] ? 100 * turn + peer + rank : 0);
    }
}

CASE(a_blocking_collective_may_pass_a_nonblocking_one, 1)
{
    for (int i = 0; i < 12; i++) {
        int sum;
        MPI_Request request;
        if (rank % 2)
            MPI_Barrier(WORLD);
        MPI_Iallreduce(&i, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
        if (rank % 2 == 0)
            MPI_Barrier(WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(sum, i * size);
    }
}
