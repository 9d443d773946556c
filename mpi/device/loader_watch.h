/* loader_watch: notices that the program has loaded a library, at the cost of one test in a program
 * that loads none after MPI has started.
 *
 * The dynamic loader appends each new object to the list that debuggers read. So it is enough to
 * watch the `next` pointer of the object that was last. We keep that object loaded. */
#pragma once

#include "mpi/util/compiler.h"

#include <stdbool.h>

struct link_map;

extern HIDDEN struct link_map *const *loader_watched;

/* False if nothing that was loaded after loader_watch_start is still there. True before that. */
static inline bool loader_watch_has_fired(void)
{
    return UNLIKELY(__atomic_load_n(loader_watched, __ATOMIC_RELAXED));
}

/* Does nothing if the library NAME is loaded already, so the watch then stays fired. */
void loader_watch_start(const char *name);

/* Returns the handle of NAME if the program has loaded it, and otherwise NULL. It is cheap while
 * nothing has been loaded since the last call, so all calls must give one name. */
void *loader_watch_find(const char *name);
