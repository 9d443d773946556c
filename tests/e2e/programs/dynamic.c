/*
 * dynamic: joins two groups of processes. Each prints "MERGED_RANK WORLD_SIZE MERGED_SIZE HOST".
 *
 *     spawn [HOSTS]   with three copies of itself
 *     retry HOSTS     the same with no hosts, after that has failed on these
 *     connect         the two halves of the world, through a published name
 *     run PROGRAM     with one process of another program
 */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static MPI_Comm spawn(const char *program, int count, const char *hosts)
{
    MPI_Info info;
    MPI_Info_create(&info);
    if (hosts)
        MPI_Info_set(info, "host", hosts);
    MPI_Comm children = MPI_COMM_NULL;
    MPI_Comm_spawn(program, MPI_ARGV_NULL, count, info, 0, MPI_COMM_WORLD, &children,
                   MPI_ERRCODES_IGNORE);
    MPI_Info_free(&info);
    return children;
}

static MPI_Comm connect_halves(int rank, int is_client)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, is_client, rank, &half);
    char port[MPI_MAX_PORT_NAME] = "";
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name("ocean", MPI_INFO_NULL, port);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Comm others;
    if (is_client) {
        MPI_Lookup_name("ocean", MPI_INFO_NULL, port);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, half, &others);
    } else {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, half, &others);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Unpublish_name("ocean", MPI_INFO_NULL, port);
    MPI_Comm_free(&half);
    return others;
}

static int merge_and_print(MPI_Comm others, int goes_last, int world_size)
{
    MPI_Comm merged;
    int rank;
    int size;
    int sum;
    MPI_Intercomm_merge(others, goes_last, &merged);
    MPI_Comm_rank(merged, &rank);
    MPI_Comm_size(merged, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, merged);
    MPI_Comm_free(&merged);

    char host[MPI_MAX_PROCESSOR_NAME];
    int length;
    MPI_Get_processor_name(host, &length);
    printf("%d %d %d %s\n", rank, world_size, size, host);
    return sum != size * (size - 1) / 2;
}

int main(int argc, char **argv)
{
    int rank;
    int size;
    MPI_Comm others;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_get_parent(&others);

    int goes_last = 0;
    if (others != MPI_COMM_NULL) {
        goes_last = 1;
    } else if (strcmp(argv[1], "connect") == 0) {
        goes_last = rank >= size / 2;
        others = connect_halves(rank, goes_last);
    } else if (strcmp(argv[1], "spawn") == 0) {
        others = spawn(argv[0], 3, argv[2]);
    } else if (strcmp(argv[1], "retry") == 0) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        spawn(argv[0], 3, argv[2]);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
        others = spawn(argv[0], 3, NULL);
    } else {
        printf("rank %d of %d spawns\n", rank, size);
        fflush(stdout);
        others = spawn(argv[2], 1, NULL);
    }
    int failed = merge_and_print(others, goes_last, size);
    MPI_Comm_disconnect(&others);
    MPI_Finalize();
    return failed;
}
