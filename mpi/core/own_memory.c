#include "mpi/core/own_memory.h"

#include "base/memory.h"
#include "mpi/transport/node.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Most children exec at once, so a fork copies no more than this. The rest is copied page by page
 * as the child writes to it; until then the child sees what the parent writes there. */
enum {
    COPIED_AT_FORK_MAX = 16 << 20
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list listed;

static char *make_copy(const struct own_memory *memory)
{
    char *copy = mmap(NULL, memory->size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    return copy == MAP_FAILED ? NULL : memcpy(copy, memory->base, memory->size);
}

static void before_fork(void)
{
    size_t room = COPIED_AT_FORK_MAX;
    pthread_mutex_lock(&mutex);
    for (struct list_link *link = listed.first; link; link = link->next) {
        struct own_memory *memory = CONTAINER_OF(link, struct own_memory, link);
        bool fits = memory->size <= room;
        if (fits)
            room -= memory->size;
        /* System V memory cannot be mapped privately. */
        memory->copy = fits || overflow_has(memory->offset) ? make_copy(memory) : NULL;
    }
}

static void in_parent(void)
{
    for (struct list_link *link = listed.first; link; link = link->next) {
        const struct own_memory *memory = CONTAINER_OF(link, struct own_memory, link);
        if (memory->copy)
            munmap(memory->copy, memory->size);
    }
    pthread_mutex_unlock(&mutex);
}

static bool make_private(const struct own_memory *memory)
{
    if (!memory->copy)
        return node_map_privately(memory->base, memory->offset, memory->size);
    return mremap(memory->copy, memory->size, memory->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                  memory->base) != MAP_FAILED;
}

static void in_child(void)
{
    for (struct list_link *link; (link = listed.first);) {
        struct own_memory *memory = CONTAINER_OF(link, struct own_memory, link);
        if (!make_private(memory))
            mprotect(memory->base, memory->size, PROT_READ);
        memory->offset = 0;
        list_remove(&listed, link);
    }
    pthread_mutex_unlock(&mutex);
}

static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void own_memory_add(struct own_memory *memory, char *base, size_t size, uint64_t offset)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    size_t page = (size_t)getpagesize();
    size_t skipped = (uintptr_t)base % page;
    memory->base = base - skipped;
    memory->size = roundup(skipped + size, page);
    memory->offset = offset - skipped;
    pthread_mutex_lock(&mutex);
    list_append(&listed, &memory->link);
    pthread_mutex_unlock(&mutex);
}

void own_memory_remove(struct own_memory *memory)
{
    if (!memory->offset)
        return;
    pthread_mutex_lock(&mutex);
    list_remove(&listed, &memory->link);
    pthread_mutex_unlock(&mutex);
}

uint64_t own_memory_find(const void *base, size_t size)
{
    uint64_t offset = 0;
    pthread_mutex_lock(&mutex);
    for (struct list_link *link = listed.last; link && !offset; link = link->previous) {
        const struct own_memory *memory = CONTAINER_OF(link, struct own_memory, link);
        size_t skipped = (uintptr_t)base - (uintptr_t)memory->base;
        if (skipped < memory->size && size <= memory->size - skipped)
            offset = memory->offset + skipped;
    }
    pthread_mutex_unlock(&mutex);
    return offset;
}
