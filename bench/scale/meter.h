/* meter: what one simulated process has used. All of them share one real process, so the heap is
 * charged to whichever is running. */
#pragma once

#include <stdint.h>

struct usage {
    int64_t messages; /* sent and received */
    int64_t received; /* bytes */
    int64_t sent;
    int64_t heap; /* the most that was held at once */
};

/* Starts zeroed. */
struct meter {
    struct usage usage;
    int64_t held;
};

/* Charges METER from now on, or nobody if it is NULL. Returns the one that was charged so far. */
struct meter *meter_switch(struct meter *meter);

/* BYTES is negative for memory that is given back. */
void meter_charge(int64_t bytes);

/* Returns the usage so far, and counts anew from the memory that is still held. */
struct usage meter_take(struct meter *meter);
