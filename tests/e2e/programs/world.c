/*
 * world: every rank talks to the others, and prints "RANK SIZE RANKS_ON_NODE HOST".
 * With "abort CODE" or "exit CODE", rank 1 does that instead, while the others wait for it.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void fail_as_told(const char *how, int code, int size)
{
    printf("rank 1 of %d fails\n", size);
    fflush(stdout);
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, code);
    exit(code);
}

static int ranks_on_node(void)
{
    MPI_Comm node;
    int count;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &count);
    MPI_Comm_free(&node);
    return count;
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc == 3 && rank == 1)
        fail_as_told(argv[1], atoi(argv[2]), size);
    /* Open MPI aborts on a closed socket, and we might then kill the rank before it has exited. */
    while (argc == 3 && strcmp(argv[1], "exit") == 0)
        pause();

    int left = (rank + size - 1) % size;
    int from_left;
    int sum;
    MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % size, 0, &from_left, 1, MPI_INT, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    char host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(host, &length);
    printf("%d %d %d %s\n", rank, size, ranks_on_node(), host);
    MPI_Finalize();
    return from_left != left || sum != size * (size - 1) / 2;
}
