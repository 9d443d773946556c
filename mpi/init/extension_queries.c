/* The questions that other libraries' extensions let a program ask. */
#include "base/error.h"
#include "mpi/api/calls.h"
#include "mpi/object/object.h"

int mpi_comm_test_threadcomm(struct comm *comm UNUSED, int *flag)
{
    *flag = false;
    return MPI_SUCCESS;
}

/* No buffer may be in a GPU's memory. */
int mpi_query_cuda_support(void)
{
    return false;
}

int mpi_gpu_query_support(int gpu_type UNUSED, int *is_supported)
{
    *is_supported = false;
    return MPI_SUCCESS;
}

int mpi_request_is_complete(MPI_Request request)
{
    int flag = true;
    mpi_request_get_status(OBJECT_FIND(OBJECT_REQUEST, request), &flag, MPI_STATUS_IGNORE);
    return flag;
}
