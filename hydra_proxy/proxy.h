/* proxy: the main loop of hydra_proxy, which runs a job on one node.
 * proxy_state.h says which file does what. */
#pragma once

#include "bootstrap/proxy_args.h"
#include "control/handshake.h"
#include "control/heartbeat.h"

struct proxy_origin {
    enum peer_kind parent; /* over TCP we check in; otherwise the channel is stdin and stdout */
    struct proxy_args proxy_args;
    struct job_secret secret;
};

/* Runs until the node is clean. Returns the exit status, which is 1 if the parent went away or
 * broke the protocol. */
int proxy_run(const struct proxy_origin *origin);
