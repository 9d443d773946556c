/* places: prints "RANK", then for each argument the number of ranks that share that hardware. */
#include <mpi.h>
#include <stdio.h>

static int ranks_sharing(const char *resource)
{
    MPI_Info info;
    MPI_Comm sharing;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", resource);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &sharing);
    MPI_Info_free(&info);
    int count = 0;
    if (sharing != MPI_COMM_NULL) {
        MPI_Comm_size(sharing, &count);
        MPI_Comm_free(&sharing);
    }
    return count;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    printf("%d", rank);
    for (int i = 1; i < argc; i++)
        printf(" %d", ranks_sharing(argv[i]));
    printf("\n");
    MPI_Finalize();
    return 0;
}
