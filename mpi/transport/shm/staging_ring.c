#include "mpi/transport/shm/staging_ring.h"

#include "base/memory.h"
#include "mpi/transport/shm/shm_segment.h"

#include <pthread.h>

struct ring_set {
    struct list list;
    int room; /* for so many more */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct ring_set own = {.room = 8};
static struct ring_set of_peers = {.room = 64};

static struct staging_ring *map(struct ring_set *set, uint64_t offset)
{
    struct error ignored;
    char *memory = offset ? shm_segment_map(offset, STAGING_RING_SIZE, &ignored) : NULL;
    if (!memory)
        return NULL;
    struct staging_ring *ring = memory_zeroed(1, sizeof *ring);
    ring->memory = memory;
    ring->offset = offset;
    list_append(&set->list, &ring->link);
    set->room--;
    return ring;
}

static struct staging_ring *find_or_add_own(void)
{
    LIST_EACH (ring, &own.list, struct staging_ring, link)
        if (!ring->is_in_use)
            return ring;
    struct error ignored;
    return own.room > 0 ? map(&own, shm_segment_allocate(STAGING_RING_SIZE, &ignored)) : NULL;
}

static struct staging_ring *find_or_add_of_peer(uint64_t offset)
{
    LIST_EACH (ring, &of_peers.list, struct staging_ring, link)
        if (ring->offset == offset)
            return ring;
    return of_peers.room > 0 ? map(&of_peers, offset) : NULL;
}

static void pin(struct staging_ring *ring, struct device_queue *queue)
{
    if (ring && queue)
        device_pin(&ring->pin, queue, ring->memory, STAGING_RING_SIZE);
}

struct staging_ring *staging_ring_take(struct device_queue *queue)
{
    pthread_mutex_lock(&mutex);
    struct staging_ring *ring = find_or_add_own();
    if (ring)
        ring->is_in_use = true;
    pin(ring, queue);
    pthread_mutex_unlock(&mutex);
    return ring;
}

struct staging_ring *staging_ring_of_peer(uint64_t offset, struct device_queue *queue)
{
    pthread_mutex_lock(&mutex);
    struct staging_ring *ring = find_or_add_of_peer(offset);
    pin(ring, queue);
    pthread_mutex_unlock(&mutex);
    return ring;
}

void staging_ring_give(struct staging_ring *ring)
{
    if (!ring)
        return;
    pthread_mutex_lock(&mutex);
    ring->is_in_use = false;
    pthread_mutex_unlock(&mutex);
}

static void unpin_all(const struct ring_set *set)
{
    LIST_EACH (ring, &set->list, struct staging_ring, link)
        device_unpin(&ring->pin, ring->memory);
}

void staging_rings_unpin(void)
{
    pthread_mutex_lock(&mutex);
    unpin_all(&own);
    unpin_all(&of_peers);
    pthread_mutex_unlock(&mutex);
}
