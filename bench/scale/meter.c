#include "bench/scale/meter.h"

#include <sys/param.h>

/* Global, because malloc takes no context. */
static struct meter *running;

struct meter *meter_switch(struct meter *meter)
{
    struct meter *previous = running;
    running = meter;
    return previous;
}

void meter_charge(int64_t bytes)
{
    if (!running)
        return;
    running->held += bytes;
    running->usage.heap = MAX(running->usage.heap, running->held);
}

struct usage meter_take(struct meter *meter)
{
    struct usage usage = meter->usage;
    meter->usage = (struct usage){.heap = meter->held};
    return usage;
}
