/* What the stand-in imitates. A failure on a real driver means that the stand-in is wrong. */
#include "tests/mpi/device/gpu.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

static uint64_t attribute_of(const void *buffer, CUpointer_attribute attribute)
{
    uint64_t value = 0;
    CUDA(cuPointerGetAttributes(1, &attribute, (void *[]){&value}, (CUdeviceptr)buffer));
    return value;
}

CASE(the_driver_describes_each_kind_of_memory, 1)
{
    const int types[] = {[ON_HOST] = 0,
                         [ON_DEVICE] = CU_MEMORYTYPE_DEVICE,
                         [MANAGED] = CU_MEMORYTYPE_DEVICE,
                         [PINNED] = CU_MEMORYTYPE_HOST};
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        char *start = gpu_zeros(place, 1000);
        char *inside = start + 999;
        CUcontext context;
        CUDA(cuCtxGetCurrent(&context));
        CHECK_EQUAL(attribute_of(inside, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), types[place]);
        CHECK_EQUAL(attribute_of(inside, CU_POINTER_ATTRIBUTE_IS_MANAGED), place == MANAGED);
        CHECK_EQUAL(attribute_of(inside, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE),
                    place == ON_DEVICE);
        if (place == ON_HOST)
            continue;
        CHECK_EQUAL(attribute_of(inside, CU_POINTER_ATTRIBUTE_CONTEXT), context);
        CHECK_EQUAL(attribute_of(inside, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), start);
        CHECK_EQUAL(attribute_of(inside, CU_POINTER_ATTRIBUTE_RANGE_SIZE), 1000);
    }
    gpu_free_all();
}

CASE(the_host_can_read_all_but_device_memory, 1)
{
    int ends[2];
    CHECK_EQUAL(pipe(ends), 0);
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        const void *buffer = gpu_zeros(place, 1);
        CHECK_EQUAL(write(ends[1], buffer, 1) < 0 ? errno : 0, place == ON_DEVICE ? EFAULT : 0);
    }
    close(ends[0]);
    close(ends[1]);
    gpu_free_all();
}

CASE(an_address_is_used_again_with_a_new_id, 1)
{
    void *first = gpu_zeros(ON_DEVICE, 4 << 20);
    uint64_t id = attribute_of(first, CU_POINTER_ATTRIBUTE_BUFFER_ID);
    gpu_free(first);
    CHECK_EQUAL(attribute_of(first, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), 0);
    void *second = gpu_zeros(ON_DEVICE, 4 << 20);
    CHECK(second == first);
    CHECK(attribute_of(second, CU_POINTER_ATTRIBUTE_BUFFER_ID) != id);
    gpu_free(second);
}

CASE(only_questions_need_no_context, 1)
{
    void *buffer = gpu_zeros(ON_DEVICE, 1);
    CUcontext context;
    CUdeviceptr address;
    CUstream stream;
    CUDA(cuCtxPopCurrent_v2(&context));
    CHECK_EQUAL(attribute_of(buffer, CU_POINTER_ATTRIBUTE_CONTEXT), context);
    CHECK_EQUAL(cuda.cuMemAlloc_v2(&address, 1), CUDA_ERROR_INVALID_CONTEXT);
    CHECK_EQUAL(cuda.cuStreamCreate(&stream, 0), CUDA_ERROR_INVALID_CONTEXT);
    CUDA(cuCtxPushCurrent_v2(context));
    gpu_free(buffer);
}

static void add_one(void *word)
{
    ++*(atomic_uint *)word;
}

