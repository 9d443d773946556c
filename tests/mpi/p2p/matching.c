/* Which message a receive gets, and how requests end. */
#include "tests/mpi/p2p/bytes.h"

enum {
    MESSAGES = 600,
    TAGS = 3
};

CASE(messages_of_any_size_keep_their_order_for_each_tag, 1)
{
    int lengths[MESSAGES];
    int tags[MESSAGES];
    MPI_Request sends[MESSAGES];
    unsigned char *out = bytes_make(LARGE, rank);
    unsigned char *in = case_allocate(LARGE, 1);
    for (int i = 0; i < MESSAGES; i++) {
        lengths[i] = (int)random_below(1U << random_below(18));
        tags[i] = (int)random_below(TAGS);
        MPI_Isend(out, lengths[i], MPI_BYTE, next_rank(), tags[i], WORLD, &sends[i]);
    }
    int oldest = 0;
    while (oldest < MESSAGES) {
        /* Either the oldest of all, or the oldest with some later message's tag. */
        int tag = tags[oldest + random_below(MESSAGES - oldest)];
        int expected = oldest;
        while (tag >= 0 && tags[expected] != tag)
            expected++;
        MPI_Status status;
        MPI_Recv(in, LARGE, MPI_BYTE, random_below(2) ? MPI_ANY_SOURCE : previous_rank(),
                 tag < 0 ? MPI_ANY_TAG : tag, WORLD, &status);
        CHECK_EQUAL(count_in(&status, MPI_BYTE), lengths[expected]);
        CHECK(bytes_match(in, lengths[expected], previous_rank()));
        tags[expected] = -1;
        while (oldest < MESSAGES && tags[oldest] < 0)
            oldest++;
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
}

CASE(receives_match_in_the_order_of_posting_with_or_without_wildcards, 1)
{
    int in[MESSAGES];
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES; i++)
        MPI_Irecv(&in[i], 1, MPI_INT, random_below(2) ? MPI_ANY_SOURCE : previous_rank(),
                  random_below(2) ? MPI_ANY_TAG : 4, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < MESSAGES; i++)
        MPI_Send(&i, 1, MPI_INT, next_rank(), 4, WORLD);
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; i++)
        CHECK_EQUAL(in[i], i);
}

/* With so many, some share their queues in the library. */
CASE(receives_on_many_communicators_keep_apart_and_in_order, 1)
{
    enum {
        COMMS = 1500,
        EACH = 4
    };
    MPI_Comm *comms = case_allocate(COMMS, sizeof *comms);
    MPI_Request *requests = case_allocate((size_t)COMMS * EACH, sizeof *requests);
    int *in = case_allocate((size_t)COMMS * EACH, sizeof *in);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < COMMS * EACH; i++)
        MPI_Irecv(&in[i], 1, MPI_INT, random_below(2) ? MPI_ANY_SOURCE : previous_rank(), 0,
                  comms[i / EACH], &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = COMMS - 1; i >= 0; i--)
        for (int value = i * EACH; value < (i + 1) * EACH; value++)
            MPI_Send(&value, 1, MPI_INT, next_rank(), 0, comms[i]);
    MPI_Waitall(COMMS * EACH, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COMMS * EACH; i++)
        CHECK_EQUAL(in[i], i);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

