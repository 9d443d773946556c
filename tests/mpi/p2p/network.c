/* Connections between nodes. tests/e2e/test_runtime_network.py sets up the networks for these, and
 * the argument of most is the path of a signal. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/p2p/signals.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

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

static bool is_connection(int fd)
{
    return socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP && !socket_option(fd, SO_ACCEPTCONN);
}

static int count_connections(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += is_connection(fd);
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

/* For two ranks. Returns the socket. */
static int connect_pair(void)
{
    case_start_mpi();
    MPI_Barrier(WORLD);
    await_one_connection_for_each_peer();
    int fd = 0;
    while (!is_connection(fd))
        fd++;
    return fd;
}

BARE_CASE(a_connection_names_its_congestion_control)
{
    static char bytes[1 << 20];
    int fd = connect_pair();
    for (int round = 0; round < 8; round++)
        MPI_Sendrecv_replace(bytes, sizeof bytes, MPI_BYTE, 1 - rank, 0, 1 - rank, 0, WORLD,
                             MPI_STATUS_IGNORE);
    char name[32] = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, &(socklen_t){sizeof name - 1});
    say(name);
    MPI_Finalize();
}

enum {
    BURST = 100
};

static int burst_values[BURST];

/* With no REQUESTS, the sends block. */
static void send_burst(int count, MPI_Request *requests)
{
    for (int i = 0; i < count; i++) {
        burst_values[i] = i;
        if (requests)
            MPI_Isend(&burst_values[i], 1, MPI_INT, 1, 0, WORLD, &requests[i]);
        else
            MPI_Send(&burst_values[i], 1, MPI_INT, 1, 0, WORLD);
    }
}

static void receive_burst(int count)
{
    for (int i = 0, value; i < count; i++) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_EQUAL(value, i);
    }
}

static struct tcp_info info_of(int fd)
{
    struct tcp_info info = {0};
    CHECK(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0);
    return info;
}

/* Counts the segments, which are no more than the writes. A burst is cut wherever the sender loses
 * its CPU, so the best round counts. */
static void check_burst_shares_writes(int fd, MPI_Request *requests)
{
    unsigned fewest = BURST;
    for (int round = 0; round < 20; round++) {
        unsigned before = info_of(fd).tcpi_data_segs_out;
        if (rank == 0)
            send_burst(BURST, requests);
        else
            receive_burst(BURST);
        if (rank == 0 && requests)
            MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
        MPI_Barrier(WORLD);
        fewest = MIN(fewest, info_of(fd).tcpi_data_segs_out - before);
    }
    CHECK(fewest <= BURST / 8);
}

BARE_CASE(bursts_share_writes_and_lone_messages_do_not_wait)
{
    MPI_Request requests[BURST];
    int fd = connect_pair();
    check_burst_shares_writes(fd, requests);
    check_burst_shares_writes(fd, NULL);
    if (rank == 0) {
        int is_complete;
        unsigned before = info_of(fd).tcpi_data_segs_out;
        send_burst(1, requests);
        CHECK(info_of(fd).tcpi_data_segs_out > before);
        MPI_Test(&requests[0], &is_complete, MPI_STATUS_IGNORE);
        CHECK(is_complete);
    } else {
        receive_burst(1);
    }
    MPI_Finalize();
}

static void check_bursts_need_no_further_call(void)
{
    MPI_Request requests[BURST];
    for (int round = 0; round < 20; round++) {
        bool blocks = round % 2;
        if (rank == 0) {
            send_burst(BURST, blocks ? NULL : requests);
            signal_await(case_argument);
            CHECK(unlink(case_argument) == 0);
            MPI_Waitall(blocks ? 0 : BURST, requests, MPI_STATUSES_IGNORE);
        } else {
            receive_burst(BURST);
            signal_give(case_argument);
        }
        MPI_Barrier(WORLD);
    }
}

BARE_CASE(bursts_arrive_while_their_sender_computes)
{
    connect_pair();
    check_bursts_need_no_further_call();
    MPI_Finalize();
}

/* The thread that would send them needs a descriptor. */
BARE_CASE(bursts_arrive_although_no_thread_can_start)
{
    struct rlimit files;
    connect_pair();
    getrlimit(RLIMIT_NOFILE, &files);
    if (rank == 0)
        CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, files.rlim_max}) == 0);
    check_bursts_need_no_further_call();
    setrlimit(RLIMIT_NOFILE, &files);
    MPI_Finalize();
}

