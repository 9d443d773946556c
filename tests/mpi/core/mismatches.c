/* Ranks that are in different calls must not let each other through. */
#include "tests/mpi/queries.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    WARM_UP = 10 /* collectives, after which they go through shared memory */
};

/* Rank 0 begins a collective of its own, and rank 1 makes the call that has the same inside. */
static void barrier_or_finalize(void)
{
    if (rank == 0)
        MPI_Barrier(WORLD);
    else
        MPI_Finalize();
}

static void late_barrier_or_finalize(void)
{
    for (int i = 0; i < WARM_UP; i++)
        MPI_Barrier(WORLD);
    barrier_or_finalize();
}

static void allgather_or_split(void)
{
    int values[8] = {0};
    MPI_Comm part;
    if (rank == 0)
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, values, 4, MPI_INT, WORLD);
    else
        MPI_Comm_split(WORLD, 0, 0, &part);
}

static void allreduce_or_disconnect(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 0)
        sum_over(comm, 1);
    else
        MPI_Comm_disconnect(&comm);
}

static void allreduce_or_merge(void)
{
    MPI_Comm comm;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, !rank, 0, &comm);
    if (rank == 0)
        sum_over(comm, 1);
    else
        MPI_Intercomm_merge(comm, 0, &comm);
}

static void alltoall_or_graph(void)
{
    MPI_Count counts[2] = {0};
    MPI_Comm graph;
    if (rank == 0)
        MPI_Alltoall(MPI_IN_PLACE, 0, MPI_COUNT, counts, 1, MPI_COUNT, WORLD);
    else
        MPI_Dist_graph_create(WORLD, 0, NULL, NULL, NULL, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
}

static void barrier_or_window(void)
{
    MPI_Win win;
    if (rank == 0)
        MPI_Barrier(WORLD);
    else
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
}

static void fence_or_free(void)
{
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
    if (rank == 0)
        MPI_Win_fence(0, win);
    else
        MPI_Win_free(&win);
}

static void sync_or_close(void)
{
    MPI_File file;
    MPI_File_open(WORLD, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    if (rank == 0)
        MPI_File_sync(file);
    else
        MPI_File_close(&file);
}

/* The duplicate and the file are the next children of WORLD at their ranks. */
static void probe_or_open(void)
{
    MPI_Comm comm;
    MPI_File file;
    if (rank == 0) {
        MPI_Comm_dup(WORLD, &comm);
        MPI_Probe(1, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    } else {
        MPI_File_open(WORLD, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    }
}

/* On two ranks, which never end. tests/e2e/test_deadlock.py runs each way. */
BARE_CASE(ranks_in_different_calls_wait)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"finalize", barrier_or_finalize}, {"late_finalize", late_barrier_or_finalize},
        {"split", allgather_or_split},     {"disconnect", allreduce_or_disconnect},
        {"merge", allreduce_or_merge},     {"graph", alltoall_or_graph},
        {"window", barrier_or_window},     {"win_free", fence_or_free},
        {"close", sync_or_close},          {"open", probe_or_open},
    };
    case_start_mpi();
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (strcmp(case_argument, ways[i].name) == 0)
            ways[i].run();
    printf("rank %d went on\n", rank);
    exit(1);
}
