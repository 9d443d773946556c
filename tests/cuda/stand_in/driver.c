/* The driver's start and end, and what every call does first. */
#include "tests/cuda/stand_in/driver.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_MISUSED = 70
};

pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
struct counts counts;
_Thread_local bool is_in_host_function;

static _Thread_local const char *current_call = "a stream";
static pid_t initialized_by;

void driver_fail(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "CUDA stand-in: %s: %s\n", current_call, text);
    _exit(EXIT_MISUSED);
}

void *driver_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        driver_fail("the host is out of memory");
    return memory;
}

CUresult driver_enter(const char *call, enum need need)
{
    pthread_mutex_lock(&driver_lock);
    current_call = call;
    if (is_in_host_function)
        driver_fail("a host function may not call CUDA");
    if (need != NEEDS_NOTHING && !initialized_by)
        return CUDA_ERROR_NOT_INITIALIZED;
    if (need == NEEDS_CONTEXT && !context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (need == NEEDS_CONTEXT && context_current()->id == 0)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return CUDA_SUCCESS;
}

void driver_leave(const CUresult *entered)
{
    (void)entered;
    pthread_mutex_unlock(&driver_lock);
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    if (flags != 0)
        return CUDA_ERROR_INVALID_VALUE;
    initialized_by = getpid();
    return CUDA_SUCCESS;
}

#define NAME_AND_VALUE(name, value) {#name, value},

CUresult cuGetErrorName(CUresult code, const char **name)
{
    /* The errors come first. */
    static const struct {
        const char *name;
        int value;
    } constants[] = {CUDA_CONSTANTS(NAME_AND_VALUE)};

    *name = NULL;
    for (size_t i = 0; i < sizeof constants / sizeof *constants && !*name; i++)
        if (constants[i].value == code)
            *name = constants[i].name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void append_counts(const char *path)
{
    FILE *file = fopen(path, "a");
    if (!file)
        driver_fail("cannot append to %s", path);
    fprintf(file,
            "ipc_opens=%" PRIu64 " ipc_most_open=%" PRIu64 " bytes_to_device=%" PRIu64
            " bytes_to_host=%" PRIu64 " bytes_on_device=%" PRIu64 " bytes_by_ipc=%" PRIu64 "\n",
            counts.ipc_opens, counts.ipc_most_open, counts.bytes_to_device, counts.bytes_to_host,
            counts.bytes_on_device, counts.bytes_by_ipc);
    fclose(file);
}

__attribute__((destructor)) static void check_at_exit(void)
{
    if (initialized_by != getpid())
        return;
    pthread_mutex_lock(&driver_lock);
    current_call = "at exit";
    blocks_check_at_exit();
    streams_check_at_exit();
    events_check_at_exit();
    const char *path = getenv("VOLLEY_TEST_CUDA_COUNTS");
    if (path)
        append_counts(path);
    pthread_mutex_unlock(&driver_lock);
}
