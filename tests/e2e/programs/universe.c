/* Prints MPI_UNIVERSE_SIZE, or -1. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int *size;
    int found;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &size, &found);
    printf("%d\n", found ? *size : -1);
    return MPI_Finalize();
}
