/* A program with a bug, for the manual. Rank 1 crashes while the others wait for it. */
#include <mpi.h>

static void compute(int rank)
{
    volatile char *label = "rank";
    if (rank == 1)
        label[0] = 'R'; /* a string literal is read-only */
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);

    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    compute(rank);
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Finalize();
    return 0;
}
