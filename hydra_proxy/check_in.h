/* check_in: how a proxy that a scheduler has started finds its parent.
 *
 * It connects to mpiexec, and says who it is and where it listens. Then either mpiexec sends on
 * that connection, or another proxy connects to it. Whoever sends first is the parent. */
#pragma once

#include "overlay/job_secret.h"

/* Runs LOOP until there is a parent, and returns the connection with that parent's first bytes
 * unread. NULL with an empty message means that mpiexec no longer wants us. */
struct connection *check_in(struct event_base *loop, const struct proxy_args *proxy_args,
                            const struct job_secret *secret, struct error *err);
