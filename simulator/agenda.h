/* agenda: the simulated clock, and what is due when. Times are in seconds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct alarm {
    void (*ring)(void *owner);
    void *owner;
    double time;
    uint64_t serial; /* breaks ties, so that runs repeat */
    size_t place;    /* in the heap, from 1; 0 while it is not set */
};

/* Starts zeroed. */
struct agenda {
    double now;
    struct alarm **heap;
    size_t count;
    size_t capacity;
    uint64_t last_serial;
};

/* Sets ALARM, or moves it. A TIME that has passed means now. */
void agenda_set(struct agenda *agenda, struct alarm *alarm, double time);
void agenda_cancel(struct agenda *agenda, struct alarm *alarm);

void agenda_ring_due(struct agenda *agenda);

/* Moves the clock to the next alarm. False if there is none. */
bool agenda_advance(struct agenda *agenda);

void agenda_free(struct agenda *agenda);
