/* Partitioned sends and receives. */
#include "tests/mpi/p2p/bytes.h"

enum {
    INTS = 12 * 5000
};

static void await_partition(MPI_Request request, int partition)
{
    for (int arrived = false; !arrived;)
        MPI_Parrived(request, partition, &arrived);
}

static void exchange(int out_parts, int in_parts, int stride)
{
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    int *out = case_allocate(INTS, stride * sizeof *out);
    int *in = case_allocate(INTS, stride * sizeof *in);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Precv_init(in, in_parts, INTS / in_parts, spaced, previous_rank(), 3, WORLD, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Psend_init(out, out_parts, INTS / out_parts, spaced, next_rank(), 3, WORLD, MPI_INFO_NULL,
                   &requests[1]);
    MPI_Type_free(&spaced);
    for (int run = 1; run <= 3; run++) {
        MPI_Startall(2, requests);
        for (int i = 0; i < INTS * stride; i++)
            out[i] = i + run;
        for (int part = out_parts - 1; part >= 0; part--) {
            if (run == 2)
                MPI_Pready_list(1, &part, requests[1]);
            else
                MPI_Pready(part, requests[1]);
        }
        await_partition(requests[0], 0);
        CHECK_EQUAL(in[0], run);
        MPI_Waitall(2, requests, statuses);
        CHECK_EQUAL(statuses[0].MPI_SOURCE, previous_rank());
        CHECK_EQUAL(statuses[0].MPI_TAG, 3);
        CHECK_EQUAL(count_in(&statuses[0], MPI_INT), INTS);
        for (int i = 0; i < INTS * stride; i++)
            CHECK_EQUAL(in[i], i % stride ? 0 : i + run);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

CASE(the_two_sides_may_be_divided_differently, 1)
{
    for (int stride = 1; stride <= 2; stride++) {
        exchange(1, 1, stride);
        exchange(4, 3, stride);
        exchange(2, 12, stride);
        exchange(600, 1, stride);
    }
}

CASE(a_partition_arrives_before_the_others_are_ready, 1)
{
    int out[2] = {5, 6};
    int in[2] = {0};
    int arrived;
    MPI_Request requests[2];
    MPI_Psend_init(out, 2, 1, MPI_INT, next_rank(), 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 2, 1, MPI_INT, previous_rank(), 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(1, requests[0]);
    CHECK_FAILS(MPI_Pready(1, requests[0]), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Pready(2, requests[0]), MPI_ERR_ARG);
    CHECK_FAILS(MPI_Pready(0, requests[1]), MPI_ERR_REQUEST);
    await_partition(requests[1], 1);
    MPI_Parrived(requests[1], 0, &arrived);
    CHECK(!arrived && in[0] == 0 && in[1] == 6);
    MPI_Barrier(WORLD);
    MPI_Pready_range(0, 0, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(in[0], 5);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
