/* The work by which a stream and the host wait for each other: values in memory, and host
 * functions. */
#include "tests/cuda/stand_in/blocks.h"
#include "tests/cuda/stand_in/streams.h"

struct value_operation {
    struct work work;
    struct block *block;
    atomic_uint *word;
    unsigned value;
};

struct host_function {
    struct work work;
    CUhostFn function;
    void *argument;
};

static bool run_write(struct work *work)
{
    struct value_operation *operation = (struct value_operation *)work;
    *operation->word = operation->value;
    operation->block->copies--;
    return true;
}

static bool run_wait(struct work *work)
{
    struct value_operation *operation = (struct value_operation *)work;
    if ((int)(*operation->word - operation->value) < 0)
        return false;
    operation->block->copies--;
    return true;
}

static CUresult enqueue_value(CUstream stream, struct work work, CUdeviceptr address,
                              unsigned value)
{
    struct block *block = block_holding(address);
    if (!block || block->kind == BLOCK_MANAGED || address % sizeof value != 0)
        return CUDA_ERROR_INVALID_VALUE;
    struct value_operation *operation = driver_allocate(sizeof *operation);
    *operation = (struct value_operation){work, block, block_bytes(block, address), value};
    block->copies++;
    stream_enqueue(stream_of(stream), &operation->work);
    return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, unsigned value,
                                 unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags != 0)
        driver_fail("the stand-in lacks the flags %#x", flags);
    struct work work = {.run = run_write, .is_seen_by_host = true};
    return enqueue_value(stream, work, address, value);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr address, unsigned value,
                                unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    if (flags != CU_STREAM_WAIT_VALUE_GEQ)
        driver_fail("the stand-in lacks the flags %#x", flags);
    struct work work = {.run = run_wait};
    return enqueue_value(stream, work, address, value);
}

static bool run_host_function(struct work *work)
{
    const struct host_function *call = (struct host_function *)work;
    pthread_mutex_unlock(&driver_lock);
    is_in_host_function = true;
    call->function(call->argument);
    is_in_host_function = false;
    pthread_mutex_lock(&driver_lock);
    return true;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *argument)
{
    ENTER(NEEDS_CONTEXT);
    struct host_function *call = driver_allocate(sizeof *call);
    struct work work = {
        .run = run_host_function, .is_seen_by_host = true, .is_host_function = true};
    *call = (struct host_function){work, function, argument};
    stream_enqueue(stream_of(stream), &call->work);
    return CUDA_SUCCESS;
}
