/* relay: copies bytes both ways between a PMIx client and libpmix's own port, without reading
 * them. It connects inward only once the client has spoken, because libpmix waits for a new
 * connection's first message and serves nobody meanwhile. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <stdbool.h>

struct relay;

struct relay_host {
    /* The client on CLIENT_FD has sent FIRST. Returns a connection to libpmix, or -1. */
    int (*connect)(void *arg, int client_fd, struct bytes first);
    /* Either side has closed. This destroys the relay. */
    void (*closed)(void *arg, struct relay *relay);
};

/* Takes over CLIENT_FD. */
struct relay *relay_create(struct event_base *loop, int client_fd, const struct relay_host *host,
                           void *arg);
void relay_destroy(struct relay *relay);

bool relay_is_silent(const struct relay *relay);

/* For how long the client has had no answer to what it last sent; 0 if it has had one. */
double relay_seconds_waiting(const struct relay *relay);

/* The first bytes that the client sent. */
struct bytes relay_greeting(const struct relay *relay);
