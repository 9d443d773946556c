/* What libfabric's providers make hard: sends that stay put until they are polled, RDMA, and
 * libraries that install signal handlers. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/p2p/signals.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    BURST = 40000,
    RDMA_SIZE = 3 << 20,
};

static void send_burst(MPI_Comm comm)
{
    for (int i = 0; i < BURST; i++)
        MPI_Send(&i, 1, MPI_INT, 1, 0, comm);
}

static void receive_burst(MPI_Comm comm)
{
    for (int i = 0, value; i < BURST; i++) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
    }
}

/* The sender makes no MPI call until all has arrived. */
static void pass_burst(MPI_Comm comm, const char *stage, bool spins)
{
    char received[4096];
    snprintf(received, sizeof received, "%s.%s", case_argument, stage);
    if (rank == 1) {
        receive_burst(comm);
        signal_give(received);
        return;
    }
    send_burst(comm);
    while (spins && access(received, F_OK) != 0)
        continue;
    signal_await(received);
}

BARE_CASE(a_long_burst_arrives_whatever_its_sender_does_next)
{
    case_start_mpi();
    pass_burst(WORLD, "computes", true);
    pass_burst(WORLD, "sleeps", false);

    MPIX_Stream stream;
    MPI_Comm comm;
    MPIX_Stream_create(MPI_INFO_NULL, &stream);
    MPIX_Stream_comm_create(WORLD, stream, &comm);
    if (rank == 0)
        send_burst(comm);
    else
        receive_burst(comm);
    MPI_Comm_free(&comm);
    MPIX_Stream_free(&stream);
    if (rank == 0)
        signal_await(case_argument);
    else
        signal_give(case_argument);

    if (rank == 0)
        send_burst(WORLD);
    else
        receive_burst(WORLD);
    MPI_Finalize();
}

static MPI_Comm join_world(MPI_Session session, const char *tag)
{
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    return comm;
}

/* Unlike MPI_Finalize, the end of a session has no barrier. */
BARE_CASE(a_long_burst_survives_the_exit_of_its_sender)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Comm comm = join_world(session, "burst");
    if (rank == 0) {
        send_burst(comm);
    } else {
        usleep(200000);
        receive_burst(comm);
    }
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

/* Nobody polls their VCIs afterwards. */
static void use_a_stream_and_a_window(MPI_Comm comm)
{
    MPIX_Stream stream;
    MPI_Comm on_stream;
    MPIX_Stream_create(MPI_INFO_NULL, &stream);
    MPIX_Stream_comm_create(comm, stream, &on_stream);
    int value = 7;
    MPI_Bcast(&value, 1, MPI_INT, 0, on_stream);
    MPI_Comm_free(&on_stream);
    MPIX_Stream_free(&stream);

    MPI_Win win;
    MPI_Win_create(&value, sizeof value, 1, MPI_INFO_NULL, comm, &win);
    MPI_Win_lock(MPI_LOCK_SHARED, !rank, 0, win);
    MPI_Win_unlock(!rank, win);
    MPI_Win_free(&win);
}

/* Rank 1 always has a session open, and waits for rank 0 while that ends its last. */
BARE_CASE(the_end_of_a_session_needs_no_poll_of_what_is_freed)
{
    MPI_Session first;
    MPI_Session second = MPI_SESSION_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &first);
    MPI_Comm comm = join_world(first, "first");
    use_a_stream_and_a_window(comm);
    MPI_Comm_disconnect(&comm);
    if (rank == 1)
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    else
        usleep(300000);
    MPI_Session_finalize(&first);
    if (rank == 0)
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &second);
    comm = join_world(second, "second");
    MPI_Barrier(comm);
    MPI_Comm_disconnect(&comm);
    MPI_Session_finalize(&second);
}

BARE_CASE(a_deadlock_after_a_stream_and_a_window)
{
    case_start_mpi();
    use_a_stream_and_a_window(WORLD);
    MPI_Recv(NULL, 0, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
}

/* Only a rank that sends can find that nothing gets through, and this one leaves the end of the job
 * to its peer. */
BARE_CASE(a_sender_that_ignores_errors)
{
    case_start_mpi();
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Ssend(NULL, 0, MPI_INT, 1, 0, WORLD);
    pause();
}

static void on_signal(int number)
{
    (void)number;
}

BARE_CASE(signal_handlers_survive_init)
{
    static struct sigaction before[NSIG];
    signal(SIGINT, on_signal);
    signal(SIGSEGV, on_signal);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);
    case_start_mpi();
    MPI_Barrier(WORLD);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction after = {0};
        sigaction(number, NULL, &after);
        CHECK(after.sa_handler == before[number].sa_handler);
    }
    MPI_Finalize();
}

