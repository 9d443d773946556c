/* Messages that come long before their receives, or that get none.
 * tests/e2e/test_runtime_progress.py runs the bare cases. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/usage.h"

/* 160 MB are sent while the receiver, inside MPI, waits for the message that follows them. */
static void check_flood_is_held_back(int length)
{
    enum {
        ALLOWED_KIB = 48000
    };
    const int count = 160000000 / length;
    case_start_mpi();
    unsigned char *bytes = bytes_make(length, rank);
    /* A provider may take much memory for its first connection. */
    MPI_Barrier(WORLD);
    long before = peak_kib();
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Request *requests = case_allocate(count, sizeof *requests);
        for (int i = 0; i < count; i++)
            MPI_Isend(bytes, length, MPI_BYTE, 1, i, WORLD, &requests[i]);
        MPI_Send(NULL, 0, MPI_BYTE, 1, count, WORLD);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else {
        MPI_Probe(0, count, WORLD, MPI_STATUS_IGNORE);
        CHECK(peak_kib() - before < ALLOWED_KIB);
        for (int i = 0; i <= count; i++) {
            MPI_Status status;
            MPI_Recv(bytes, length, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &status);
            CHECK_EQUAL(status.MPI_TAG, i);
        }
        CHECK(bytes_match(bytes, length, 0));
    }
    MPI_Finalize();
}

BARE_CASE(a_flood_is_held_back)
{
    check_flood_is_held_back(8000);
}

/* The first of these are eager, but they get no loan. So it needs no limit. */
BARE_CASE(a_flood_of_longer_messages_is_held_back)
{
    check_flood_is_held_back(200000);
}

/* Each round has more than a sender's first credit. The standard would let these sends block. */
BARE_CASE(a_flood_of_small_sends_needs_no_receive)
{
    enum {
        COUNT = 20000,
        LENGTH = 1000
    };
    case_start_mpi();
    int *numbers = case_allocate(LENGTH, 1);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; rank > 0 && i < COUNT; i++) {
            numbers[0] = i;
            MPI_Send(numbers, LENGTH, MPI_BYTE, 0, 0, WORLD);
        }
        MPI_Barrier(WORLD);
        for (int i = 0; rank == 0 && i < COUNT * (size - 1); i++) {
            MPI_Recv(numbers, LENGTH, MPI_BYTE, 1 + i / COUNT, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK_EQUAL(numbers[0], i % COUNT);
        }
    }
    MPI_Finalize();
}

/* Sends of all sizes wait behind the one that runs out of credit, in both directions at once. */
BARE_CASE(a_flood_keeps_its_order)
{
    enum {
        COUNT = 1200,
        LENGTH = 100000
    };
    case_start_mpi();
    unsigned char *out = bytes_make(LARGE, rank);
    unsigned char *in = case_allocate(LARGE, 1);
    MPI_Request requests[COUNT];
    const int lengths[] = {LENGTH, 1, 2 * LENGTH, 0};
    for (int i = 0; i < COUNT; i++)
        MPI_Isend(out, lengths[i % 4], MPI_BYTE, next_rank(), i, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < COUNT; i++) {
        MPI_Status status;
        MPI_Recv(in, LARGE, MPI_BYTE, previous_rank(), MPI_ANY_TAG, WORLD, &status);
        CHECK_EQUAL(status.MPI_TAG, i);
        CHECK(bytes_match(in, lengths[i % 4], previous_rank()));
    }
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    MPI_Finalize();
}

static void leave_unreceived(MPI_Comm comm, const unsigned char *bytes, int length)
{
    if (rank == 0)
        MPI_Send(bytes, length, MPI_BYTE, 1, 0, comm);
}

/* Run with a small limit, which each part would exceed if the messages were kept. */
BARE_CASE(messages_on_freed_communicators_are_discarded)
{
    enum {
        COUNT = 10000,
        FEW = 50,
        LENGTH = 4000
    };
    case_start_mpi();
    unsigned char *bytes = bytes_make(LARGE, 0);
    MPI_Comm comm;
    /* The receiver is far ahead, so these come after the free. */
    for (int i = 0; i < COUNT; i++) {
        MPI_Comm_dup(WORLD, &comm);
        leave_unreceived(comm, bytes, i % 1000 ? LENGTH : LARGE);
        MPI_Comm_free(&comm);
    }
    /* These come before it, and a request may keep the communicator for longer. */
    for (int i = 0; i < FEW; i++) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Comm_split(WORLD, 0, 0, &comm);
        leave_unreceived(comm, bytes, LENGTH);
        MPI_Barrier(comm);
        if (i > FEW / 2)
            MPI_Ibarrier(comm, &request);
        MPI_Comm_free(&comm);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    /* The credit runs out just before a send that has to be buffered, in some of these rounds. */
    for (int round = 0; round < COUNT / 4; round++) {
        for (int i = 0; i < round % FEW; i++) {
            MPI_Comm_dup(WORLD, &comm);
            leave_unreceived(comm, bytes, LENGTH);
            MPI_Comm_free(&comm);
        }
        MPI_Barrier(WORLD);
        MPI_Comm_dup(WORLD, &comm);
        leave_unreceived(comm, bytes, LENGTH);
        MPI_Barrier(WORLD);
        MPI_Comm_free(&comm);
    }
    leave_unreceived(WORLD, bytes, LENGTH);
    MPI_Barrier(WORLD);
    if (rank == 1)
        CHECK_EQUAL(MPI_Recv(bytes, LENGTH, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Finalize();
}

CASE(a_persistent_receive_outlives_its_communicator, 1)
{
    MPI_Comm comm;
    MPI_Request request;
    int value = -1;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Recv_init(&value, 1, MPI_INT, previous_rank(), 0, comm, &request);
    MPI_Send(&rank, 1, MPI_INT, next_rank(), 0, comm);
    MPI_Probe(previous_rank(), 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK_EQUAL(value, previous_rank());
}

CASE(a_synchronous_send_to_a_freed_communicator_does_not_end, 2)
{
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 0)
        MPI_Issend(NULL, 0, MPI_INT, 1, 0, comm, &request);
    MPI_Comm_free(&comm);
    MPI_Barrier(WORLD);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        int flag;
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}
