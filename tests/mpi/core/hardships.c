/* A process that has a fast timer, tight limits or closed streams. tests/e2e/test_runtime_start.py
 * runs these. */
#include "tests/mpi/case.h"
#include "tests/mpi/interruptions.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MIB = 1 << 20,
    LONG_WAIT_MILLISECONDS = 50, /* after which a rank that waits is asleep */
};

static void set_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = value;
    CHECK_EQUAL(setrlimit(resource, &limit), 0);
}

static void count_ranks(MPI_Comm comm)
{
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQUAL(sum, size);
}

static void wait_long_for_rank_0(void)
{
    double end = MPI_Wtime() + LONG_WAIT_MILLISECONDS / 1e3;
    while (rank == 0 && MPI_Wtime() < end)
        usleep(1000);
    count_ranks(WORLD);
}

BARE_CASE(a_timer_interrupts_the_start_and_the_waits)
{
    interruptions_start();
    case_start_mpi();
    wait_long_for_rank_0();
    char *bytes = case_allocate(MIB, 1);
    bytes[MIB - 1] = (char)(rank + 1);
    MPI_Bcast(bytes, MIB, MPI_BYTE, 0, WORLD);
    CHECK_EQUAL(bytes[MIB - 1], 1);
    MPI_Finalize();
    interruptions_stop();
}

/* First neither side can make a socket, and then only the one that has to wake the others. */
BARE_CASE(ranks_that_are_out_of_descriptors_still_wait)
{
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    case_start_mpi();
    int lowest_free = open("/dev/null", O_RDONLY);
    CHECK(lowest_free >= 0);
    close(lowest_free);
    set_limit(RLIMIT_NOFILE, lowest_free);
    wait_long_for_rank_0();
    if (rank > 0)
        set_limit(RLIMIT_NOFILE, before.rlim_cur);
    wait_long_for_rank_0();
    set_limit(RLIMIT_NOFILE, before.rlim_cur);
    MPI_Finalize();
}

static void use_window_of(MPI_Aint bytes)
{
    MPI_Win win;
    char *base;
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &base, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    base[bytes - 1] = (char)(rank + 1);
    MPI_Win_unlock(rank, win);
    MPI_Barrier(WORLD);
    int next = (rank + 1) % size;
    char last = 0;
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    MPI_Get(&last, 1, MPI_CHAR, next, bytes - 1, 1, MPI_CHAR, win);
    MPI_Win_unlock(next, win);
    CHECK_EQUAL(last, next + 1);
    MPI_Win_free(&win);
}

static void exchange_with_all(void)
{
    enum {
        COUNT = 1000
    };
    int *out = case_allocate((size_t)size * COUNT, sizeof *out);
    int *in = case_allocate((size_t)size * COUNT, sizeof *in);
    for (int i = 0; i < size * COUNT; i++)
        out[i] = rank;
    MPI_Alltoall(out, COUNT, MPI_INT, in, COUNT, MPI_INT, WORLD);
    for (int i = 0; i < size * COUNT; i++)
        CHECK_EQUAL(in[i], i / COUNT);
}

/* The rings alone need more than the limit, and so does one window. */
BARE_CASE(shared_memory_outgrows_a_limit_on_file_size)
{
    set_limit(RLIMIT_FSIZE, MIB);
    case_start_mpi();
    exchange_with_all();
    use_window_of(32L * MIB);
    MPI_Comm comms[40];
    for (size_t i = 0; i < COUNT_OF(comms); i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        for (int turn = 0; turn < 8; turn++)
            count_ranks(comms[i]);
    }
    for (int turn = 1; turn <= 40; turn++)
        use_window_of((MPI_Aint)turn * MIB / 10);
    for (size_t i = 0; i < COUNT_OF(comms); i++)
        MPI_Comm_free(&comms[i]);
    MPI_Finalize();
}

/* The argument says when: "before" MPI_Init, or "after" it and before any connection. */
BARE_CASE(closed_standard_descriptors_stay_free)
{
    bool is_before = strcmp(case_argument, "before") == 0;
    if (!is_before)
        case_start_mpi();
    int saved_stderr = fcntl(STDERR_FILENO, F_DUPFD, 100);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    if (is_before)
        case_start_mpi();
    exchange_with_all();
    wait_long_for_rank_0();
    use_window_of(MIB);
    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    int usable = 0;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        usable += write(fd, "stray", 5) >= 0 || errno != EBADF;
    MPI_File_close(&file);
    dup2(saved_stderr, STDERR_FILENO);
    CHECK_EQUAL(usable, 0);
    MPI_Finalize();
}

static void *hold_streams(void *held)
{
    flockfile(stdin);
    flockfile(stderr);
    pthread_barrier_wait(held);
    for (;;)
        pause();
    return NULL;
}

/* The argument is "abort", or "error" for a fatal one. */
BARE_CASE(end_while_a_thread_holds_streams)
{
    case_start_mpi();
    FILE *log = fopen("log", "w");
    CHECK(log);
    fputs("in the log", log);
    fputs("on stdout", stdout);
    pthread_barrier_t held;
    pthread_t thread;
    pthread_barrier_init(&held, NULL, 2);
    pthread_create(&thread, NULL, hold_streams, &held);
    pthread_barrier_wait(&held);
    if (strcmp(case_argument, "abort") == 0)
        MPI_Abort(WORLD, 5);
    MPI_Send(NULL, 0, MPI_INT, size, 0, WORLD);
}
