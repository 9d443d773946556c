/* The questions that other libraries' extensions let a program ask. */
#include "base/error.h"
#include "mpi/api/calls.h"
#include "mpi/device/device.h"
#include "mpi/object/errors.h"

int mpi_comm_test_threadcomm(struct comm *comm UNUSED, int *flag)
{
    *flag = false;
    return MPI_SUCCESS;
}

int mpi_query_cuda_support(void)
{
    return device_is_supported();
}

/* Also the answer for Level Zero. */
int mpi_query_hip_support(void)
{
    return false;
}

int mpi_gpu_query_support(int gpu_type, int *is_supported)
{
    if (gpu_type < MPIX_GPU_SUPPORT_CUDA || gpu_type > MPIX_GPU_SUPPORT_HIP)
        return fail(MPI_ERR_ARG, "gpu_type is %d", gpu_type);
    *is_supported = gpu_type == MPIX_GPU_SUPPORT_CUDA && device_is_supported();
    return MPI_SUCCESS;
}

int mpi_request_is_complete(MPI_Request request)
{
    int flag = true;
    mpi_request_get_status(OBJECT_FIND(OBJECT_REQUEST, request), &flag, MPI_STATUS_IGNORE);
    return flag;
}
