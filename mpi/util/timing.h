/* timing: the library's clock, and the ways in which a thread gives up its CPU. Communication and
 * MPI_Wtime use only these. In a simulated job the clock is that of simulated_clock.h. The
 * exchanges with the launcher, and the timers of base/dial.h, stay in real time. Times are in
 * nanoseconds. */
#pragma once

#include "base/clock.h"
#include "mpi/util/compiler.h"

#include <poll.h>
#include <stdbool.h>

#define TIMING_FOREVER ((int64_t)-1)

/* Whether the job runs under mpiexec --simulate. */
extern HIDDEN bool timing_is_simulated;

/* It never goes back. To read it takes no simulated time. */
int64_t timing_now(void);
int64_t timing_resolution(void);

/* Lets another thread have the CPU, if one wants it. */
void timing_yield(void);

/* Sleeps for DURATION, or until one of COUNT descriptors is ready or a signal comes. Returns as
 * poll does. */
int timing_sleep(struct pollfd *descriptors, int count, int64_t duration);
