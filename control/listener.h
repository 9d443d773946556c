/* listener: a TCP port for other nodes of the job. It hands on only connections that have proved
 * the job's secret. Others can neither delay those nor use up our descriptors. */
#pragma once

#include "control/handshake.h"

struct listen_options {
    const char *interface; /* a choice as in base/interfaces.h, or NULL for all */
    const char *ports;     /* a range as in base/socket.h, or NULL for any */
};

/* Takes over CONNECTION. It must not destroy the listener. */
typedef void listener_callback(void *arg, struct connection *connection);

struct listener;

/* Borrows SECRET. */
struct listener *listener_create(struct event_base *loop, const struct listen_options *options,
                                 const struct job_secret *secret, listener_callback *callback,
                                 void *arg, struct error *err);
void listener_destroy(struct listener *listener);

/* So many more callers may be in their handshakes at once. */
void listener_expect(struct listener *listener, size_t callers);

/* Where it can be reached, for dialer.h: "PORT,ADDRESS,ADDRESS...". */
const char *listener_address(const struct listener *listener);
