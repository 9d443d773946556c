/* simulated_clock: a rank's time under mpiexec --simulate. The engine sets it, and in between it
 * follows the CPU time of the thread that calls MPI. Times are in nanoseconds. */
#pragma once

#include "mpi/util/timing.h"

/* The calling thread's CPU time counts SCALE times, once the clock runs. */
void simulated_clock_open(double scale);
bool simulated_clock_is_callers(void);

int64_t simulated_clock_now(void);

/* The first stops the clock at TIME, and the second lets it run on from there. */
void simulated_clock_stop_at(int64_t time);
void simulated_clock_run(void);

/* For MPI_Wtime. Each reading takes a little time, so that a loop which waits for a time ends. */
int64_t simulated_clock_read(void);

/* The next wait for the engine is to end by TIME. The second gives and forgets that time, or gives
 * INT64_MAX. */
void simulated_clock_set_alarm(int64_t time);
int64_t simulated_clock_take_alarm(void);
