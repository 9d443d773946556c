/* loopback: TCP on 127.0.0.1 with processes of our own user only. The kernel says who owns the
 * other end. All descriptors are non-blocking and close on exec. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Listens on a port that the kernel picks. */
int loopback_listen(uint16_t *port, struct error *err);

/* Returns a new connection, or -1 with errno set. Another user's is closed, and gives EACCES. */
int loopback_accept(int listener);

int loopback_connect(uint16_t port, struct error *err);
