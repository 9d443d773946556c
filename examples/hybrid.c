/* MPI with OpenMP: each rank says how many threads it has. Build it with -fopenmp. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);

    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    printf("Rank %d has %d threads\n", rank, threads);

    MPI_Finalize();
    return 0;
}
