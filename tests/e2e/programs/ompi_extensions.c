/* Uses what Open MPI has beyond the standard, and prints what it finds. */
#include <mpi.h>

#include <mpi-ext.h>
#include <stdio.h>

#if OMPI_MAJOR_VERSION == 4
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

static int size_of_part(int split_type)
{
    MPI_Comm part;
    int size;
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, MPI_INFO_NULL, &part);
    MPI_Comm_size(part, &size);
    MPI_Comm_free(&part);
    return size;
}

static int count_copies(void)
{
    int copied, dropped, flags[2];
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &copied, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &dropped, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, copied, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, dropped, NULL);
    MPI_Comm copy;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    void *value;
    MPI_Comm_get_attr(copy, copied, &value, &flags[0]);
    MPI_Comm_get_attr(copy, dropped, &value, &flags[1]);
    MPI_Comm_free(&copy);
    return flags[0] + flags[1];
}

int main(void)
{
    MPI_Init(NULL, NULL);
    int rank, sum = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Request request;
    MPI_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                       &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    int host = size_of_part(OMPI_COMM_TYPE_HOST);
    int socket = size_of_part(OMPI_COMM_TYPE_SOCKET);
    int cluster = size_of_part(OMPI_COMM_TYPE_CLUSTER);
    printf("%d sum=%d null=%d copies=%d host=%d socket=%d cluster=%d cuda=%d\n", rank, sum,
           request == MPI_REQUEST_NULL, count_copies(), host, socket > 0 && socket <= host, cluster,
           MPIX_Query_cuda_support());
    return MPI_Finalize();
}
