/* MPI_Cancel. tests/e2e/test_runtime_progress.py runs the bare cases. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/p2p/signals.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>

typedef int request_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

enum {
    TAG_LAST = 1000
};

static bool was_cancelled(MPI_Request *request)
{
    MPI_Status status;
    int cancelled;
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

static bool cancel(MPI_Request *request)
{
    MPI_Cancel(request);
    return was_cancelled(request);
}

CASE(what_is_unmatched_can_be_cancelled, 1)
{
    int value = 1;
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, previous_rank(), 0, WORLD, &request);
    CHECK(cancel(&request));
    MPI_Barrier(WORLD);
    MPI_Issend(&value, 1, MPI_INT, next_rank(), 0, WORLD, &request);
    CHECK(cancel(&request));
    MPI_Barrier(WORLD);

    int later = 2;
    MPI_Send(&later, 1, MPI_INT, next_rank(), 0, WORLD);
    MPI_Probe(previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Irecv(&value, 1, MPI_INT, previous_rank(), 0, WORLD, &request);
    CHECK(!cancel(&request));
    CHECK_EQUAL(value, later);
}

/* A wait lets the library send it in a way that cannot be cancelled, but only that time. */
CASE(a_persistent_send_can_be_cancelled_after_runs_that_were_waited_for, 1)
{
    int in;
    int out = 0;
    int flag;
    MPI_Request requests[2];
    MPI_Ssend_init(&out, 1, MPI_INT, next_rank(), 0, WORLD, &requests[0]);
    MPI_Recv_init(&in, 1, MPI_INT, previous_rank(), 0, WORLD, &requests[1]);
    for (int run = 0; run < 3; run++) {
        out = run;
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQUAL(in, run);
        out = -1;
        MPI_Start(&requests[0]);
        MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
        CHECK(!flag && cancel(&requests[0]));
        MPI_Barrier(WORLD);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* It has its data with it, of which the receiver may hold any part when the cancel comes. */
CASE(a_cancelled_synchronous_send_leaves_nothing_at_the_receiver, 1)
{
    unsigned char *out = bytes_make(LARGEST + 1, rank);
    unsigned char *in = case_allocate(LARGEST + 1, 1);
    for (int i = 0; i < message_size_count; i++) {
        int length = message_sizes[i];
        MPI_Request request;
        MPI_Status status;
        MPI_Issend(in, length, MPI_BYTE, next_rank(), 0, WORLD, &request);
        MPI_Barrier(WORLD);
        CHECK(cancel(&request));
        MPI_Barrier(WORLD);
        MPI_Issend(out, length + 1, MPI_BYTE, next_rank(), 0, WORLD, &request);
        in[length] = 0;
        CHECK_FAILS(MPI_Recv(in, length, MPI_BYTE, previous_rank(), 0, WORLD, &status),
                    MPI_ERR_TRUNCATE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(bytes_match(in, length, previous_rank()) && in[length] == 0);
    }
}

CASE(an_exchange_is_cancelled_unless_its_receive_has_matched, 1)
{
    unsigned char *out = bytes_make(LARGE, rank);
    int value = 0;
    int found;
    MPI_Request request;
    MPI_Isendrecv(out, LARGE, MPI_BYTE, next_rank(), 1, &value, 1, MPI_INT, previous_rank(), 2,
                  WORLD, &request);
    CHECK(cancel(&request));
    MPI_Barrier(WORLD);
    MPI_Iprobe(previous_rank(), 1, WORLD, &found, MPI_STATUS_IGNORE);
    CHECK(!found);
    MPI_Barrier(WORLD);

    unsigned char *in = case_allocate(LARGE, 1);
    MPI_Request receive;
    MPI_Send(&size, 1, MPI_INT, next_rank(), 2, WORLD);
    MPI_Probe(previous_rank(), 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Isendrecv(out, LARGE, MPI_BYTE, next_rank(), 1, &value, 1, MPI_INT, previous_rank(), 2,
                  WORLD, &request);
    MPI_Cancel(&request);
    MPI_Barrier(WORLD);
    MPI_Irecv(in, LARGE, MPI_BYTE, previous_rank(), 1, WORLD, &receive);
    CHECK(!cancel(&request));
    MPI_Wait(&receive, MPI_STATUS_IGNORE);
    CHECK(value == size && bytes_match(in, LARGE, previous_rank()));
}

static void *wait_for_cancel(void *request)
{
    CHECK(was_cancelled(request));
    return NULL;
}

static void *test_for_cancel(void *request)
{
    for (int flag = false; !flag; sched_yield())
        MPI_Test(request, &flag, MPI_STATUS_IGNORE);
    return NULL;
}

/* Both threads are given the same variable. */
THREADED_CASE(one_thread_cancels_what_another_waits_for, 1)
{
    for (int round = 0; round < 40; round++) {
        MPI_Request request;
        if (round % 2)
            MPI_Issend(NULL, 0, MPI_INT, next_rank(), 1, WORLD, &request);
        else
            MPI_Irecv(NULL, 0, MPI_INT, previous_rank(), 2, WORLD, &request);
        pthread_t waiter;
        CHECK(!pthread_create(&waiter, NULL, round % 4 < 2 ? wait_for_cancel : test_for_cancel,
                              &request));
        sched_yield();
        MPI_Cancel(&request);
        pthread_join(waiter, NULL);
        CHECK(request == MPI_REQUEST_NULL);
    }
}

enum {
    RACERS = 24,
    RACER_LENGTH = 530000, /* which is not sent before it is asked for */
};

static int length_of_racer(int number)
{
    return number % 3 ? number + 1 : RACER_LENGTH;
}

/* Each message has its number for a tag. A last one says which were cancelled. */
static void send_and_cancel_some(void)
{
    MPI_Request requests[RACERS];
    unsigned char *out[RACERS];
    char cancelled[RACERS] = {0};
    for (int i = 0; i < RACERS; i++) {
        out[i] = bytes_make(length_of_racer(i), i);
        request_send *send = random_below(3) ? MPI_Issend : MPI_Isend;
        send(out[i], length_of_racer(i), MPI_BYTE, 0, i, WORLD, &requests[i]);
    }
    for (int i = 0; i < RACERS; i++) {
        int flag;
        MPI_Request_get_status(requests[i], &flag, MPI_STATUS_IGNORE);
        if (random_below(2)) {
            cancelled[i] = (char)cancel(&requests[i]);
            memset(out[i], 0, length_of_racer(i));
        }
    }
    MPI_Waitall(RACERS, requests, MPI_STATUSES_IGNORE);
    MPI_Send(cancelled, RACERS, MPI_CHAR, 0, TAG_LAST, WORLD);
}

struct racer {
    MPI_Request request;
    unsigned char *in;
};

static void post(struct racer *racer)
{
    MPI_Irecv(racer->in, RACER_LENGTH, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
              &racer->request);
}

/* The receives must fill up in the order in which they were posted. */
static void receive_the_rest(struct racer *racers, int window)
{
    char(*received)[RACERS] = case_allocate(size, RACERS);
    int *next_tags = case_allocate(size, sizeof *next_tags);
    for (int i = 0; i < window; i++)
        post(&racers[i]);
    for (int turn = 0, senders = size - 1; senders > 0; turn++) {
        struct racer *racer = &racers[turn % window];
        MPI_Status status;
        MPI_Wait(&racer->request, &status);
        int source = status.MPI_SOURCE;
        int tag = status.MPI_TAG;
        CHECK(tag >= next_tags[source]);
        next_tags[source] = tag + 1;
        if (tag == TAG_LAST) {
            senders--;
            for (int i = 0; i < RACERS; i++)
                CHECK_EQUAL(received[source][i], !racer->in[i]);
        } else {
            CHECK_EQUAL(count_in(&status, MPI_BYTE), length_of_racer(tag));
            CHECK(bytes_match(racer->in, length_of_racer(tag), tag));
            received[source][tag] = true;
        }
        post(racer);
    }
    for (int i = 0; i < window; i++)
        CHECK(cancel(&racers[i].request));
}

CASE(a_cancel_that_races_with_receives_loses_and_reorders_nothing, 2)
{
    struct racer racers[RACERS];
    for (int i = 0; i < RACERS; i++)
        racers[i].in = case_allocate(RACER_LENGTH, 1);
    for (int window = 1; window <= RACERS; window += 4) {
        if (rank == 0)
            receive_the_rest(racers, window);
        else
            send_and_cancel_some();
        MPI_Barrier(WORLD);
    }
}

/* The receiver has matched it, but takes it only when the sender has used its buffer again. */
CASE(a_send_that_is_too_late_to_cancel_arrives_whole, 1)
{
    unsigned char *out = bytes_make(LARGE, rank);
    unsigned char *in = case_allocate(LARGE, 1);
    MPI_Request request;
    MPI_Message message;
    MPI_Issend(out, LARGE, MPI_BYTE, next_rank(), 0, WORLD, &request);
    MPI_Mprobe(previous_rank(), 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    CHECK(!cancel(&request));
    memset(out, 0, LARGE);
    MPI_Barrier(WORLD);
    MPI_Mrecv(in, LARGE, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    CHECK(bytes_match(in, LARGE, previous_rank()));
}

enum {
    MODES = 6,
    FIRST_PERSISTENT = 3,
    /* So many that the wire fills up. */
    PENDING = 400,
};

static int length_of_pending(int number)
{
    return message_sizes[number / MODES % message_size_count];
}

static void send_and_cancel_all(void)
{
    request_send *const sends[MODES] = {MPI_Issend,     MPI_Isend,     MPI_Ibsend,
                                        MPI_Ssend_init, MPI_Send_init, MPI_Bsend_init};
    MPI_Request requests[PENDING];
    char cancelled[PENDING];
    unsigned char *out = bytes_make(LARGEST, 0);
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int i = 0; i < PENDING; i++) {
        sends[i % MODES](out, length_of_pending(i), MPI_BYTE, 1, i, WORLD, &requests[i]);
        if (i % MODES >= FIRST_PERSISTENT)
            MPI_Start(&requests[i]);
    }
    for (int i = 0; i < PENDING; i++) {
        cancelled[i] = (char)cancel(&requests[i]);
        bool is_synchronous = i % FIRST_PERSISTENT == 0;
        CHECK(cancelled[i] || !is_synchronous);
        if (i % MODES >= FIRST_PERSISTENT)
            MPI_Request_free(&requests[i]);
    }
    memset(out, 0, LARGEST);
    signal_give(case_argument);
    MPI_Send(cancelled, PENDING, MPI_CHAR, 1, TAG_LAST, WORLD);
}

static void receive_what_was_not_cancelled(void)
{
    char cancelled[PENDING];
    unsigned char *in = case_allocate(LARGEST, 1);
    signal_await(case_argument);
    MPI_Recv(cancelled, PENDING, MPI_CHAR, 0, TAG_LAST, WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < PENDING; i++) {
        int found;
        MPI_Iprobe(0, i, WORLD, &found, MPI_STATUS_IGNORE);
        CHECK_EQUAL(found, !cancelled[i]);
        if (!found)
            continue;
        memset(in, 0, length_of_pending(i));
        MPI_Recv(in, LARGEST, MPI_BYTE, 0, i, WORLD, MPI_STATUS_IGNORE);
        CHECK(bytes_match(in, length_of_pending(i), 0));
    }
}

/* The receiver makes no MPI call until the sender has made the file. */
BARE_CASE(the_wait_after_a_cancel_is_local)
{
    case_start_mpi();
    if (rank == 0)
        send_and_cancel_all();
    else
        receive_what_was_not_cancelled();
    MPI_Finalize();
}

BARE_CASE(a_cancelled_send_holds_up_no_disconnect)
{
    case_start_mpi();
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Isend(bytes_make(LARGE, 0), LARGE, MPI_BYTE, next_rank(), 0, comm, &request);
    cancel(&request);
    CHECK_EQUAL(MPI_Comm_disconnect(&comm), MPI_SUCCESS);
    MPI_Finalize();
}

static void cancel_in_a_session(bool disconnects)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Request request;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "cancel", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Isend(bytes_make(LARGE, 0), LARGE, MPI_BYTE, next_rank(), 0, comm, &request);
    cancel(&request);
    MPI_Barrier(comm);
    if (disconnects)
        MPI_Comm_disconnect(&comm);
    CHECK_EQUAL(MPI_Session_finalize(&session), MPI_SUCCESS);
}

BARE_CASE(cancelled_sends_hold_up_no_end_of_a_session)
{
    cancel_in_a_session(false);
    cancel_in_a_session(true);
}

/* On three nodes. The message of rank 2 must wait until rank 1 has confirmed its own, or is gone.
 */
BARE_CASE(a_sender_that_dies_with_an_open_offer_holds_up_no_other)
{
    case_start_mpi();
    MPI_Request requests[2];
    int values[2] = {0};
    if (rank == 1) {
        MPI_Issend(&rank, 1, MPI_INT, 0, 0, WORLD, requests);
        MPI_Send(NULL, 0, MPI_INT, 0, TAG_LAST, WORLD);
        signal_await(case_argument);
        raise(SIGKILL);
    }
    if (rank == 2) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
        MPI_Send(NULL, 0, MPI_INT, 0, TAG_LAST, WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 1, TAG_LAST, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(&values[0], 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, &requests[0]);
        MPI_Irecv(&values[1], 1, MPI_INT, 2, 0, WORLD, &requests[1]);
        MPI_Sendrecv(NULL, 0, MPI_INT, 2, 0, NULL, 0, MPI_INT, 2, TAG_LAST, WORLD,
                     MPI_STATUS_IGNORE);
        signal_give(case_argument);
        CHECK_FAILS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        printf("received %d\n", values[1]);
    }
    case_let_errors_return();
    MPI_Finalize();
}
