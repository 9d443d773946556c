/* Misuses of the driver, for each of which the stand-in must fail the process. Not for a real one.
 */
#include "tests/mpi/device/gpu.h"

static CUstream new_stream(void)
{
    CUstream stream;
    gpu_start();
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

BARE_CASE(leak_a_stream)
{
    new_stream();
}

BARE_CASE(leak_an_event)
{
    CUevent event;
    gpu_start();
    CUDA(cuEventCreate(&event, 0));
}

BARE_CASE(leak_pinned_memory)
{
    static char memory[4096];
    gpu_start();
    CUDA(cuMemHostRegister_v2(memory, sizeof memory, 0));
}

BARE_CASE(free_under_a_copy)
{
    void *block = gpu_zeros(ON_DEVICE, 8);
    CUDA(cuMemcpyAsync((CUdeviceptr)block, (CUdeviceptr)zeros(), 8, new_stream()));
    gpu_free(block);
}

BARE_CASE(copy_past_a_block)
{
    gpu_write(gpu_zeros(ON_DEVICE, 8), zeros(), 9);
}

static void call_driver(void *stream)
{
    cuda.cuStreamSynchronize(stream);
}

BARE_CASE(call_from_a_host_function)
{
    CUstream stream = new_stream();
    CUDA(cuLaunchHostFunc(stream, call_driver, stream));
    CUDA(cuStreamSynchronize(stream));
}

/* Of two ranks, the first has a block and the second opens it. */
static void *share_a_block(void)
{
    CUipcMemHandle handle;
    CUdeviceptr address = 0;
    case_start_mpi();
    gpu_start();
    if (rank == 0) {
        address = (CUdeviceptr)gpu_zeros(ON_DEVICE, 8);
        CUDA(cuIpcGetMemHandle(&handle, address));
    }
    MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 0, WORLD);
    if (rank == 1)
        CUDA(cuIpcOpenMemHandle_v2(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    MPI_Barrier(WORLD);
    return pointer_to(address);
}

BARE_CASE(leave_a_handle_open)
{
    share_a_block();
    gpu_free_all();
    MPI_Finalize();
}

BARE_CASE(close_a_handle_twice)
{
    void *block = share_a_block();
    for (int i = 0; rank == 1 && i < 2; i++)
        CUDA(cuIpcCloseMemHandle((CUdeviceptr)block));
    gpu_free_all();
    MPI_Finalize();
}

BARE_CASE(read_a_freed_block_of_a_peer)
{
    void *block = share_a_block();
    gpu_free_all();
    MPI_Barrier(WORLD);
    if (rank == 1)
        gpu_holds(block, zeros(), 8);
    MPI_Finalize();
}

BARE_CASE(free_under_a_copy_of_a_peer)
{
    void *block = share_a_block();
    if (rank == 1)
        CUDA(cuMemcpyAsync((CUdeviceptr)block, (CUdeviceptr)zeros(), 8, new_stream()));
    MPI_Barrier(WORLD);
    gpu_free_all();
    MPI_Barrier(WORLD);
    MPI_Finalize();
}
