/* latency: prints the microseconds that 8 bytes take between two ranks, in the fastest of several
 * batches. latency.F90 does the same in Fortran. */
#include <mpi.h>
#include <stdio.h>

enum {
    BATCHES = 40,
    ROUND_TRIPS = 2000,
};

int main(void)
{
    int rank;
    double message[1] = {0};
    double best = 1e9;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int batch = 0; batch < BATCHES; batch++) {
        double began = MPI_Wtime();
        for (int i = 0; i < ROUND_TRIPS; i++) {
            if (rank == 0)
                MPI_Send(message, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(message, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1)
                MPI_Send(message, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        }
        double seconds = MPI_Wtime() - began;
        best = seconds < best ? seconds : best;
    }
    if (rank == 0)
        printf("%g\n", best * 1e6 / (2 * ROUND_TRIPS));
    MPI_Finalize();
    return 0;
}
