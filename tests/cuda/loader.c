#include "tests/cuda/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

struct cuda_calls cuda;

void cuda_check(CUresult result, const char *call, const char *file, int line)
{
    if (result == CUDA_SUCCESS)
        return;
    fprintf(stderr, "%s:%d: %s gives %d\n", file, line, call, result);
    _exit(1);
}

static void *required(void *found)
{
    if (found)
        return found;
    fprintf(stderr, "%s\n", dlerror());
    _exit(1);
}

#define LOOK_UP(name, ...) cuda.name = required(dlsym(library, #name));

void cuda_load(void)
{
    static void *library;
    if (library)
        return;
    library = required(dlopen(CUDA_LIBRARY, RTLD_NOW));
    CUDA_CALLS(LOOK_UP)
}

CUdevice cuda_use_device(int number)
{
    int count;
    CUdevice device;
    CUcontext context;
    cuda_load();
    CUDA(cuInit(0));
    CUDA(cuDeviceGetCount(&count));
    CUDA(cuDeviceGet(&device, number % count));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    return device;
}