CASE(a_stream_waits_for_the_host_and_answers_it, 1)
{
    enum {
        GATE,
        COPIED,
        ANSWER,
        WORDS
    };
    atomic_uint *words = gpu_zeros(PINNED, WORDS * sizeof *words);
    void *seven = gpu_copy_of(ON_DEVICE, &(unsigned){7}, sizeof(unsigned));
    CUstream stream;
    CUevent event;
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUDA(cuEventCreate(&event, 0));
    CUDA(cuStreamWaitValue32_v2(stream, (CUdeviceptr)&words[GATE], 2, CU_STREAM_WAIT_VALUE_GEQ));
    CUDA(cuMemcpyAsync((CUdeviceptr)&words[COPIED], (CUdeviceptr)seven, sizeof *words, stream));
    CUDA(cuLaunchHostFunc(stream, add_one, &words[COPIED]));
    CUDA(cuEventRecord(event, stream));
    CUDA(cuStreamWriteValue32_v2(stream, (CUdeviceptr)&words[ANSWER], 1, 0));

    words[GATE] = 1;
    for (int i = 0; i < 3; i++)
        CHECK_EQUAL(cuda.cuEventQuery(event), CUDA_ERROR_NOT_READY);
    CHECK_EQUAL(words[COPIED], 0);
    words[GATE] = 3;
    while (!words[ANSWER])
        usleep(100);
    CHECK_EQUAL(words[COPIED], 8);
    CUDA(cuEventSynchronize(event));
    CUDA(cuEventDestroy_v2(event));
    CUDA(cuStreamDestroy_v2(stream));
    gpu_free_all();
}

CASE(a_copy_of_rows_leaves_the_gaps, 1)
{
    void *target = gpu_copy_of(ON_DEVICE, "........", 8);
    const void *source = gpu_copy_of(PINNED, "abcdef", 6);
    CUDA_MEMCPY2D rows = {
        .from = {.type = CU_MEMORYTYPE_UNIFIED, .device = (CUdeviceptr)source, .pitch = 2},
        .to = {.type = CU_MEMORYTYPE_UNIFIED, .device = (CUdeviceptr)target, .pitch = 3},
        .width = 2,
        .height = 3,
    };
    CUDA(cuMemcpy2DAsync_v2(&rows, NULL));
    CHECK(gpu_holds(target, "ab.cd.ef", 8));
    gpu_free_all();
}

/* The second round's block has the address of the first's. */
CASE(a_handle_opens_a_whole_block_and_opens_are_counted, 2)
{
    const unsigned flags = CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS;
    for (int round = 0; round < 2; round++) {
        void *block = gpu_copy_of(ON_DEVICE, noise(rank + round), LARGE);
        CUipcMemHandle handle;
        CUdeviceptr first;
        CUdeviceptr second;
        CUDA(cuIpcGetMemHandle(&handle, (CUdeviceptr)block));
        CHECK(cuda.cuIpcOpenMemHandle_v2(&first, handle, flags) != CUDA_SUCCESS);
        MPI_Sendrecv_replace(&handle, sizeof handle, MPI_BYTE, next_rank(), 0, previous_rank(), 0,
                             WORLD, MPI_STATUS_IGNORE);
        CUDA(cuIpcOpenMemHandle_v2(&first, handle, flags));
        CUDA(cuIpcOpenMemHandle_v2(&second, handle, flags));
        CHECK_EQUAL(second, first);
        CUDA(cuIpcCloseMemHandle(second));
        CHECK(gpu_holds(pointer_to(first), noise(previous_rank() + round), LARGE));
        CUDA(cuIpcCloseMemHandle(first));
        MPI_Barrier(WORLD);
        gpu_free(block);
    }
}

CASE(a_context_has_a_new_id_after_a_reset, 1)
{
    CUdevice device = gpu_start();
    CUcontext context;
    unsigned long long before;
    unsigned long long after;
    CUDA(cuCtxGetCurrent(&context));
    CUDA(cuCtxGetId(context, &before));
    CUDA(cuDevicePrimaryCtxReset_v2(device));
    CHECK(cuda.cuCtxGetId(context, &after) != CUDA_SUCCESS || after != before);
    cuda_use_device(rank);
    CUDA(cuCtxGetId(context, &after));
    CHECK(after != before);
}
