/* cuda_driver: the calls and constants of libcuda.so.1 that we use, so that a build needs no
 * toolkit. A name without its suffix would be an older call with other arguments. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CUDA_DRIVER_NAME "libcuda.so.1"

struct cuda_context;
struct cuda_event;
struct cuda_stream;

/* CUdeviceptr. With unified addressing it also holds a host address. */
typedef unsigned long long cuda_address;

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_NOT_READY = 600,
};

/* Each with the type of its value. */
enum {
    CU_POINTER_ATTRIBUTE_CONTEXT = 1,                     /* struct cuda_context * */
    CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2,                 /* unsigned */
    CU_POINTER_ATTRIBUTE_BUFFER_ID = 7,                   /* unsigned long long */
    CU_POINTER_ATTRIBUTE_IS_MANAGED = 8,                  /* unsigned */
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,              /* int */
    CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE = 10, /* unsigned */
    CU_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11,           /* cuda_address */
    CU_POINTER_ATTRIBUTE_RANGE_SIZE = 12,                 /* size_t */
};

enum {
    CU_MEMORYTYPE_DEVICE = 2,
    CU_MEMORYTYPE_UNIFIED = 4,
    CU_STREAM_NON_BLOCKING = 1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_MEMHOSTREGISTER_PORTABLE = 1,
    CU_MEMHOSTREGISTER_DEVICEMAP = 2,
    CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1,
    CU_STREAM_WAIT_VALUE_GEQ = 0,
    CU_STREAM_WRITE_VALUE_DEFAULT = 0,
};

/* CUipcMemHandle */
struct cuda_ipc_handle {
    char bytes[64];
};

/* One side of a CUDA_MEMCPY2D. We set only the type, which is unified, the address and the pitch.
 */
struct cuda_copy_side {
    size_t x;
    size_t y;
    int memory_type;
    const void *host;
    cuda_address address;
    void *array;
    size_t pitch;
};

/* CUDA_MEMCPY2D */
struct cuda_copy_2d {
    struct cuda_copy_side from;
    struct cuda_copy_side to;
    size_t width;
    size_t height;
};

/* X(name, parameters...). Each returns a CUresult. All of them are in CUDA 12.0's driver. */
#define CUDA_DRIVER_CALLS(X)                                                                       \
    X(cuGetErrorName, int result, const char **name)                                               \
    X(cuPointerGetAttributes, unsigned count, int *attributes, void **values, cuda_address)        \
    X(cuDeviceGet, int *device, int ordinal)                                                       \
    X(cuDevicePrimaryCtxRetain, struct cuda_context **, int device)                                \
    X(cuDevicePrimaryCtxRelease_v2, int device)                                                    \
    X(cuCtxGetId, struct cuda_context *, unsigned long long *id)                                   \
    X(cuCtxPushCurrent_v2, struct cuda_context *)                                                  \
    X(cuCtxPopCurrent_v2, struct cuda_context **)                                                  \
    X(cuStreamCreate, struct cuda_stream **, unsigned flags)                                       \
    X(cuStreamDestroy_v2, struct cuda_stream *)                                                    \
    X(cuStreamGetCtx, struct cuda_stream *, struct cuda_context **)                                \
    X(cuStreamSynchronize, struct cuda_stream *)                                                   \
    X(cuStreamWaitValue32_v2, struct cuda_stream *, cuda_address, uint32_t value, unsigned flags)  \
    X(cuStreamWriteValue32_v2, struct cuda_stream *, cuda_address, uint32_t value, unsigned flags) \
    X(cuEventCreate, struct cuda_event **, unsigned flags)                                         \
    X(cuEventDestroy_v2, struct cuda_event *)                                                      \
    X(cuEventRecord, struct cuda_event *, struct cuda_stream *)                                    \
    X(cuEventQuery, struct cuda_event *)                                                           \
    X(cuMemcpyAsync, cuda_address to, cuda_address from, size_t size, struct cuda_stream *)        \
    X(cuMemcpy2DAsync_v2, const struct cuda_copy_2d *, struct cuda_stream *)                       \
    X(cuMemHostRegister_v2, void *memory, size_t size, unsigned flags)                             \
    X(cuMemHostUnregister, void *memory)                                                           \
    X(cuMemHostGetDevicePointer_v2, cuda_address *, void *memory, unsigned flags)                  \
    X(cuIpcGetMemHandle, struct cuda_ipc_handle *, cuda_address start)                             \
    X(cuIpcOpenMemHandle_v2, cuda_address *start, struct cuda_ipc_handle, unsigned flags)          \
    X(cuIpcCloseMemHandle, cuda_address start)
