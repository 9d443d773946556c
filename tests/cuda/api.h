/* api: the part of CUDA's driver API that the stand-in has and that the tests call. It is declared
 * apart from the library's, so that a mistake in one does not hide in the other.
 * check-declarations compares both with NVIDIA's header. */
#pragma once

#include <stddef.h>

#define CUDA_CONSTANTS(X)                                                                          \
    X(CUDA_SUCCESS, 0)                                                                             \
    X(CUDA_ERROR_INVALID_VALUE, 1)                                                                 \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                 \
    X(CUDA_ERROR_NOT_INITIALIZED, 3)                                                               \
    X(CUDA_ERROR_INVALID_DEVICE, 101)                                                              \
    X(CUDA_ERROR_INVALID_CONTEXT, 201)                                                             \
    X(CUDA_ERROR_MAP_FAILED, 205)                                                                  \
    X(CUDA_ERROR_ALREADY_MAPPED, 208)                                                              \
    X(CUDA_ERROR_INVALID_HANDLE, 400)                                                              \
    X(CUDA_ERROR_NOT_READY, 600)                                                                   \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709)                                                        \
    X(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, 712)                                              \
    X(CU_MEMORYTYPE_HOST, 1)                                                                       \
    X(CU_MEMORYTYPE_DEVICE, 2)                                                                     \
    X(CU_MEMORYTYPE_UNIFIED, 4)                                                                    \
    X(CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                                             \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                                                         \
    X(CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                                           \
    X(CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                                                          \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                                                      \
    X(CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 10)                                         \
    X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                                                   \
    X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                                                         \
    X(CU_MEM_ATTACH_GLOBAL, 1)                                                                     \
    X(CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                                                       \
    X(CU_STREAM_NON_BLOCKING, 1)                                                                   \
    X(CU_STREAM_WAIT_VALUE_GEQ, 0)

/* The result of each is a CUresult. */
#define CUDA_CALLS(X)                                                                              \
    X(cuInit, unsigned flags)                                                                      \
    X(cuGetErrorName, CUresult code, const char **name)                                            \
    X(cuDeviceGetCount, int *count)                                                                \
    X(cuDeviceGet, CUdevice *device, int ordinal)                                                  \
    X(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device)                               \
    X(cuDevicePrimaryCtxRelease_v2, CUdevice device)                                               \
    X(cuDevicePrimaryCtxReset_v2, CUdevice device)                                                 \
    X(cuCtxGetId, CUcontext context, unsigned long long *id)                                       \
    X(cuCtxGetCurrent, CUcontext *context)                                                         \
    X(cuCtxSetCurrent, CUcontext context)                                                          \
    X(cuCtxPushCurrent_v2, CUcontext context)                                                      \
    X(cuCtxPopCurrent_v2, CUcontext *context)                                                      \
    X(cuCtxSynchronize, void)                                                                      \
    X(cuPointerGetAttributes, unsigned count, CUpointer_attribute *attributes, void **values,      \
      CUdeviceptr address)                                                                         \
    X(cuMemAlloc_v2, CUdeviceptr *address, size_t size)                                            \
    X(cuMemAllocManaged, CUdeviceptr *address, size_t size, unsigned flags)                        \
    X(cuMemFree_v2, CUdeviceptr address)                                                           \
    X(cuMemHostAlloc, void **memory, size_t size, unsigned flags)                                  \
    X(cuMemFreeHost, void *memory)                                                                 \
    X(cuMemHostRegister_v2, void *memory, size_t size, unsigned flags)                             \
    X(cuMemHostUnregister, void *memory)                                                           \
    X(cuMemHostGetDevicePointer_v2, CUdeviceptr *address, void *memory, unsigned flags)            \
    X(cuIpcGetMemHandle, CUipcMemHandle *handle, CUdeviceptr address)                              \
    X(cuIpcOpenMemHandle_v2, CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)          \
    X(cuIpcCloseMemHandle, CUdeviceptr address)                                                    \
    X(cuMemcpy, CUdeviceptr to, CUdeviceptr from, size_t size)                                     \
    X(cuMemcpyAsync, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)               \
    X(cuMemcpy2DAsync_v2, const CUDA_MEMCPY2D *rows, CUstream stream)                              \
    X(cuStreamCreate, CUstream *stream, unsigned flags)                                            \
    X(cuStreamDestroy_v2, CUstream stream)                                                         \
    X(cuStreamGetCtx, CUstream stream, CUcontext *context)                                         \
    X(cuStreamSynchronize, CUstream stream)                                                        \
    X(cuStreamWaitValue32_v2, CUstream stream, CUdeviceptr address, unsigned value,                \
      unsigned flags)                                                                              \
    X(cuStreamWriteValue32_v2, CUstream stream, CUdeviceptr address, unsigned value,               \
      unsigned flags)                                                                              \
    X(cuLaunchHostFunc, CUstream stream, CUhostFn function, void *argument)                        \
    X(cuEventCreate, CUevent *event, unsigned flags)                                               \
    X(cuEventDestroy_v2, CUevent event)                                                            \
    X(cuEventRecord, CUevent event, CUstream stream)                                               \
    X(cuEventQuery, CUevent event)                                                                 \
    X(cuEventSynchronize, CUevent event)

#define CUDA_DEFINE_CONSTANT(name, value) name = (value),
enum {
    CUDA_CONSTANTS(CUDA_DEFINE_CONSTANT)
};

typedef int CUresult;
typedef int CUdevice;
typedef int CUmemorytype;
typedef int CUpointer_attribute;
typedef unsigned long long CUdeviceptr;
typedef struct context *CUcontext;
typedef struct stream *CUstream;
typedef struct event *CUevent;
typedef void (*CUhostFn)(void *argument);

typedef struct {
    char reserved[64];
} CUipcMemHandle;

struct rows_end {
    size_t x;
    size_t y;
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    void *array;
    size_t pitch;
};

typedef struct {
    struct rows_end from;
    struct rows_end to;
    size_t width;
    size_t height;
} CUDA_MEMCPY2D;

static inline void *pointer_to(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}
