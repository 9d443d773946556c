#include "mpi/transport/poll_pace.h"

#include "mpi/util/timing.h"

#include <sys/param.h>

#define LONGEST_INTERVAL (5 * MICROSECOND)

/* A loop that spins takes no longer than this many nanoseconds from one poll to the next. */
#define SPIN_TIME 100

/* The time between two polls is one part in this many of the silence. */
enum {
    QUIET_SHARE = 64
};

bool poll_pace_is_due(struct poll_pace *pace, struct transport_port *port)
{
    int64_t now = timing_now();
    if (pace->quiet_since == 0)
        pace->quiet_since = now;
    int64_t interval = MIN((now - pace->quiet_since) / QUIET_SHARE, LONGEST_INTERVAL);
    /* Even the clock takes a good part of a message's time inside the node. */
    bool is_spinning = now - pace->last_look < interval / 2;
    port->polls_to_skip = is_spinning ? (int)(interval / 2 / SPIN_TIME) : 0;
    pace->last_look = now;
    if (now - pace->last_poll < interval)
        return false;
    pace->last_poll = now;
    return true;
}

bool poll_pace_is_slowest(const struct poll_pace *pace)
{
    int64_t silence = pace->quiet_since ? pace->last_look - pace->quiet_since : 0;
    return silence >= QUIET_SHARE * LONGEST_INTERVAL;
}

int64_t poll_pace_silence(struct poll_pace *pace)
{
    int64_t now = timing_now();
    if (pace->quiet_since == 0)
        pace->quiet_since = now;
    return now - pace->quiet_since;
}
