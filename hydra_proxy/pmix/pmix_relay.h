/* pmix_relay: copies bytes both ways between a PMIx client and libpmix's own port, without parsing
 * them. It connects to libpmix only once the client has sent something, because libpmix waits for a
 * new connection's first message and serves nobody meanwhile. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <stdbool.h>

struct pmix_relay;

enum {
    PMIX_RELAY_IGNORE = -2
};

struct pmix_relay_host {
    /* The client on CLIENT_FD has sent FIRST. Returns a connection to libpmix; or -1, to close
     * the client's; or PMIX_RELAY_IGNORE, to leave it waiting until it is killed. */
    int (*connect)(void *arg, int client_fd, struct bytes first);
    /* Either side has closed. This destroys the relay. */
    void (*closed)(void *arg, struct pmix_relay *relay);
};

/* Takes over CLIENT_FD. */
struct pmix_relay *pmix_relay_create(struct event_base *loop, int client_fd,
                                     const struct pmix_relay_host *host, void *arg);
void pmix_relay_destroy(struct pmix_relay *relay);

bool pmix_relay_is_silent(const struct pmix_relay *relay);

/* For how long the client has had no answer to what it last sent; 0 if it has had one. */
double pmix_relay_seconds_waiting(const struct pmix_relay *relay);

/* The first bytes that the client sent. */
struct bytes pmix_relay_greeting(const struct pmix_relay *relay);
