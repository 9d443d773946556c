/* driver: what the stand-in's files share. One lock guards all of its state. */
#pragma once

#include "base/list.h"
#include "tests/cuda/api.h"
#include "tests/cuda/stand_in.h"

#include <pthread.h>

#define DECLARE_CALL(name, ...) __attribute__((visibility("default"))) CUresult name(__VA_ARGS__);
CUDA_CALLS(DECLARE_CALL)

/* Begins a call: holds the lock until it returns, and returns at once if NEED is not met. */
#define ENTER(need)                                                                                \
    __attribute__((cleanup(driver_leave))) CUresult entered = driver_enter(__func__, need);        \
    if (entered != CUDA_SUCCESS)                                                                   \
    return entered

enum need {
    NEEDS_NOTHING,
    NEEDS_INIT,
    NEEDS_CONTEXT,
};

/* What this process has done so far. Managed memory counts as the device's. */
struct counts {
    uint64_t ipc_opens;
    uint64_t ipc_most_open;
    uint64_t bytes_to_device;
    uint64_t bytes_to_host;
    uint64_t bytes_on_device;
    uint64_t bytes_by_ipc; /* to or from another process's block, and not among the above */
};

extern pthread_mutex_t driver_lock;
extern struct counts counts;
extern _Thread_local bool is_in_host_function;

CUresult driver_enter(const char *call, enum need need);
void driver_leave(const CUresult *entered);

/* For what a real driver would let pass, or leave undefined. Ends the process. */
_Noreturn void driver_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zeroed. */
void *driver_allocate(size_t size) __attribute__((returns_nonnull));

enum {
    DEVICE_COUNT = 2
};

/* Each device has only its primary context. */
struct context {
    CUdevice device;
    int retains;
    uint64_t id; /* 0 from a reset until it is retained again */
};

extern struct context contexts[DEVICE_COUNT];

/* The calling thread's, or NULL. */
struct context *context_current(void);

/* Each destroys what belongs to CONTEXT. */
void blocks_reset(const struct context *context);
void streams_reset(const struct context *context);
void events_reset(const struct context *context);

/* Each fails the process if anything is left. */
void blocks_check_at_exit(void);
void streams_check_at_exit(void);
void events_check_at_exit(void);
