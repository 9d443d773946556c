#include "mpi/util/timing.h"

#include "mpi/util/simulated_clock.h"

#include <sched.h>

bool timing_is_simulated;

int64_t timing_now(void)
{
    return UNLIKELY(timing_is_simulated) ? simulated_clock_now() : clock_nanoseconds();
}

int64_t timing_resolution(void)
{
    if (timing_is_simulated)
        return 1;
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC, &tick);
    return tick.tv_sec * SECOND + tick.tv_nsec;
}

void timing_yield(void)
{
    sched_yield();
}

int timing_sleep(struct pollfd *descriptors, int count, int64_t duration)
{
    struct timespec limit = {duration / SECOND, duration % SECOND};
    return ppoll(descriptors, count, duration == TIMING_FOREVER ? NULL : &limit, NULL);
}
