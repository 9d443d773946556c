/* Connections between nodes. tests/e2e/test_runtime_network.py sets up the networks for these, and
 * the argument of most is the path of a signal. */
#include "tests/mpi/p2p/signals.h"

#include <netinet/in.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

static void say(const char *word)
{
    puts(word);
    fflush(stdout);
}

static int socket_option(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static int count_connections(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP && !socket_option(fd, SO_ACCEPTCONN);
    return count;
}

/* A duplicate is closed only once both sides have seen it. */
static void await_one_connection_for_each_peer(void)
{
    for (int flag; count_connections() > size - 1; usleep(1000))
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK_EQUAL(count_connections(), size - 1);
    MPI_Barrier(WORLD);
}

BARE_CASE(first_messages_leave_while_their_receivers_compute)
{
    case_start_mpi();
    if (rank == 0) {
        for (int peer = 1; peer < size; peer++)
            MPI_Send(&peer, 1, MPI_INT, peer, 0, WORLD);
        signal_give(case_argument);
    } else {
        int value;
        signal_await(case_argument);
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, rank);
    }
    MPI_Finalize();
}

BARE_CASE(all_ranks_send_to_one_that_computes)
{
    case_start_mpi();
    if (rank == 0) {
        signal_await(case_argument);
        for (int peer = 1, value; peer < size; peer++) {
            MPI_Recv(&value, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK_EQUAL(value, peer);
        }
    } else {
        MPI_Send(&rank, 1, MPI_INT, 0, 0, WORLD);
        say("sent");
    }
    MPI_Finalize();
}

BARE_CASE(a_first_message_arrives_while_its_sender_computes)
{
    case_start_mpi();
    int value = rank == 0 ? 7 : 0;
    if (rank == 0) {
        MPI_Request request;
        MPI_Isend(&value, 1, MPI_INT, 1, 0, WORLD, &request);
        say("sent");
        signal_await(case_argument);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, 7);
        signal_give(case_argument);
    }
    MPI_Finalize();
}

BARE_CASE(a_rank_waits_long_for_its_first_message)
{
    case_start_mpi();
    if (rank == 0) {
        signal_await(case_argument);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
}

/* The sends do not fit into a socket, so the move to the other one falls inside a packet. */
BARE_CASE(two_ranks_stream_to_each_other)
{
    enum {
        MESSAGES = 200,
        LENGTH = 5003
    };
    case_start_mpi();
    static int out[MESSAGES * LENGTH];
    static int in[LENGTH];
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES * LENGTH; i++)
        out[i] = i;
    for (size_t i = 0; i < MESSAGES; i++)
        MPI_Isend(out + i * LENGTH, LENGTH, MPI_INT, 1 - rank, 0, WORLD, &requests[i]);
    say("sent");
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Recv(in, LENGTH, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
        for (int k = 0; k < LENGTH; k++)
            CHECK_EQUAL(in[k], i * LENGTH + k);
    }
    MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
    await_one_connection_for_each_peer();
    MPI_Finalize();
}

BARE_CASE(all_ranks_connect_at_once)
{
    case_start_mpi();
    MPI_Request *requests = calloc(size, sizeof *requests);
    for (int peer = 0; peer < size; peer++)
        MPI_Isend(&rank, 1, MPI_INT, peer, 0, WORLD, &requests[peer]);
    say("sent");
    for (int peer = 0, value; peer < size; peer++) {
        MPI_Recv(&value, 1, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, peer);
    }
    MPI_Waitall(size, requests, MPI_STATUSES_IGNORE);
    free(requests);
    await_one_connection_for_each_peer();
    MPI_Finalize();
}

/* The argument is the rank whose buffer is too short. Rank 0 sends. */
BARE_CASE(a_count_is_larger_than_its_buffer)
{
    enum {
        HALF = 1 << 20
    };
    case_start_mpi();
    char *buffer =
        mmap(NULL, 2 * (size_t)HALF, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == *case_argument - '0')
        CHECK(mprotect(buffer + HALF, HALF, PROT_NONE) == 0);
    if (rank == 0)
        MPI_Send(buffer, 2 * HALF, MPI_CHAR, 1, 0, WORLD);
    else
        MPI_Recv(buffer, 2 * HALF, MPI_CHAR, 0, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
