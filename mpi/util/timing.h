/* timing: the library's clock, and the ways in which a thread gives up its CPU. Communication and
 * MPI_Wtime use only these, so a simulator can stand in by replacing timing.c. The exchanges with
 * the launcher, and the timers of base/dial.h, stay in real time. Times are in nanoseconds. */
#pragma once

#include "base/clock.h"

#include <poll.h>

#define TIMING_FOREVER ((int64_t)-1)

/* It never goes back. */
int64_t timing_now(void);
int64_t timing_resolution(void);

/* Lets another thread have the CPU, if one wants it. */
void timing_yield(void);

/* Sleeps for DURATION, or until one of COUNT descriptors is ready or a signal comes. Returns as
 * poll does. */
int timing_sleep(struct pollfd *descriptors, int count, int64_t duration);
