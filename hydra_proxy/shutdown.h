/* shutdown: takes a proxy from the end of its job to a clean node and its last word. */
#pragma once

#include "hydra_proxy/proxy_state.h"

/* Does nothing unless HOW is more severe than an ending that is under way. */
void shutdown_begin(struct proxy *proxy, enum ending how, int signal);

/* The parent has gone. WHY is for our stderr, and may be empty. */
void shutdown_as_orphan(struct proxy *proxy, const char *why);

/* Callbacks, whose ARG is the proxy. The first breaks the loop when nothing is left to do. */
void shutdown_advance(void *arg);
void shutdown_advance_soon(void *arg);
