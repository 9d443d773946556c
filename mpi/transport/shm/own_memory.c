#include "mpi/transport/shm/own_memory.h"

#include "base/memory.h"
#include "mpi/transport/shm/shm_segment.h"

#include <pthread.h>
#include <search.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list listed;
static void *by_address; /* the same, as a tree of tsearch */

/* Those that overlap are equal. */
static int compare_addresses(const void *a, const void *b)
{
    const struct own_memory *left = a;
    const struct own_memory *right = b;
    if ((uintptr_t)left->base + left->size <= (uintptr_t)right->base)
        return -1;
    return (uintptr_t)right->base + right->size <= (uintptr_t)left->base;
}

static void unlist(struct own_memory *memory)
{
    list_remove(&listed, &memory->link);
    tdelete(memory, &by_address, compare_addresses);
}

/* A private mapping of the file would be cheaper, but the child would see the parent's later writes
 * in it. system, popen and posix_spawn run no fork handler, and so copy nothing. */
static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
    for (struct list_link *link = listed.first; link; link = link->next) {
        struct own_memory *memory = CONTAINER_OF(link, struct own_memory, link);
        char *copy = MAP_FAILED;
        if (!memory->is_spare)
            copy = mmap(NULL, memory->size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        memory->copy = copy == MAP_FAILED ? NULL : copy;
        if (memory->copy)
            shm_segment_copy_touched(copy, memory->base, memory->offset, memory->size);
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
    return memory->copy && mremap(memory->copy, memory->size, memory->size,
                                  MREMAP_MAYMOVE | MREMAP_FIXED, memory->base) != MAP_FAILED;
}

static void in_child(void)
{
    for (struct list_link *link; (link = listed.first);) {
        struct own_memory *memory = CONTAINER_OF(link, struct own_memory, link);
        /* Without memory for a copy, a child can still exec. */
        if (!make_private(memory))
            mprotect(memory->base, memory->size, PROT_NONE);
        memory->offset = 0;
        unlist(memory);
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
    memory_check(tsearch(memory, &by_address, compare_addresses));
    pthread_mutex_unlock(&mutex);
}

void own_memory_remove(struct own_memory *memory)
{
    if (!memory->offset)
        return;
    pthread_mutex_lock(&mutex);
    unlist(memory);
    pthread_mutex_unlock(&mutex);
}

uint64_t own_memory_find(const void *base, size_t size)
{
    uint64_t offset = 0;
    pthread_mutex_lock(&mutex);
    struct own_memory first_byte = {.base = (char *)base, .size = 1};
    struct own_memory **found = tfind(&first_byte, &by_address, compare_addresses);
    if (found) {
        size_t skipped = (uintptr_t)base - (uintptr_t)(*found)->base;
        if (size <= (*found)->size - skipped)
            offset = (*found)->offset + skipped;
    }
    pthread_mutex_unlock(&mutex);
    return offset;
}
