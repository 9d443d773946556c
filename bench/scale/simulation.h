/* simulation: one job from its command line through two fences, and what each step cost. */
#pragma once

#include "base/error.h"
#include "bench/scale/meter.h"

#include <stdbool.h>

enum {
    CARD_LENGTH = 64 /* of the value that each rank puts for the collecting fence */
};

struct scenario {
    uint32_t nodes;
    uint32_t slots; /* on the average node; at least 4 */
    bool uneven;    /* no node has as many slots as the one before it */
    uint32_t fanout;
};

enum step {
    STEP_LAUNCH,
    STEP_BARRIER,
    STEP_COLLECT,
    STEP_COUNT,
};

struct cost {
    struct usage mpiexec;
    struct usage proxy; /* each figure is the highest at any proxy */
};

struct outcome {
    struct cost costs[STEP_COUNT];
    bool too_large; /* the collecting fence's release was refused */
};

/* Fails unless every rank got through each fence, or the last was too large. */
int simulation_run(const struct scenario *scenario, struct outcome *outcome, struct error *err);
