/* The module that is preloaded under --simulate, so that a rank sleeps in simulated time. */
#include "base/clock.h"
#include "simulator/protocol/sleep_hook.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define LONGEST_SECONDS 1000000000

/* A deadline was worked out a moment ago from the real clock. Rounding takes that moment out. */
#define DEADLINE_STEP (100 * MICROSECOND)

sleep_hook *volley_sleep_hook;

static bool sleep_in_simulation(clockid_t clock, int flags, const struct timespec *time)
{
    if (!volley_sleep_hook || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME) ||
        time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND)
        return false;
    struct timespec now = {0};
    if (flags & TIMER_ABSTIME)
        clock_gettime(clock, &now);
    if (time->tv_sec - now.tv_sec > LONGEST_SECONDS)
        return false;
    int64_t duration = (time->tv_sec - now.tv_sec) * SECOND + time->tv_nsec - now.tv_nsec;
    if (flags & TIMER_ABSTIME)
        duration = duration < 0 ? 0 : (duration / DEADLINE_STEP + 1) * DEADLINE_STEP;
    return volley_sleep_hook(duration);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time, struct timespec *rest)
{
    if (sleep_in_simulation(clock, flags, time))
        return 0;
    __typeof__(clock_nanosleep) *real = dlsym(RTLD_NEXT, "clock_nanosleep");
    return real(clock, flags, time, rest);
}

int nanosleep(const struct timespec *time, struct timespec *rest)
{
    int failure = clock_nanosleep(CLOCK_REALTIME, 0, time, rest);
    if (failure)
        errno = failure;
    return failure ? -1 : 0;
}

int usleep(useconds_t microseconds)
{
    int64_t duration = microseconds * MICROSECOND;
    return nanosleep(&(struct timespec){duration / SECOND, duration % SECOND}, NULL);
}

unsigned sleep(unsigned seconds)
{
    struct timespec rest = {seconds, 0};
    return nanosleep(&rest, &rest) < 0 ? (unsigned)rest.tv_sec : 0;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
