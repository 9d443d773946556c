/* Partitioned sends and receives. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/p2p/signals.h"

#include <pthread.h>
#include <stdatomic.h>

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

enum {
    SMALL_PARTITIONS = 20000
};

/* In stretches that rise, fall or jump. */
static void make_all_ready(MPI_Request request, int *out, int run)
{
    enum {
        STRETCH = 50
    };
    for (int first = 0; first < SMALL_PARTITIONS; first += STRETCH) {
        int step = (int[]){1, 1, STRETCH - 1, 7}[random_below(4)];
        for (int i = 0; i < STRETCH; i++) {
            int partition = first + i * step % STRETCH;
            out[partition] = partition + run;
            MPI_Pready(partition, request);
        }
    }
}

/* The sender may be several runs ahead. */
CASE(small_partitions_arrive_whatever_their_order, 2)
{
    int *values = case_allocate(SMALL_PARTITIONS, sizeof *values);
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(values, SMALL_PARTITIONS, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else if (rank == 1)
        MPI_Precv_init(values, SMALL_PARTITIONS, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    else
        return;
    for (int run = 1; run <= 3; run++) {
        MPI_Start(&request);
        if (rank == 0)
            make_all_ready(request, values, run);
        for (int i = 0; rank == 1 && i < SMALL_PARTITIONS; i++) {
            await_partition(request, i);
            CHECK_EQUAL(values[i], i + run);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

CASE(partitions_beyond_the_receive_buffer_are_an_error, 1)
{
    int out[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    int in[8] = {0};
    MPI_Request requests[2];
    MPI_Psend_init(out, 8, 1, MPI_INT, next_rank(), 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in, 3, 1, MPI_INT, previous_rank(), 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_list(8, (int[]){6, 7, 0, 1, 2, 3, 4, 5}, requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    CHECK_FAILS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    for (int i = 0; i < 8; i++)
        CHECK_EQUAL(in[i], i < 3 ? out[i] : 0);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

enum {
    PRODUCERS = 3
};

struct producer {
    pthread_t thread;
    MPI_Request request;
    int *out;
    atomic_int *next;
};

static void *produce(void *argument)
{
    struct producer *self = argument;
    for (int partition; (partition = atomic_fetch_add(self->next, 1)) < SMALL_PARTITIONS;) {
        self->out[partition] = partition + 1;
        MPI_Pready(partition, self->request);
    }
    return NULL;
}

THREADED_CASE(threads_make_partitions_ready_while_another_waits, 1)
{
    int *out = case_allocate(SMALL_PARTITIONS, sizeof *out);
    int *in = case_allocate(SMALL_PARTITIONS, sizeof *in);
    MPI_Request requests[2];
    MPI_Psend_init(out, SMALL_PARTITIONS, 1, MPI_INT, next_rank(), 0, WORLD, MPI_INFO_NULL,
                   &requests[0]);
    MPI_Precv_init(in, 1, SMALL_PARTITIONS, MPI_INT, previous_rank(), 0, WORLD, MPI_INFO_NULL,
                   &requests[1]);
    MPI_Startall(2, requests);
    atomic_int next = 0;
    struct producer producers[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++) {
        producers[i] = (struct producer){.request = requests[0], .out = out, .next = &next};
        CHECK(!pthread_create(&producers[i].thread, NULL, produce, &producers[i]));
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < PRODUCERS; i++)
        pthread_join(producers[i].thread, NULL);
    for (int i = 0; i < SMALL_PARTITIONS; i++)
        CHECK_EQUAL(in[i], i + 1);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

BARE_CASE(small_partitions_arrive_while_their_sender_computes)
{
    case_start_mpi();
    int values[4] = {0};
    MPI_Request request;
    if (rank == 0)
        MPI_Psend_init(values, 4, 1, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(values, 4, 1, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 0) {
        values[1] = 5;
        MPI_Pready_range(0, 1, request);
        signal_await(case_argument);
        MPI_Pready_range(2, 3, request);
    } else {
        await_partition(request, 1);
        CHECK_EQUAL(values[1], 5);
        signal_give(case_argument);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    MPI_Finalize();
}