/* The first flush shows the origin that it has the lock. */
static void put_and_get(MPI_Win win, int length)
{
    unsigned char *back = bytes_make(length, -1);
    MPI_Win_lock_all(0, win);
    MPI_Get(back, 1, MPI_BYTE, 1, 0, 1, MPI_BYTE, win);
    MPI_Win_flush(1, win);
    MPI_Put(bytes_make(length, length), length, MPI_BYTE, 1, 3, length, MPI_BYTE, win);
    MPI_Win_flush(1, win);
    MPI_Get(back, length, MPI_BYTE, 1, 3, length, MPI_BYTE, win);
    MPI_Win_unlock_all(win);
    CHECK(bytes_match(back, length, length));
}

/* Rank 0 writes RDMA_SIZE bytes twice and reads them once, and does each once with 8 bytes. */
BARE_CASE(a_large_message_and_puts_and_gets)
{
    case_start_mpi();
    unsigned char *bytes = bytes_make(RDMA_SIZE + 3, rank);
    if (rank == 0)
        MPI_Send(bytes, RDMA_SIZE, MPI_BYTE, 1, 0, WORLD);
    else
        MPI_Recv(bytes, RDMA_SIZE, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(bytes_match(bytes, RDMA_SIZE, 0));
    MPI_Win win;
    MPI_Win_create(bytes, RDMA_SIZE + 3, 1, MPI_INFO_NULL, WORLD, &win);
    if (rank == 0) {
        put_and_get(win, 8);
        put_and_get(win, RDMA_SIZE);
    }
    MPI_Win_free(&win);
    CHECK(rank == 0 || bytes_match(bytes + 3, RDMA_SIZE, RDMA_SIZE));
    MPI_Finalize();
}

/* An unlock must not overtake a put. Each holder of the lock fills the window with one value. */
CASE(large_puts_end_before_their_unlock, 3)
{
    enum {
        LENGTH = 300000
    };
    unsigned char *base;
    MPI_Win win;
    MPI_Win_allocate(LENGTH, 1, MPI_INFO_NULL, WORLD, &base, &win);
    memset(base, 0, LENGTH);
    MPI_Barrier(WORLD);
    unsigned char *bytes = case_allocate(LENGTH, 1);
    for (int round = 0; round < 10; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Get(bytes, LENGTH, MPI_BYTE, 0, 0, LENGTH, MPI_BYTE, win);
        MPI_Win_flush(0, win);
        CHECK(memcmp(bytes, bytes + 1, LENGTH - 1) == 0);
        memset(bytes, bytes[0] + 1, LENGTH);
        MPI_Put(bytes, LENGTH, MPI_BYTE, 0, 0, LENGTH, MPI_BYTE, win);
        MPI_Win_unlock(0, win);
    }
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win);
    CHECK(rank != 0 || base[LENGTH - 1] == (unsigned char)(10 * size));
    MPI_Win_unlock(rank, win);
    MPI_Win_free(&win);
}

/* The argument is the rank that dies, as soon as the receiver knows of the message. */
BARE_CASE(a_peer_dies_in_a_large_message)
{
    case_start_mpi();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    bool dies = rank == (case_argument[0] == '1');
    unsigned char *bytes = bytes_make((size_t)16 * RDMA_SIZE, 0);
    MPI_Request request;
    if (rank == 0) {
        MPI_Isend(bytes, 16 * RDMA_SIZE, MPI_BYTE, 1, 0, WORLD, &request);
        MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Probe(0, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
        usleep(100000);
        MPI_Irecv(bytes, 16 * RDMA_SIZE, MPI_BYTE, 0, 0, WORLD, &request);
    }
    if (dies)
        raise(SIGKILL);
    CHECK_FAILS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_PROC_ABORTED);
    printf("lost\n");
}
