/* The back end for NVIDIA's driver. */
#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "mpi/device/cuda_driver.h"
#include "mpi/device/device.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct device_handle) == sizeof(struct cuda_ipc_handle), "it is copied");

/* It lasts as long as the process. A reset gives a context's handle a new id, and destroys all that
 * was made in it. */
struct device_context {
    struct list_link link;
    struct cuda_context *handle;
    unsigned long long id;
    bool is_retained; /* by us, as the primary context of `device` */
    int device;
    struct list spare_queues;
};

struct device_queue {
    struct list_link link;
    struct device_context *context;
    struct cuda_stream *stream;
    struct cuda_event *marks[DEVICE_MARKS];
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration cannot have them */
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
static struct {
    CUDA_DRIVER_CALLS(DECLARE)
} driver;

static void (*report_fatal)(const char *format, ...);
static _Thread_local char last_error[128];

/* The mutex guards loading, the list of contexts, and their spare queues. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_loaded;
static const char *missing_call;
static struct list contexts;

static bool succeeded(const char *call, int result)
{
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    snprintf(last_error, sizeof last_error, "%s gave %s (%d)", call, name ? name : "an error",
             result);
    return false;
}

static void require(const char *call, int result)
{
    if (!succeeded(call, result))
        report_fatal("cannot use GPU memory: %s", last_error);
}

#define TRY(name, ...) succeeded(#name, driver.name(__VA_ARGS__))
#define REQUIRE(name, ...) require(#name, driver.name(__VA_ARGS__))

const char *device_last_error(void)
{
    return last_error;
}

/* Finding the driver. */

static void look_up(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    if (!address)
        missing_call = name;
}

bool device_has_driver(void)
{
    if (atomic_load_explicit(&is_loaded, memory_order_acquire))
        return true;
    void *library = loader_watch_find(CUDA_DRIVER_NAME);
    if (!library)
        return false;
    pthread_mutex_lock(&mutex);
    if (!is_loaded) {
#define LOOK_UP(name, ...) look_up(library, #name, (void *)&driver.name);
        CUDA_DRIVER_CALLS(LOOK_UP)
        is_loaded = true;
    }
    pthread_mutex_unlock(&mutex);
    return true;
}

void device_start(void (*fatal)(const char *format, ...))
{
    report_fatal = fatal;
    loader_watch_start(CUDA_DRIVER_NAME);
}

/* A program may ask before it loads the driver, in order to decide whether to. */
bool device_is_supported(void)
{
    void *library = loader_open_quietly(CUDA_DRIVER_NAME, 0);
    if (!library)
        return false;
    bool is_complete = true;
#define CHECK(name, ...) is_complete &= dlsym(library, #name) != NULL;
    CUDA_DRIVER_CALLS(CHECK)
    dlclose(library);
    return is_complete;
}

/* Memory. */

static cuda_address to_driver(const void *address)
{
    return (uintptr_t)address;
}

static char *from_driver(cuda_address address)
{
    return (char *)(uintptr_t)address; /* NOLINT(*-no-int-to-ptr) */
}

bool device_query(const void *address, struct device_memory *memory)
{
    if (!device_has_driver() || !driver.cuPointerGetAttributes)
        return false;
    /* The driver writes only one byte of some of these. */
    unsigned type = 0, is_managed = 0, is_shareable = 0;
    int ordinal = 0;
    unsigned long long id = 0;
    cuda_address start = 0;
    size_t size = 0;
    struct cuda_context *context = NULL;
    int attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_BUFFER_ID,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_CONTEXT,
    };
    void *values[] = {&type, &is_managed, &is_shareable, &ordinal,
                      &id,   &start,      &size,         (void *)&context};
    /* It fails until the program has initialised the driver. */
    int result =
        driver.cuPointerGetAttributes(COUNT_OF(attributes), attributes, values, to_driver(address));
    if (result != CUDA_SUCCESS || (type != CU_MEMORYTYPE_DEVICE && !is_managed))
        return false;
    if (missing_call)
        report_fatal("cannot use GPU memory: the driver lacks %s; it must be for CUDA 12 or later",
                     missing_call);
    *memory = (struct device_memory){
        .is_managed = is_managed,
        .is_shareable = is_shareable && !is_managed,
        .ordinal = ordinal,
        .id = id,
        .start = from_driver(start),
        .size = size,
        .context = context,
    };
    return true;
}

