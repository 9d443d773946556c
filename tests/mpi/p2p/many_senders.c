/* All the senders of a node share a receiver's memory, and must not disturb each other there. */
#include "tests/mpi/p2p/bytes.h"
#include "tests/mpi/p2p/signals.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    MESSAGES = 1500,
    LONGEST = 40000,
};

/* Mostly short, and otherwise on any side of the limits that choose a queue. */
static int length_of_message(int sender, int number)
{
    static const int lengths[] = {0, 8, 32, 33, 8, 700, 4, 2048, 16, 2049, 1, 24, 4100};
    int turn = number + sender;
    return turn % 97 ? lengths[turn % COUNT_OF(lengths)] : LONGEST;
}

/* Each message is another part of the same bytes. */
static void receive_in_order(const unsigned char *bytes)
{
    unsigned char *got = case_allocate(LONGEST, 1);
    int *next = case_allocate(size, sizeof *next);
    for (int i = 0; i < (size - 1) * MESSAGES; i++) {
        MPI_Status status;
        int length;
        MPI_Recv(got, LONGEST, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &length);
        int number = next[status.MPI_SOURCE]++;
        CHECK_EQUAL(status.MPI_TAG, number);
        CHECK_EQUAL(length, length_of_message(status.MPI_SOURCE, number));
        CHECK(memcmp(got, bytes + number + status.MPI_SOURCE, length) == 0);
    }
}

/* The receiver changes, so that rings pass from one sender to another. */
CASE(the_messages_of_many_senders_keep_their_order, 2)
{
    const unsigned char *bytes = bytes_make(LONGEST + MESSAGES + size, 0);
    for (int round = 0; round < 4; round++) {
        int receiver = round % 3 != 0;
        if (rank == receiver)
            receive_in_order(bytes);
        for (int number = 0; rank != receiver && number < MESSAGES; number++)
            MPI_Send(bytes + number + rank, length_of_message(rank, number), MPI_BYTE, receiver,
                     number, WORLD);
        MPI_Barrier(WORLD);
    }
}

/* A rank sends in the memory in which it has received, so that memory passes round the node. Rank 0
 * also gets more than it sends, and has to give some back. */
