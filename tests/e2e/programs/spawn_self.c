/* Spawns one rank on the host argv[1]: of the program argv[2], or else of its own argv[0]. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Info info;
        MPI_Info_create(&info);
        MPI_Info_set(info, "host", argv[1]);
        MPI_Comm_spawn(argv[argc > 2 ? 2 : 0], MPI_ARGV_NULL, 1, info, 0, MPI_COMM_SELF, &other,
                       MPI_ERRCODES_IGNORE);
        MPI_Info_free(&info);
    } else {
        char host[MPI_MAX_PROCESSOR_NAME];
        int length;
        MPI_Get_processor_name(host, &length);
        printf("child on %s\n", host);
    }
    MPI_Comm_disconnect(&other);
    MPI_Finalize();
    return 0;
}
