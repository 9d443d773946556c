#include "simulator/agenda.h"

#include "base/memory.h"

#include <stdlib.h>

/* Times that differ only by rounding count as one. */
#define PRECISION 1e-11

static bool is_before(const struct alarm *a, const struct alarm *b)
{
    return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static void put(struct agenda *agenda, struct alarm *alarm, size_t place)
{
    agenda->heap[place] = alarm;
    alarm->place = place;
}

/* Finds ALARM its place in the heap, starting from the vacant PLACE. */
static void sift(struct agenda *agenda, struct alarm *alarm, size_t place)
{
    struct alarm **heap = agenda->heap;
    for (; place > 1 && is_before(alarm, heap[place / 2]); place /= 2)
        put(agenda, heap[place / 2], place);
    for (size_t child; (child = 2 * place) <= agenda->count; place = child) {
        if (child < agenda->count && is_before(heap[child + 1], heap[child]))
            child++;
        if (!is_before(heap[child], alarm))
            break;
        put(agenda, heap[child], place);
    }
    put(agenda, alarm, place);
}

void agenda_set(struct agenda *agenda, struct alarm *alarm, double time)
{
    if (agenda->count + 1 >= agenda->capacity) {
        agenda->capacity = 2 * agenda->capacity + 2;
        agenda->heap = memory_resize(agenda->heap, agenda->capacity, sizeof(struct alarm *));
    }
    alarm->time = time > agenda->now ? time : agenda->now;
    alarm->serial = ++agenda->last_serial;
    sift(agenda, alarm, alarm->place ? alarm->place : ++agenda->count);
}

void agenda_cancel(struct agenda *agenda, struct alarm *alarm)
{
    if (!alarm->place)
        return;
    struct alarm *last = agenda->heap[agenda->count--];
    if (last != alarm)
        sift(agenda, last, alarm->place);
    alarm->place = 0;
}

void agenda_ring_due(struct agenda *agenda)
{
    while (agenda->count > 0 && agenda->heap[1]->time <= agenda->now + PRECISION) {
        struct alarm *alarm = agenda->heap[1];
        agenda_cancel(agenda, alarm);
        alarm->ring(alarm->owner);
    }
}

bool agenda_advance(struct agenda *agenda)
{
    if (agenda->count > 0)
        agenda->now = agenda->heap[1]->time;
    return agenda->count > 0;
}

void agenda_free(struct agenda *agenda)
{
    free(agenda->heap);
}
