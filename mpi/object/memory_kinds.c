#include "mpi/object/memory_kinds.h"

#include "base/buffer.h"
#include "mpi/device/device.h"
#include "mpi/wireup/wireup.h"

#include <pthread.h>

#define ALWAYS "mpi,system"
#define SUPPORTED ALWAYS ",mpi:alloc_mem,mpi:win_allocate,mpi:win_allocate_shared"
#define CUDA "cuda,cuda:device,cuda:host,cuda:managed"

static bool is_listed(struct bytes kind, const char *list)
{
    for (struct bytes rest = bytes_of(list); rest.len > 0;)
        if (bytes_equal(bytes_split(&rest, ','), kind))
            return true;
    return false;
}

static bool is_supported(struct bytes kind)
{
    return is_listed(kind, SUPPORTED) || (is_listed(kind, CUDA) && device_is_supported());
}

/* What the launcher was told to ask for, or NULL. */
static char *inherited;

static void ask_launcher(void)
{
    inherited = wireup_memory_kinds();
}

char *memory_kinds_grant(const char *requested)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!requested) {
        pthread_once(&once, ask_launcher);
        requested = inherited ? inherited : "";
    }
    struct buffer granted = {0};
    buffer_append(&granted, bytes_of(ALWAYS));
    for (struct bytes rest = bytes_of(requested); rest.len > 0;) {
        struct bytes kind = bytes_split(&rest, ',');
        if (is_supported(kind) && !is_listed(kind, buffer_text(&granted))) {
            buffer_append_char(&granted, ',');
            buffer_append(&granted, kind);
        }
    }
    return buffer_take(&granted);
}

bool memory_kinds_are_supported(const char *kinds)
{
    for (struct bytes rest = bytes_of(kinds); rest.len > 0;)
        if (!is_supported(bytes_split(&rest, ',')))
            return false;
    return true;
}
