/* A program with a bug, for the tutorial. Each rank passes a number to the next one in a ring, but
 * all of them receive before they send, so the job hangs. MPI_Sendrecv would mend it. */
#include <mpi.h>
#include <stdio.h>

static int exchange(int rank, int size)
{
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    int received;
    MPI_Recv(&received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
    return received;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);

    int rank;
    int size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("Rank %d got %d\n", rank, exchange(rank, size));

    MPI_Finalize();
    return 0;
}