BARE_CASE(the_child_of_a_fork_does_not_repeat_a_burst)
{
    connect_pair();
    for (int round = 0; round < 5; round++) {
        if (rank == 0) {
            send_burst(BURST, NULL);
            pid_t child = fork();
            if (child == 0)
                exit(0);
            CHECK(waitpid(child, NULL, 0) == child);
        } else {
            receive_burst(BURST);
        }
        MPI_Barrier(WORLD);
    }
    MPI_Finalize();
}

static uint64_t bytes_written_to(int fd)
{
    struct tcp_info info = info_of(fd);
    return info.tcpi_bytes_sent - info.tcpi_bytes_retrans + info.tcpi_notsent_bytes;
}

struct expected_bytes {
    int fd;
    uint64_t count;
};

static ssize_t say_if_written(void *cookie, const char *text, size_t length)
{
    const struct expected_bytes *expected = cookie;
    return bytes_written_to(expected->fd) == expected->count ? write(STDOUT_FILENO, text, length)
                                                             : 0;
}

/* The receiver dies with the job, so the sender looks, when the abort flushes its streams. */
BARE_CASE(a_burst_leaves_before_its_sender_aborts)
{
    int fd = connect_pair();
    if (rank == 1) {
        receive_burst(BURST);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        pause();
    }
    uint64_t before = bytes_written_to(fd);
    send_burst(BURST, NULL);
    MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    uint64_t burst_size = bytes_written_to(fd) - before;
    struct expected_bytes expected = {fd, before + 2 * burst_size};
    fputs("written\n",
          fopencookie(&expected, "w", (cookie_io_functions_t){.write = say_if_written}));
    send_burst(BURST, NULL);
    MPI_Abort(WORLD, 3);
}

BARE_CASE(a_burst_arrives_although_its_sender_exits)
{
    connect_pair();
    if (rank == 0) {
        send_burst(BURST, NULL);
        exit(3);
    }
    receive_burst(BURST);
    say("received");
    exit(3);
}

struct burst_message {
    int length;
    bool is_strided;
    unsigned char *bytes;
};

static void send_in_any_mode(const struct burst_message *message, MPI_Datatype every_other,
                             int mode, MPI_Request *request)
{
    MPI_Datatype type = message->is_strided ? every_other : MPI_BYTE;
    int dest = (rank + 1) % size;
    *request = MPI_REQUEST_NULL;
    if (mode == 0)
        MPI_Issend(message->bytes, message->length, type, dest, 0, WORLD, request);
    else if (mode < 8)
        MPI_Isend(message->bytes, message->length, type, dest, 0, WORLD, request);
    else
        MPI_Send(message->bytes, message->length, type, dest, 0, WORLD);
}

static struct burst_message make_burst_message(int seed)
{
    int limit = random_below(12) ? 3000 : 600000;
    struct burst_message message = {(int)random_below(limit), random_below(3) == 0, NULL};
    unsigned char *bytes = bytes_make(message.length, seed);
    message.bytes = message.is_strided ? case_allocate(message.length, 2) : bytes;
    for (size_t i = 0; message.is_strided && i < (size_t)message.length; i++)
        message.bytes[2 * i] = bytes[i];
    return message;
}

CASE(a_burst_of_mixed_sends_keeps_its_order, 2)
{
    MPI_Datatype every_other;
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &every_other);
    MPI_Type_commit(&every_other);
    struct burst_message messages[BURST];
    unsigned char *received[BURST];
    MPI_Request requests[2][BURST];
    for (int i = 0; i < BURST; i++) {
        messages[i] = make_burst_message(i);
        received[i] = case_allocate(messages[i].length, 1);
        MPI_Irecv(received[i], messages[i].length, MPI_BYTE, (rank + size - 1) % size, 0, WORLD,
                  &requests[0][i]);
    }
    MPI_Barrier(WORLD);
    for (int i = 0; i < BURST; i++)
        send_in_any_mode(&messages[i], every_other, (int)random_below(16), &requests[1][i]);
    MPI_Waitall(BURST, requests[1], MPI_STATUSES_IGNORE);
    MPI_Waitall(BURST, requests[0], MPI_STATUSES_IGNORE);
    for (int i = 0; i < BURST; i++)
        CHECK(bytes_match(received[i], messages[i].length, i));
    MPI_Type_free(&every_other);
}
