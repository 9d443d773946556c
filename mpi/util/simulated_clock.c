#include "mpi/util/simulated_clock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

/* A reading costs what it does in SMPI. In a long run of them it costs more, to save real time. */
#define READING_COST ((int64_t)10)
#define READING_COST_MAX MICROSECOND
#define READINGS_PER_STEP 1000

/* Any thread may read the clock. */
static _Atomic int64_t start;
static _Atomic int64_t cpu_time_at_start = -1; /* while it is stopped */

static double cpu_scale;
static pthread_t owner;
static clockid_t cpu_clock;
static _Atomic int64_t readings; /* since the engine last set it */
static int64_t alarm_time = INT64_MAX;

void simulated_clock_open(double scale)
{
    cpu_scale = scale;
    owner = pthread_self();
    pthread_getcpuclockid(owner, &cpu_clock);
}

bool simulated_clock_is_callers(void)
{
    return pthread_equal(owner, pthread_self());
}

static int64_t cpu_time(void)
{
    struct timespec used = {0};
    clock_gettime(cpu_clock, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

int64_t simulated_clock_now(void)
{
    int64_t before = cpu_time_at_start;
    return before < 0 ? start : start + (int64_t)((double)MAX(cpu_time() - before, 0) * cpu_scale);
}

void simulated_clock_stop_at(int64_t time)
{
    cpu_time_at_start = -1;
    start = time;
    readings = 0;
}

void simulated_clock_run(void)
{
    if (cpu_scale > 0)
        cpu_time_at_start = cpu_time();
}

int64_t simulated_clock_read(void)
{
    int64_t now = simulated_clock_now();
    int64_t steps = 1 + readings++ / READINGS_PER_STEP;
    start += MIN(steps * READING_COST, READING_COST_MAX);
    return now;
}

void simulated_clock_set_alarm(int64_t time)
{
    alarm_time = MIN(alarm_time, time);
}

int64_t simulated_clock_take_alarm(void)
{
    int64_t time = alarm_time;
    alarm_time = INT64_MAX;
    return time;
}
