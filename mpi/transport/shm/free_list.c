#include "mpi/transport/shm/free_list.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>

struct free_range {
    struct free_range *next;
    uint64_t start;
    uint64_t end;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* In the order of the file. No two touch. */
static struct free_range *first;

static void remove_range(struct free_range **place)
{
    struct free_range *range = *place;
    *place = range->next;
    free(range);
}

void free_list_add(uint64_t offset, size_t size)
{
    struct free_range *range = memory_zeroed(1, sizeof *range);
    *range = (struct free_range){.start = offset, .end = offset + size};
    pthread_mutex_lock(&mutex);
    struct free_range **place = &first;
    while (*place && (*place)->end < range->start)
        place = &(*place)->next;
    if (*place && (*place)->end == range->start) {
        range->start = (*place)->start;
        remove_range(place);
    }
    if (*place && (*place)->start == range->end) {
        range->end = (*place)->end;
        remove_range(place);
    }
    range->next = *place;
    *place = range;
    pthread_mutex_unlock(&mutex);
}

uint64_t free_list_take(size_t size)
{
    uint64_t offset = 0;
    pthread_mutex_lock(&mutex);
    struct free_range **place = &first;
    while (*place && (*place)->end - (*place)->start < size)
        place = &(*place)->next;
    if (*place) {
        offset = (*place)->start;
        (*place)->start += size;
        if ((*place)->start == (*place)->end)
            remove_range(place);
    }
    pthread_mutex_unlock(&mutex);
    return offset;
}
