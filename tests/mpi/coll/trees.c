/* Finds out, by what a program can see, which trees collectives use inside a node. Rank 0 is the
 * root. test_runtime_trees.py compares them with what the control variables ask for. */
#include "tests/mpi/queries.h"

#include <stdio.h>

enum {
    LONG_COUNT = 100,
    NOBODY = -1,
};

/* By rank: its parent, as far as this rank knows. */
static int *parents;

static void forget_parents(void)
{
    for (int i = 0; i < size; i++)
        parents[i] = NOBODY;
}

/* A parent is the highest of a rank's ancestors. */
static void print_parents(const char *label)
{
    MPI_Allreduce(MPI_IN_PLACE, parents, size, MPI_INT, MPI_MAX, WORLD);
    if (rank == 0) {
        printf("%s:", label);
        for (int i = 1; i < size; i++)
            printf(" %d", parents[i]);
        printf("\n");
    }
    forget_parents();
}

/* Every rank passes on its own number, so the other operand is that of a child. */
static void note_child(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(*type == MPI_INT);
    const int *left = in;
    int *right = inout;
    parents[*left == rank ? *right : *left] = rank;
    for (int i = 0; i < *count; i++)
        right[i] = rank;
}

static void print_reduction_tree(const char *label, int count, bool blocks)
{
    int own[LONG_COUNT];
    int result[LONG_COUNT];
    for (int i = 0; i < count; i++)
        own[i] = rank;
    MPI_Op op;
    MPI_Op_create(note_child, true, &op);
    MPI_Request request = MPI_REQUEST_NULL;
    if (blocks)
        MPI_Reduce(own, result, count, MPI_INT, op, 0, WORLD);
    else
        MPI_Ireduce(own, result, count, MPI_INT, op, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Op_free(&op);
    print_parents(label);
}

/* The ranks join a broadcast one after another, but LATE only at the end. Those below it in the
 * tree are the ones that cannot finish at once. */
static void note_descendants(int late)
{
    int value = rank;
    int done = false;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, previous_rank(), 0, WORLD, MPI_STATUS_IGNORE);
    if (rank != late) {
        MPI_Ibcast(&value, 1, MPI_INT, 0, WORLD, &request);
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (!done)
            parents[rank] = late;
    }
    if (rank < size - 1)
        MPI_Send(NULL, 0, MPI_INT, next_rank(), 0, WORLD);
    MPI_Barrier(WORLD);
    if (rank == late)
        MPI_Ibcast(&value, 1, MPI_INT, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(value, 0);
    MPI_Barrier(WORLD);
}

/* Blocking and nonblocking collectives each get their shared memory after some calls. */
static void warm_up(void)
{
    for (int i = 0; i < 10; i++) {
        MPI_Request request;
        MPI_Ibarrier(WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
    }
}

BARE_CASE(print_the_trees)
{
    case_start_mpi();
    parents = case_allocate(size, sizeof *parents);
    forget_parents();
    warm_up();
    print_reduction_tree("short MPI_Reduce", LONG_COUNT - 1, true);
    print_reduction_tree("short MPI_Ireduce", LONG_COUNT - 1, false);
    print_reduction_tree("long MPI_Reduce", LONG_COUNT, true);
    print_reduction_tree("long MPI_Ireduce", LONG_COUNT, false);
    for (int late = 0; late < size; late++)
        note_descendants(late);
    print_parents("MPI_Ibcast");
    MPI_Finalize();
}
