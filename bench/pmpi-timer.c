/* pmpi-timer: a plain profiling library, to check --profile against. It times the calls that LAMMPS
 * makes, and each rank prints "timer: SECONDS_IN_MPI SECONDS_OF_THE_RUN". */
#include <mpi.h>
#include <stdio.h>

static double began;
static double in_mpi;

#define TIMED(name, parameters, arguments)                                                         \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        double start = PMPI_Wtime();                                                               \
        int code = PMPI_##name arguments;                                                          \
        in_mpi += PMPI_Wtime() - start;                                                            \
        return code;                                                                               \
    }

#define DATA int count, MPI_Datatype type
#define PEER int peer, int tag, MPI_Comm comm

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
TIMED(Send, (const void *buf, DATA, PEER), (buf, count, type, peer, tag, comm))
TIMED(Irecv, (void *buf, DATA, PEER, MPI_Request *request),
      (buf, count, type, peer, tag, comm, request))
TIMED(Wait, (MPI_Request * request, MPI_Status *status), (request, status))
TIMED(Sendrecv,
      (const void *out, int out_count, MPI_Datatype out_type, int dest, int out_tag, void *in, DATA,
       PEER, MPI_Status *status),
      (out, out_count, out_type, dest, out_tag, in, count, type, peer, tag, comm, status))
TIMED(Barrier, (MPI_Comm comm), (comm))
TIMED(Bcast, (void *buf, DATA, int root, MPI_Comm comm), (buf, count, type, root, comm))
TIMED(Allreduce, (const void *out, void *in, DATA, MPI_Op op, MPI_Comm comm),
      (out, in, count, type, op, comm))
TIMED(Cart_create,
      (MPI_Comm comm, int count, const int *dims, const int *periods, int reorder, MPI_Comm *made),
      (comm, count, dims, periods, reorder, made))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int MPI_Init(int *argc, char ***argv)
{
    int code = PMPI_Init(argc, argv);
    began = PMPI_Wtime();
    return code;
}

int MPI_Finalize(void)
{
    printf("timer: %f %f\n", in_mpi, PMPI_Wtime() - began);
    return PMPI_Finalize();
}
