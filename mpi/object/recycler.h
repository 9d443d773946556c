/* recycler: keeps a few freed blocks of one size, for objects that programs make and free again and
 * again. malloc and free would be a third of what such an object costs. With threads on it stands
 * aside, and so it must not serve what any thread may make at any time. */
#pragma once

#include "base/memory.h"
#include "mpi/util/threads.h"

#include <stdlib.h>

#define RECYCLED_MAX (KEEPS_FREED_BLOCKS ? 8 : 0)

/* Starts zeroed. */
struct recycler {
    int count;
    void *blocks[RECYCLED_MAX + 1];
};

/* Not zeroed. SIZE is always the same. */
HOT void *recycler_take(struct recycler *recycler, size_t size)
{
    if (!threads_on && recycler->count > 0)
        return recycler->blocks[--recycler->count];
    return memory_check(malloc(size));
}

HOT void recycler_give(struct recycler *recycler, void *block)
{
    if (!threads_on && recycler->count < RECYCLED_MAX)
        recycler->blocks[recycler->count++] = block;
    else
        free(block);
}
