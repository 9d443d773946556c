#include "mpi/device/pinned.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    BLOCK_MIN = 64 << 10,
    POOL_MAX = 512 << 20,
    /* Large blocks leave this much of the pool to the small ones, which messages need. */
    SMALL_BLOCK_MAX = 4 << 20,
    SMALL_BLOCKS_ROOM = 64 << 20,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct list spares;
static size_t pool_size; /* with the blocks that are in use */

struct pinned *pinned_take_sparse(size_t size)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    struct pinned *block = memory_zeroed(1, sizeof *block);
    block->memory = memory_check(memory == MAP_FAILED ? NULL : memory);
    block->size = size;
    return block;
}

static void destroy(struct pinned *block)
{
    device_unpin(&block->pin, block->memory);
    munmap(block->memory, block->size);
    free(block);
}

/* With few sizes, blocks fit later requests. */
static size_t block_size_for(size_t size)
{
    size_t rounded = BLOCK_MIN;
    while (rounded < size && rounded < POOL_MAX)
        rounded *= 2;
    return rounded < size ? size : rounded;
}

static struct pinned *find_smallest_spare(size_t size)
{
    struct pinned *best = NULL;
    LIST_EACH (block, &spares, struct pinned, link)
        if (block->size >= size && (!best || block->size < best->size))
            best = block;
    return best;
}

/* NULL if the pool would grow beyond LIMIT. */
static struct pinned *take_from_pool(size_t size, size_t limit)
{
    size = block_size_for(size);
    pthread_mutex_lock(&mutex);
    struct pinned *block = find_smallest_spare(size);
    bool wastes_large = block && size <= SMALL_BLOCK_MAX && block->size > SMALL_BLOCK_MAX;
    if ((!block || wastes_large) && pool_size + size <= limit) {
        block = pinned_take_sparse(size);
        block->is_pooled = true;
        pool_size += size;
    } else if (block) {
        list_remove(&spares, &block->link);
    }
    pthread_mutex_unlock(&mutex);
    return block;
}

struct pinned *pinned_take(struct device_queue *queue, size_t size)
{
    size_t limit = size > SMALL_BLOCK_MAX ? POOL_MAX - SMALL_BLOCKS_ROOM : POOL_MAX;
    struct pinned *block = take_from_pool(size, limit);
    if (!block)
        return pinned_take_sparse(size);
    if (queue)
        device_pin(&block->pin, queue, block->memory, block->size);
    return block;
}

struct pinned *pinned_take_surely(struct device_queue *queue, size_t size)
{
    struct pinned *block = take_from_pool(size, SIZE_MAX);
    if (device_pin(&block->pin, queue, block->memory, block->size))
        return block;
    pinned_give(block);
    return NULL;
}

void pinned_give(struct pinned *block)
{
    if (!block)
        return;
    if (!block->is_pooled) {
        destroy(block);
        return;
    }
    pthread_mutex_lock(&mutex);
    list_prepend(&spares, &block->link);
    pthread_mutex_unlock(&mutex);
}

/* The one that has been unused for longest, if the pool is beyond LIMIT. */
static struct pinned *take_surplus(size_t limit)
{
    pthread_mutex_lock(&mutex);
    struct pinned *block = pool_size > limit ? LIST_ITEM(spares.last, struct pinned, link) : NULL;
    if (block) {
        list_remove(&spares, &block->link);
        pool_size -= block->size;
    }
    pthread_mutex_unlock(&mutex);
    return block;
}

void pinned_trim(bool all)
{
    for (struct pinned *block; (block = take_surplus(all ? 0 : POOL_MAX));)
        destroy(block);
}