/* Contexts. */

static bool is_alive(const struct device_context *context)
{
    unsigned long long id;
    return driver.cuCtxGetId(context->handle, &id) == CUDA_SUCCESS && id == context->id;
}

static void enter(const struct device_context *context)
{
    REQUIRE(cuCtxPushCurrent_v2, context->handle);
}

static void leave(void)
{
    struct cuda_context *ignored;
    REQUIRE(cuCtxPopCurrent_v2, &ignored);
}

/* Under the mutex. */
static struct device_context *context_for(struct cuda_context *handle)
{
    unsigned long long id;
    REQUIRE(cuCtxGetId, handle, &id);
    LIST_EACH (known, &contexts, struct device_context, link)
        if (known->id == id)
            return known;
    struct device_context *context = memory_zeroed(1, sizeof *context);
    context->handle = handle;
    context->id = id;
    list_prepend(&contexts, &context->link);
    return context;
}

/* Memory from a pool, or that the program has mapped itself, belongs to no context. */
static struct device_context *primary_context(int ordinal)
{
    int device;
    struct cuda_context *handle;
    REQUIRE(cuDeviceGet, &device, ordinal);
    REQUIRE(cuDevicePrimaryCtxRetain, &handle, device);
    struct device_context *context = context_for(handle);
    if (context->is_retained)
        REQUIRE(cuDevicePrimaryCtxRelease_v2, device);
    context->is_retained = true;
    context->device = device;
    return context;
}

static struct device_context *context_of(const struct device_memory *memory)
{
    pthread_mutex_lock(&mutex);
    struct device_context *context =
        memory->context ? context_for(memory->context) : primary_context(memory->ordinal);
    pthread_mutex_unlock(&mutex);
    return context;
}

/* Queues. */

static struct device_queue *create_queue(struct device_context *context)
{
    struct device_queue *queue = memory_zeroed(1, sizeof *queue);
    queue->context = context;
    enter(context);
    REQUIRE(cuStreamCreate, &queue->stream, CU_STREAM_NON_BLOCKING);
    for (int mark = 0; mark < DEVICE_MARKS; mark++)
        REQUIRE(cuEventCreate, &queue->marks[mark], CU_EVENT_DISABLE_TIMING);
    leave();
    return queue;
}

static void destroy_queue(struct device_queue *queue)
{
    if (is_alive(queue->context)) {
        enter(queue->context);
        for (int mark = 0; mark < DEVICE_MARKS; mark++)
            driver.cuEventDestroy_v2(queue->marks[mark]);
        driver.cuStreamDestroy_v2(queue->stream);
        leave();
    }
    free(queue);
}

struct device_queue *device_queue_take(const struct device_memory *memory)
{
    struct device_context *context = context_of(memory);
    pthread_mutex_lock(&mutex);
    struct device_queue *queue = LIST_ITEM(context->spare_queues.first, struct device_queue, link);
    if (queue)
        list_remove(&context->spare_queues, &queue->link);
    pthread_mutex_unlock(&mutex);
    return queue ? queue : create_queue(context);
}

void device_queue_finish(struct device_queue *queue)
{
    enter(queue->context);
    REQUIRE(cuStreamSynchronize, queue->stream);
    leave();
}

void device_queue_give(struct device_queue *queue)
{
    if (!queue)
        return;
    device_queue_finish(queue);
    pthread_mutex_lock(&mutex);
    list_prepend(&queue->context->spare_queues, &queue->link);
    pthread_mutex_unlock(&mutex);
}

struct device_queue *device_queue_wrap(void *stream)
{
    struct cuda_context *handle;
    if (!device_has_driver() || missing_call) {
        snprintf(last_error, sizeof last_error,
                 "the program has loaded no driver for CUDA 12 or later");
        return NULL;
    }
    if (!TRY(cuStreamGetCtx, stream, &handle))
        return NULL;
    struct device_queue *queue = memory_zeroed(1, sizeof *queue);
    queue->context = context_of(&(struct device_memory){.context = handle});
    queue->stream = stream;
    return queue;
}

