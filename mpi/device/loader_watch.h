/* loader_watch: notices that the program has loaded a library, at the cost of one test.
 *
 * The dynamic loader appends each new object to the list that debuggers read. So it is enough to
 * watch the `next` pointer of the last object, which must stay loaded. At first that is the one
 * that was last when MPI started. A later one may be a plug-in that the program means to unload, so
 * an empty module of our own is then loaded behind it. */
#pragma once

#include "mpi/util/compiler.h"

#include <stdatomic.h>
#include <stdbool.h>

struct link_map;

extern HIDDEN struct link_map *const *_Atomic loader_watched;

/* If false, the library that loader_watch_start named is not loaded. */
static inline bool loader_watch_has_fired(void)
{
    struct link_map *const *next = atomic_load_explicit(&loader_watched, memory_order_relaxed);
    return UNLIKELY(__atomic_load_n(next, __ATOMIC_RELAXED));
}

/* Does nothing if the library NAME is loaded already, so the watch then stays fired. */
void loader_watch_start(const char *name);

/* Returns the handle of NAME if the program has loaded it, and otherwise NULL. After many calls in
 * vain, it resets the watch. All calls must give one name. */
void *loader_watch_find(const char *name);

/* A lazy dlopen that leaves nothing for dlerror. */
void *loader_open_quietly(const char *name, int flags);
