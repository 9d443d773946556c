/* Devices, their primary contexts, and each thread's stack of current ones. */
#include "tests/cuda/stand_in/streams.h"

enum {
    DEPTH_MAX = 16
};

struct context contexts[DEVICE_COUNT] = {{.device = 0}, {.device = 1}};

static uint64_t last_id;
static _Thread_local struct context *stack[DEPTH_MAX];
static _Thread_local int depth;

struct context *context_current(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

static bool is_device(CUdevice device)
{
    return device >= 0 && device < DEVICE_COUNT;
}

static CUresult push(struct context *context)
{
    if (context != &contexts[0] && context != &contexts[1])
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context->retains == 0)
        driver_fail("nobody retains the context");
    if (depth == DEPTH_MAX)
        driver_fail("contexts are pushed and not popped");
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER(NEEDS_INIT);
    *count = DEVICE_COUNT;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER(NEEDS_INIT);
    *device = ordinal;
    return is_device(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (!is_device(device))
        return CUDA_ERROR_INVALID_DEVICE;
    *context = &contexts[device];
    contexts[device].retains++;
    if (contexts[device].id == 0)
        contexts[device].id = ++last_id;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (!is_device(device) || contexts[device].retains == 0)
        driver_fail("the context is not retained");
    contexts[device].retains--;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
    ENTER(NEEDS_INIT);
    if (!is_device(device))
        return CUDA_ERROR_INVALID_DEVICE;
    struct context *context = &contexts[device];
    streams_finish(context);
    blocks_reset(context);
    streams_reset(context);
    events_reset(context);
    context->id = 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER(context ? NEEDS_INIT : NEEDS_CONTEXT);
    *id = (context ? context : context_current())->id;
    return *id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    ENTER(NEEDS_INIT);
    *context = context_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER(NEEDS_INIT);
    if (depth > 0)
        depth--;
    return context ? push(context) : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
    ENTER(NEEDS_INIT);
    return push(context);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
    ENTER(NEEDS_INIT);
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = context_current();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(NEEDS_CONTEXT);
    streams_finish(context_current());
    return CUDA_SUCCESS;
}
