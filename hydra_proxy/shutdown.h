/* shutdown: once the job has ended, waits until the node has no process of it left, sends the
 * remaining output, and tells the parent that this proxy is done. */
#pragma once

#include "hydra_proxy/proxy_state.h"

/* Does nothing unless HOW is more severe than an ending that is under way. */
void shutdown_begin(struct proxy *proxy, enum ending how, int signal);

/* The parent has gone. WHY is for our stderr, and may be empty. */
void shutdown_without_parent(struct proxy *proxy, const char *why);

/* Callbacks, whose ARG is the proxy. The first breaks the loop when nothing is left to do. */
void shutdown_advance(void *arg);
void shutdown_advance_soon(void *arg);