CASE(memory_that_is_passed_on_holds_one_message_at_a_time, 2)
{
    enum {
        ROUNDS = 60,
        BURST = 20,
        LENGTH = 70001,
    };
    static const int lengths[] = {33, 64, 65, 1000, 8200, LENGTH};
    const unsigned char *bytes = bytes_make(LENGTH + ROUNDS + BURST + size, 0);
    unsigned char *got = case_allocate(LENGTH, 1);
    for (int round = 0; round < ROUNDS; round++) {
        int length = lengths[round % COUNT_OF(lengths)];
        int distance = 1 + round / 7 % (size - 1);
        int source = (rank + size - distance) % size;
        MPI_Request requests[BURST];
        for (int i = 0; i < BURST; i++)
            MPI_Isend(bytes + round + i + rank, length, MPI_BYTE, (rank + distance) % size, 0,
                      WORLD, &requests[i]);
        for (int i = 0; i < BURST; i++) {
            MPI_Recv(got, LENGTH, MPI_BYTE, source, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK(memcmp(got, bytes + round + i + source, length) == 0);
            if (rank > 0)
                MPI_Send(got, length, MPI_BYTE, 0, 1, WORLD);
        }
        for (int i = 0; rank == 0 && i < BURST * (size - 1); i++) {
            int sender = 1 + i / BURST;
            int origin = (sender + size - distance) % size;
            MPI_Recv(got, LENGTH, MPI_BYTE, sender, 1, WORLD, MPI_STATUS_IGNORE);
            CHECK(memcmp(got, bytes + round + i % BURST + origin, length) == 0);
        }
        MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
    }
}

BARE_CASE(receivers_outside_mpi_hold_up_no_other)
{
    enum {
        SENDS = 200,
        LENGTH = 64 << 10,
    };
    case_start_mpi();
    unsigned char *bytes = bytes_make(LENGTH, rank);
    if (rank == 0) {
        MPI_Request *requests = case_allocate((size_t)size * SENDS, sizeof *requests);
        int count = 0;
        for (int receiver = size - 1; receiver > 0; receiver--)
            for (int i = 0; i < SENDS; i++)
                MPI_Isend(bytes, LENGTH, MPI_BYTE, receiver, 0, WORLD, &requests[count++]);
        MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    } else {
        if (rank > 1)
            signal_await(case_argument);
        for (int i = 0; i < SENDS; i++)
            MPI_Recv(bytes, LENGTH, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(bytes_match(bytes, LENGTH, 0));
        signal_give(case_argument);
    }
    MPI_Finalize();
}

static int fault_signal_fd;

static void die(int signal_number)
{
    if (signal_number == SIGSEGV && write(fault_signal_fd, "", 1) == 1)
        raise(SIGKILL);
}

/* The send has reserved its room by the time that it touches the buffer. */
static void die_in_send(void)
{
    enum {
        LENGTH = 8192
    };
    int word = 5;
    MPI_Send(&word, 1, MPI_INT, 0, 0, WORLD);
    void *unreadable = mmap(NULL, LENGTH, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fault_signal_fd = creat(case_argument, 0600);
    signal(SIGSEGV, die);
    MPI_Send(unreadable, LENGTH, MPI_BYTE, 0, 0, WORLD);
}

BARE_CASE(a_sender_that_dies_while_it_writes_holds_up_no_other)
{
    case_start_mpi();
    unsigned char *bytes = bytes_make(LARGE, rank);
    if (rank == 1)
        die_in_send();
    if (rank == 2) {
        for (struct stat file; stat(case_argument, &file) < 0 || file.st_size == 0;)
            usleep(1000);
        for (int i = 0; i < 20; i++)
            MPI_Send(bytes, LARGE, MPI_BYTE, 0, 0, WORLD);
    } else {
        for (int i = 0; i < 20; i++)
            MPI_Recv(bytes, LARGE, MPI_BYTE, 2, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(bytes_match(bytes, LARGE, 2));
        int word;
        MPI_Recv(&word, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK_FAILS(MPI_Recv(bytes, LARGE, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE),
                    MPI_ERR_PROC_ABORTED);
        printf("received %d\n", word);
    }
    case_let_errors_return();
    MPI_Finalize();
}

struct shared_usage {
    int mappings;
    long bytes; /* of the whole node */
};

static struct shared_usage measure_shared_memory(void)
{
    struct shared_usage usage = {0};
    char text[PATH_MAX + 100];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(text, sizeof text, maps))
        usage.mappings += strstr(text, "/memfd:volley") != NULL;
    fclose(maps);
    for (int fd = 0; !usage.bytes; fd++) {
        char path[40];
        struct stat file;
        CHECK(fd < 1000);
        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        memset(text, 0, sizeof text);
        if (readlink(path, text, PATH_MAX) > 0 && strstr(text, "/memfd:volley") &&
            fstat(fd, &file) == 0)
            usage.bytes = file.st_blocks * 512;
    }
    return usage;
}

static void shift(int distance, int length)
{
    static char out[LARGE];
    static char in[LARGE];
    MPI_Sendrecv(out, length, MPI_BYTE, (rank + distance) % size, 0, in, length, MPI_BYTE,
                 (rank + size - distance) % size, 0, WORLD, MPI_STATUS_IGNORE);
}

BARE_CASE(all_peers_need_no_more_shared_memory_than_one)
{
    enum {
        EAGER = 100000,
        RINGS_PER_RANK = 256 << 10, /* what the short messages below can touch of them */
    };
    case_start_mpi();
    for (int i = 0; i < 100; i++)
        shift(1, EAGER);
    MPI_Barrier(WORLD);
    struct shared_usage one = measure_shared_memory();
    for (int distance = 1; distance < size; distance++)
        for (int i = 0; i < 20; i++)
            shift(distance, i < 2 ? EAGER : 8);
    MPI_Barrier(WORLD);
    struct shared_usage all = measure_shared_memory();
    CHECK_EQUAL(all.mappings, one.mappings);
    CHECK((all.bytes - one.bytes) / size < RINGS_PER_RANK);
    MPI_Finalize();
}
