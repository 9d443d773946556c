#include "mpi/api/counted/wrapped.h"

#include "mpi/counters/counters.h"
#include "mpi/util/timing.h"

#include <dlfcn.h>

int64_t timing_now(void)
{
    return clock_nanoseconds();
}

/* It is there, since the loader hides the wrapper of a function that is not. */
wrapped_function *wrapped_find(wrapped_function *_Atomic *cache, const char *name)
{
    wrapped_function *function = *cache;
    if (!function) {
        *(void **)&function = dlsym(RTLD_NEXT, name);
        *cache = function;
    }
    return function;
}

EXPORTED int PMPI_Pcontrol(int level, ...);
EXPORTED int PMPI_Pcontrol(int level, ...)
{
    static wrapped_function *_Atomic cache;
    counters_control(level);
    return ((int (*)(int, ...))wrapped_find(&cache, "PMPI_Pcontrol"))(level);
}
EXPORTED int MPI_Pcontrol(int level, ...) __attribute__((weak, alias("PMPI_Pcontrol")));
