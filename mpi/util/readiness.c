#include "mpi/util/readiness.h"

#include "base/clock.h"

#include <errno.h>

bool readiness_await(int fd, short events, int milliseconds)
{
    int64_t deadline = clock_nanoseconds() + milliseconds * MILLISECOND;
    struct pollfd wanted = {.fd = fd, .events = events};
    int count;
    while ((count = poll(&wanted, 1, milliseconds)) < 0 && errno == EINTR) {
        int64_t left = deadline - clock_nanoseconds();
        if (left <= 0)
            return poll(&wanted, 1, 0) > 0;
        milliseconds = (int)(left / MILLISECOND) + 1;
    }
    return count > 0;
}
