/* Progress, waiting and lost peers. tests/e2e/test_runtime_progress.py runs these. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/p2p/signals.h"
#include "tests/mpi/usage.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The receiver makes the file. Until then the sender makes no MPI call, not even MPI_Wait. */
BARE_CASE(a_small_send_arrives_while_its_sender_computes)
{
    case_start_mpi();
    int values[2] = {1, 2};
    if (rank == 0) {
        MPI_Request request;
        MPI_Send(&values[0], 1, MPI_INT, 1, 0, WORLD);
        MPI_Isend(&values[1], 1, MPI_INT, 1, 0, WORLD, &request);
        signal_await(case_argument);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&values[1], 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(&values[0], 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(values[0] == 2 && values[1] == 1);
        signal_give(case_argument);
    }
    MPI_Finalize();
}

enum {
    PENDING_SENDS = 2500,
    PENDING_SIZE = 8000, /* together, more than an inbox, a socket or the first credit holds */
};

static void start_pending_sends(const unsigned char *bytes, MPI_Comm comm, MPI_Request *requests)
{
    for (int i = 0; i < PENDING_SENDS; i++)
        MPI_Isend(bytes, PENDING_SIZE, MPI_BYTE, 1, i, comm, &requests[i]);
}

/* The receiver begins only once all are started, and the sender then makes no MPI call until all
 * have arrived. */
static void send_many_while_computing(MPI_Comm comm, int round)
{
    char started[4096];
    char received[4096];
    snprintf(started, sizeof started, "%s.started%d", case_argument, round);
    snprintf(received, sizeof received, "%s.received%d", case_argument, round);
    if (rank == 0) {
        MPI_Request *requests = case_allocate(PENDING_SENDS, sizeof *requests);
        start_pending_sends(bytes_make(PENDING_SIZE, round), comm, requests);
        signal_give(started);
        signal_await(received);
        MPI_Waitall(PENDING_SENDS, requests, MPI_STATUSES_IGNORE);
        return;
    }
    unsigned char *bytes = bytes_make(PENDING_SIZE, -1);
    signal_await(started);
    for (int i = 0; i < PENDING_SENDS; i++) {
        MPI_Status status;
        MPI_Recv(bytes, PENDING_SIZE, MPI_BYTE, 0, MPI_ANY_TAG, comm, &status);
        CHECK_EQUAL(status.MPI_TAG, i);
    }
    CHECK(bytes_match(bytes, PENDING_SIZE, round));
    signal_give(received);
}

BARE_CASE(many_small_sends_arrive_while_their_sender_computes)
{
    case_start_mpi();
    send_many_while_computing(WORLD, 0);
    /* Long enough for the library's thread to park. */
    usleep(200000);
    send_many_while_computing(WORLD, 1);
    MPIX_Stream stream;
    MPI_Comm comm;
    MPIX_Stream_create(MPI_INFO_NULL, &stream);
    MPIX_Stream_comm_create(WORLD, stream, &comm);
    send_many_while_computing(comm, 2);
    MPI_Finalize();
}

/* The synchronous sends fill the queues, and start no thread themselves. */
static void post_behind_sends(MPI_Group origin, MPI_Win win, const char *posted,
                              const char *started)
{
    MPI_Request *requests = case_allocate(PENDING_SENDS, sizeof *requests);
    for (int i = 0; i < PENDING_SENDS; i++)
        MPI_Issend(NULL, 0, MPI_INT, 1, 0, WORLD, &requests[i]);
    MPI_Win_post(origin, 0, win);
    signal_give(posted);
    signal_await(started);
    MPI_Win_wait(win);
    MPI_Waitall(PENDING_SENDS, requests, MPI_STATUSES_IGNORE);
}

BARE_CASE(a_post_arrives_while_its_target_computes)
{
    char ready[PATH_MAX];
    char started[PATH_MAX];
    snprintf(ready, sizeof ready, "%s.ready", case_argument);
    snprintf(started, sizeof started, "%s.started", case_argument);
    case_start_mpi();
    MPI_Win win;
    MPI_Group all;
    MPI_Group other;
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_get_group(win, &all);
    MPI_Group_excl(all, 1, &rank, &other);
    if (rank == 0) {
        signal_await(ready);
        post_behind_sends(other, win, case_argument, started);
    } else {
        signal_give(ready);
        signal_await(case_argument);
        MPI_Win_start(other, 0, win);
        signal_give(started);
        MPI_Win_complete(win);
        for (int i = 0; i < PENDING_SENDS; i++)
            MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Group_free(&other);
    MPI_Group_free(&all);
    MPI_Win_free(&win);
    MPI_Finalize();
}

BARE_CASE(a_deadlock_with_pending_sends)
{
    case_start_mpi();
    if (rank == 0)
        start_pending_sends(bytes_make(PENDING_SIZE, 0), WORLD,
                            case_allocate(PENDING_SENDS, sizeof(MPI_Request)));
    MPI_Recv(NULL, 0, MPI_INT, !rank, PENDING_SENDS, WORLD, MPI_STATUS_IGNORE);
}

BARE_CASE(a_long_wait_sleeps)
{
    case_start_mpi();
    MPI_Barrier(WORLD);
    if (rank == 0) {
        usleep(500000);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    } else {
        long before = voluntary_switches();
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(voluntary_switches() > before);
    }
    MPI_Finalize();
}

static int wait_for_rank_1(const char *how)
{
    unsigned char *bytes = bytes_make(LARGE, 0);
    if (strcmp(how, "recv") == 0)
        return MPI_Recv(bytes, 1, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    if (strcmp(how, "any") == 0)
        return MPI_Recv(bytes, 1, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    if (strcmp(how, "probe") == 0)
        return MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
    if (strcmp(how, "send") == 0)
        return MPI_Send(bytes, LARGE, MPI_BYTE, 1, 0, WORLD);
    if (strcmp(how, "barrier") == 0)
        return MPI_Barrier(WORLD);
    int code = MPI_SUCCESS;
    for (int flag = false; !flag && !code;)
        code = MPI_Iprobe(1, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    return code;
}

/* The launcher must leave the survivors alone. */
BARE_CASE(a_lost_peer_is_an_error)
{
    case_start_mpi();
    if (strcmp(case_argument, "barrier") == 0) {
        for (int i = 0; i < 20; i++)
            MPI_Barrier(WORLD);
        /* A death would also fail the last of those, at a rank that was still inside. */
        if (rank != 1)
            MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
        for (int i = 1; rank == 1 && i < size; i++)
            MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    }
    if (rank == 1)
        raise(SIGKILL);
    CHECK_FAILS(wait_for_rank_1(case_argument), MPI_ERR_PROC_ABORTED);
    printf("%s\n", case_error_text);
    case_let_errors_return();
    MPI_Finalize();
}

/* Closing the first session announces the end of MPI, and opening the second takes that back. */
BARE_CASE(a_peer_that_dies_in_its_second_session_is_lost)
{
    for (int round = 0; round < 2; round++) {
        MPI_Session session;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
        MPI_Comm comm = comm_of_set(session, "mpi://WORLD");
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
        MPI_Comm_rank(comm, &rank);
        MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 0, NULL, 0, MPI_INT, !rank, 0, comm,
                     MPI_STATUS_IGNORE);
        if (round == 1 && rank == 1)
            raise(SIGKILL);
        if (round == 1) {
            int code = MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);
            CHECK_EQUAL(class_of(code), MPI_ERR_PROC_ABORTED);
            puts("lost");
        }
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
}

/* Rank 0 sends and exits; its message must outlive it. */
BARE_CASE(a_buffered_send_survives_the_end_of_its_sender)
{
    case_start_mpi();
    unsigned char *bytes = bytes_make(LARGE, rank);
    if (rank == 0) {
        MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
        MPI_Bsend(bytes, LARGE, MPI_BYTE, 1, 0, WORLD);
    } else {
        usleep(100000);
        MPI_Recv(bytes, LARGE, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(bytes_match(bytes, LARGE, 0));
    }
    MPI_Finalize();
}

BARE_CASE(sends_that_nobody_receives_do_not_hold_up_the_end)
{
    case_start_mpi();
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(bytes_make(LARGE, 0), LARGE, MPI_BYTE, next_rank(), 0, WORLD);
    MPI_Probe(previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
}

/* The receiver's own sends have filled the queues by which it must answer. After its receive it
 * makes no MPI call until the sender has made the file. */
BARE_CASE(a_send_ends_while_its_receiver_computes)
{
    enum {
        QUEUE_SLOTS = 1024 + 256 /* of the inbox and a ring */
    };
    case_start_mpi();
    if (rank == 0) {
        MPI_Request request;
        MPI_Issend(NULL, 0, MPI_INT, 1, 0, WORLD, &request);
        usleep(200000);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        signal_give(case_argument);
        for (int i = 0; i < QUEUE_SLOTS; i++)
            MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        for (int i = 0; i < QUEUE_SLOTS; i++)
            MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        signal_await(case_argument);
    }
    MPI_Finalize();
}

BARE_CASE(a_freed_send_on_a_stream_goes_on_in_finalize)
{
    case_start_mpi();
    MPIX_Stream stream;
    MPI_Comm comm;
    MPIX_Stream_create(MPI_INFO_NULL, &stream);
    MPIX_Stream_comm_create(WORLD, stream, &comm);
    unsigned char *bytes = bytes_make(LARGE, rank);
    if (rank == 0) {
        MPI_Request request;
        MPI_Isend(bytes, LARGE, MPI_BYTE, 1, 0, comm, &request);
        MPI_Request_free(&request);
    } else {
        MPI_Recv(bytes, LARGE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK(bytes_match(bytes, LARGE, 0));
    }
    MPI_Finalize();
}

static void stall(int signal_number)
{
    (void)signal_number;
    poll(NULL, 0, 1500);
}

/* Rank 0 stalls inside, and holds up its node, while the other node leaves. */
BARE_CASE(ranks_that_leave_finalize_first_have_not_died)
{
    case_start_mpi();
    MPI_Barrier(WORLD);
    if (rank == 0) {
        signal(SIGALRM, stall);
        ualarm(150000, 0);
    }
    if (rank == size - 1)
        usleep(300000);
    CHECK_EQUAL(MPI_Finalize(), MPI_SUCCESS);
}

/* Says that it is ready, and goes on once the file exists. */
BARE_CASE(ranks_talk_after_a_pause)
{
    case_start_mpi();
    printf("%d\n", getpid());
    fflush(stdout);
    signal_await(case_argument);
    int sum;
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK_EQUAL(sum, size);
    MPI_Finalize();
}

BARE_CASE(a_message_of_more_than_4_gib)
{
    enum {
        BLOCK = 1 << 20,
        BLOCKS = 4100
    };
    case_start_mpi();
    /* Every block is read from, and written to, the same memory. */
    MPI_Datatype repeated;
    MPI_Type_create_hvector(BLOCKS, BLOCK, 0, MPI_BYTE, &repeated);
    MPI_Type_commit(&repeated);
    unsigned char *bytes = bytes_make(BLOCK, rank);
    if (rank == 0) {
        MPI_Send(bytes, 1, repeated, 1, 0, WORLD);
    } else {
        MPI_Status status;
        MPI_Recv(bytes, 1, repeated, 0, 0, WORLD, &status);
        CHECK_EQUAL(large_count_in(&status, MPI_BYTE), (MPI_Count)BLOCK * BLOCKS);
        CHECK_EQUAL(count_in(&status, MPI_BYTE), MPI_UNDEFINED);
        CHECK(bytes_match(bytes, BLOCK, 0));
    }
    MPI_Type_free(&repeated);
    MPI_Finalize();
}
