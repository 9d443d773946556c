/* A process that has a fast timer or tight limits. tests/e2e/test_runtime_start.py runs these. */
#include "tests/mpi/case.h"
#include "tests/mpi/interruptions.h"

#include <fcntl.h>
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
    base[0] = base[bytes - 1] = 1;
    MPI_Win_unlock(rank, win);
    MPI_Win_free(&win);
}

/* On three ranks. Shared memory is a file, of which much more is used in turn than at once. */
BARE_CASE(a_limit_on_file_size_counts_only_what_is_in_use)
{
    set_limit(RLIMIT_FSIZE, 64L * MIB);
    case_start_mpi();
    MPI_Win win;
    void *base;
    CHECK_FAILS(MPI_Win_allocate(32L * MIB, 1, MPI_INFO_NULL, WORLD, &base, &win), MPI_ERR_NO_MEM);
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