void device_release_unused(void)
{
    pthread_mutex_lock(&mutex);
    LIST_EACH (context, &contexts, struct device_context, link) {
        LIST_EACH (queue, &context->spare_queues, struct device_queue, link)
            destroy_queue(queue);
        context->spare_queues = (struct list){0};
        if (context->is_retained)
            driver.cuDevicePrimaryCtxRelease_v2(context->device);
        context->is_retained = false;
    }
    pthread_mutex_unlock(&mutex);
}

static struct cuda_copy_side copy_side(const void *address, size_t pitch)
{
    return (struct cuda_copy_side){
        .memory_type = CU_MEMORYTYPE_UNIFIED, .address = to_driver(address), .pitch = pitch};
}

void device_queue_copy(struct device_queue *queue, struct device_copy copy)
{
    enter(queue->context);
    if (copy.rows > 1) {
        struct cuda_copy_2d rows = {copy_side(copy.from, copy.from_pitch),
                                    copy_side(copy.to, copy.to_pitch), copy.width, copy.rows};
        REQUIRE(cuMemcpy2DAsync_v2, &rows, queue->stream);
    } else {
        REQUIRE(cuMemcpyAsync, to_driver(copy.to), to_driver(copy.from), copy.width, queue->stream);
    }
    leave();
}

void device_queue_mark(struct device_queue *queue, int mark)
{
    enter(queue->context);
    REQUIRE(cuEventRecord, queue->marks[mark], queue->stream);
    leave();
}

bool device_queue_has_passed(struct device_queue *queue, int mark)
{
    enter(queue->context);
    int result = driver.cuEventQuery(queue->marks[mark]);
    leave();
    if (result == CUDA_ERROR_NOT_READY)
        return false;
    require("cuEventQuery", result);
    return true;
}

static cuda_address address_on_device(_Atomic uint32_t *flag)
{
    cuda_address address;
    REQUIRE(cuMemHostGetDevicePointer_v2, &address, (void *)flag, 0);
    return address;
}

void device_queue_write(struct device_queue *queue, _Atomic uint32_t *flag, uint32_t value)
{
    enter(queue->context);
    REQUIRE(cuStreamWriteValue32_v2, queue->stream, address_on_device(flag), value,
            CU_STREAM_WRITE_VALUE_DEFAULT);
    leave();
}

void device_queue_wait(struct device_queue *queue, _Atomic uint32_t *flag, uint32_t value)
{
    enter(queue->context);
    REQUIRE(cuStreamWaitValue32_v2, queue->stream, address_on_device(flag), value,
            CU_STREAM_WAIT_VALUE_GEQ);
    leave();
}

/* Pinning. */

bool device_pin(struct device_pin *pin, struct device_queue *queue, void *memory, size_t size)
{
    if (pin->context && is_alive(pin->context))
        return true;
    enter(queue->context);
    bool is_pinned = TRY(cuMemHostRegister_v2, memory, size,
                         CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    leave();
    pin->context = is_pinned ? queue->context : NULL;
    return is_pinned;
}

void device_unpin(struct device_pin *pin, void *memory)
{
    if (pin->context && is_alive(pin->context)) {
        enter(pin->context);
        driver.cuMemHostUnregister(memory);
        leave();
    }
    pin->context = NULL;
}

/* Sharing. */

bool device_export(const struct device_memory *memory, struct device_handle *handle)
{
    struct cuda_ipc_handle exported = {0};
    enter(context_of(memory));
    bool is_exported = TRY(cuIpcGetMemHandle, &exported, to_driver(memory->start));
    leave();
    memcpy(handle, &exported, sizeof exported);
    return is_exported;
}

bool device_import(struct device_mapping *mapping, struct device_queue *queue,
                   const struct device_handle *handle)
{
    struct cuda_ipc_handle exported;
    memcpy(&exported, handle, sizeof exported);
    cuda_address start = 0;
    enter(queue->context);
    bool is_open = TRY(cuIpcOpenMemHandle_v2, &start, exported, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    leave();
    *mapping = (struct device_mapping){from_driver(start), queue->context};
    return is_open;
}

bool device_mapping_suits(const struct device_mapping *mapping, const struct device_queue *queue)
{
    return mapping->context == queue->context;
}

void device_unmap(struct device_mapping *mapping)
{
    if (!is_alive(mapping->context))
        return;
    enter(mapping->context);
    driver.cuIpcCloseMemHandle(to_driver(mapping->start));
    leave();
}
