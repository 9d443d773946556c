/* loopback: TCP on 127.0.0.1 with processes of our own user only. The kernel says who owns the
 * other end. All descriptors are non-blocking and close on exec. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* Listens on a port that the kernel picks. */
int loopback_listen(uint16_t *port, struct error *err);

enum admission {
    ADMIT_OURS,
    /* For a protocol with a secret of its own: also those whose owner the kernel cannot tell, as
     * under gVisor and WSL 1. */
    ADMIT_UNLESS_FOREIGN,
};

/* Returns a new connection, or -1 with errno set. Another user's is closed, and gives EACCES. With
 * ADMIT_OURS, so is one that the kernel cannot tell about, which gives ENOTSUP. */
int loopback_accept(int listener, enum admission admission);

#define LOOPBACK_OWNER_UNKNOWN "this kernel cannot tell who owns a socket (NETLINK_SOCK_DIAG)"

/* Fails unless a process of our user listens there. */
int loopback_connect(uint16_t port, struct error *err);

/* For a port that is known to be this process's own, or its launcher's. */
int loopback_connect_unchecked(uint16_t port, struct error *err);
