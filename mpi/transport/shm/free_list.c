#include "mpi/transport/shm/free_list.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdlib.h>

struct gap {
    struct gap *next;
    uint64_t start;
    uint64_t end;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* In the order of the file. No two touch. */
static struct gap *first;

static void remove_gap(struct gap **place)
{
    struct gap *gap = *place;
    *place = gap->next;
    free(gap);
}

void free_list_add(uint64_t offset, size_t size)
{
    struct gap *gap = memory_zeroed(1, sizeof *gap);
    *gap = (struct gap){.start = offset, .end = offset + size};
    pthread_mutex_lock(&mutex);
    struct gap **place = &first;
    while (*place && (*place)->end < gap->start)
        place = &(*place)->next;
    if (*place && (*place)->end == gap->start) {
        gap->start = (*place)->start;
        remove_gap(place);
    }
    if (*place && (*place)->start == gap->end) {
        gap->end = (*place)->end;
        remove_gap(place);
    }
    gap->next = *place;
    *place = gap;
    pthread_mutex_unlock(&mutex);
}

uint64_t free_list_take(size_t size)
{
    uint64_t offset = 0;
    pthread_mutex_lock(&mutex);
    struct gap **place = &first;
    while (*place && (*place)->end - (*place)->start < size)
        place = &(*place)->next;
    if (*place) {
        offset = (*place)->start;
        (*place)->start += size;
        if ((*place)->start == (*place)->end)
            remove_gap(place);
    }
    pthread_mutex_unlock(&mutex);
    return offset;
}