CASE(a_matched_message_is_no_longer_seen, 1)
{
    unsigned char *out = bytes_make(LARGEST, rank);
    for (int i = 0; i < message_size_count; i++) {
        MPI_Request requests[2];
        MPI_Message message;
        MPI_Status status;
        int flag = false;
        MPI_Isend(out, message_sizes[i], MPI_BYTE, next_rank(), i, WORLD, &requests[0]);
        while (!flag)
            MPI_Improbe(previous_rank(), i, WORLD, &flag, &message, &status);
        MPI_Iprobe(MPI_ANY_SOURCE, i, WORLD, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        int length = count_in(&status, MPI_BYTE);
        CHECK_EQUAL(length, message_sizes[i]);
        unsigned char *in = case_allocate(length, 1);
        MPI_Imrecv(in, length, MPI_BYTE, &message, &requests[1]);
        CHECK(message == MPI_MESSAGE_NULL);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(bytes_match(in, length, previous_rank()));
    }
}

CASE(any_and_some_report_each_request_once, 1)
{
    enum {
        COUNT = 6
    };
    int in[COUNT];
    int indices[COUNT];
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    int index;
    int flag;
    int count;
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(&in[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
    MPI_Testany(COUNT, requests, &index, &flag, statuses);
    CHECK(!flag && index == MPI_UNDEFINED);

    MPI_Ssend(&rank, 1, MPI_INT, 0, 4, MPI_COMM_SELF);
    MPI_Request_get_status_any(COUNT, requests, &index, &flag, statuses);
    CHECK(flag && index == 4 && requests[4] != MPI_REQUEST_NULL);
    MPI_Request_get_status_some(COUNT, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 4 && statuses[0].MPI_TAG == 4);
    MPI_Request_get_status_all(COUNT, requests, &flag, statuses);
    CHECK(!flag);
    MPI_Testall(COUNT, requests, &flag, statuses);
    CHECK(!flag && requests[4] != MPI_REQUEST_NULL);
    MPI_Waitany(COUNT, requests, &index, statuses);
    CHECK(index == 4 && statuses[0].MPI_TAG == 4 && requests[4] == MPI_REQUEST_NULL);

    for (int i = 0; i < COUNT; i++)
        if (i != 4)
            MPI_Ssend(&rank, 1, MPI_INT, 0, i, MPI_COMM_SELF);
    MPI_Waitsome(COUNT, requests, &count, indices, statuses);
    CHECK_EQUAL(count, COUNT - 1);
    for (int i = 0; i < count; i++)
        CHECK_EQUAL(statuses[i].MPI_TAG, indices[i]);
    MPI_Testsome(COUNT, requests, &count, indices, statuses);
    CHECK_EQUAL(count, MPI_UNDEFINED);
}

CASE(a_receive_ends_among_requests_that_are_always_complete, 1)
{
    for (int waits = 0; waits < 2; waits++) {
        int in = -1;
        MPI_Request send;
        MPI_Request requests[2] = {MPI_REQUEST_NULL};
        MPI_Irecv(&in, 1, MPI_INT, previous_rank(), 0, WORLD, &requests[1]);
        MPI_Isend(&rank, 1, MPI_INT, next_rank(), 0, WORLD, &send);
        while (requests[1] != MPI_REQUEST_NULL) {
            int count;
            int indices[2];
            MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
            (waits ? MPI_Waitsome : MPI_Testsome)(2, requests, &count, indices,
                                                  MPI_STATUSES_IGNORE);
        }
        CHECK_EQUAL(in, previous_rank());
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    }
}

CASE(one_failure_among_many_is_in_its_status, 1)
{
    int in[3];
    int out[2] = {1, 2};
    MPI_Request requests[3];
    MPI_Status statuses[3];
    for (int i = 0; i < 3; i++) {
        statuses[i].MPI_ERROR = -1;
        MPI_Irecv(&in[i], 1, MPI_INT, rank, i, WORLD, &requests[i]);
        MPI_Send(out, i == 1 ? 2 : 1, MPI_INT, rank, i, WORLD);
    }
    MPI_Request stale = requests[0];
    CHECK_FAILS(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
    for (int i = 0; i < 3; i++)
        CHECK_EQUAL(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    CHECK_FAILS(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
}

CASE(a_freed_send_still_arrives_though_its_communicator_is_freed, 1)
{
    MPI_Comm comm;
    MPI_Request requests[2];
    unsigned char *in = case_allocate(LARGE, 1);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Isend(bytes_make(LARGE, rank), LARGE, MPI_BYTE, next_rank(), 0, comm, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Irecv(in, LARGE, MPI_BYTE, previous_rank(), 0, comm, &requests[1]);
    MPI_Comm_free(&comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(bytes_match(in, LARGE, previous_rank()));
    MPI_Barrier(WORLD);
}

CASE(a_status_gives_back_what_is_set, 1)
{
    MPI_Status status = {0};
    MPI_Status_set_source(&status, 3);
    MPI_Status_set_tag(&status, 4);
    MPI_Status_set_error(&status, MPI_ERR_IO);
    MPI_Status_set_elements(&status, MPI_INT, 5);
    MPI_Status_set_cancelled(&status, true);
    CHECK(status.MPI_SOURCE == 3 && status.MPI_TAG == 4 && status.MPI_ERROR == MPI_ERR_IO);
    int source, tag, error, cancelled;
    MPI_Status_get_source(&status, &source);
    MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(source == 3 && tag == 4 && error == MPI_ERR_IO && cancelled);
    CHECK_EQUAL(count_in(&status, MPI_INT), 5);
}

static int query(void *state, MPI_Status *status)
{
    *(int *)state += 1;
    return MPI_Status_set_elements(status, MPI_INT, 5);
}

static int release(void *state)
{
    *(int *)state += 10;
    return MPI_SUCCESS;
}

static int note_cancel(void *state, int complete)
{
    *(int *)state += complete ? 1000 : 100;
    return MPI_SUCCESS;
}

CASE(a_generalized_request_calls_back, 1)
{
    int calls = 0;
    int flag;
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(query, release, note_cancel, &calls, &request);
    MPI_Test(&request, &flag, &status);
    MPI_Cancel(&request);
    CHECK(!flag && calls == 100);
    MPI_Grequest_complete(request);
    MPI_Wait(&request, &status);
    CHECK_EQUAL(calls, 111);
    CHECK_EQUAL(count_in(&status, MPI_INT), 5);
}

/* So many bytes are stored past the cache, in whole lines, whatever the buffers' alignment. */
CASE(a_burst_of_large_messages_fills_its_buffers_and_no_more, 2)
{
    enum {
        BURST = 16,
        STRIDE = LARGEST + 2
    };
    unsigned char *out = bytes_make(LARGEST, 0);
    unsigned char *in = case_allocate(BURST + 1, STRIDE);
    MPI_Request receives[BURST];
    for (int i = 0; rank == 1 && i < BURST; i++)
        MPI_Irecv(in + (size_t)i * STRIDE + 1, LARGEST, MPI_BYTE, 0, 0, WORLD, &receives[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; rank == 0 && i < BURST; i++)
        MPI_Send(out, LARGEST - i, MPI_BYTE, 1, 0, WORLD);
    for (int i = 0; rank == 1 && i < BURST; i++) {
        const unsigned char *message = in + (size_t)i * STRIDE + 1;
        MPI_Wait(&receives[i], MPI_STATUS_IGNORE);
        CHECK(bytes_match(message, LARGEST - i, 0));
        CHECK(message[-1] == 0 && message[LARGEST - i] == 0);
    }
}
