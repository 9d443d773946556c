/* proxy: one node's part in a job, from the parent's first message to the last word. It routes
 * messages between the parent, the child proxies and the modules that look after the ranks. */
#pragma once

#include "base/error.h"

/* Runs with the channel on stdin and stdout. When it returns, the node is clean; it fails if
 * the parent went away or broke the protocol. */
int proxy_run(struct error *err);
