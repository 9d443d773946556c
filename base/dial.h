/* dial: connects to a port of a machine that has several addresses, of which only some may work.
 * They are tried side by side, in order of preference, and each has a head start on the next. The
 * first to connect wins. No call blocks, and there is no event loop: the owner calls dial_advance
 * when one of the sockets is ready, and once the time `due` has come. */
#pragma once

#include "base/socket.h"

enum {
    DIAL_HOSTS_MAX = 10
};

enum dial_state {
    DIAL_UNDER_WAY,
    DIAL_CONNECTED,
    DIAL_FAILED,        /* every address gave an error */
    DIAL_TIMED_OUT,     /* at least one stayed silent */
    DIAL_NO_DESCRIPTOR, /* errno says why; it goes on if dial_advance is called again */
};

/* The owner sets the first group of fields, and leaves the rest zero. */
struct dial {
    struct in6_addr hosts[DIAL_HOSTS_MAX];
    int host_count;
    uint16_t port;
    int64_t timeout; /* in nanoseconds, from the start of the last address */
    int epoll;       /* if it is not -1, the sockets are added to it, with `owner` as their data */
    void *owner;
    const char *congestion_control; /* NULL: the system's */

    int64_t due; /* on clock_nanoseconds */
    int started;
    int fds[DIAL_HOSTS_MAX];      /* of those that have started; -1 after a failure */
    int failures[DIAL_HOSTS_MAX]; /* errno values */
    int winner;
};

enum dial_state dial_advance(struct dial *dial);

/* After DIAL_CONNECTED: hands over the connection, to hosts[winner]. It has left the epoll set. */
int dial_take(struct dial *dial);

/* After DIAL_FAILED or DIAL_TIMED_OUT: names each address, and what became of it. */
void dial_explain(const struct dial *dial, struct error *err);

/* Closes the sockets that it still has. */
void dial_stop(struct dial *dial);
