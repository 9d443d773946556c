/* proxy_state: what the files of a proxy's main loop share. proxy.c owns it and takes the signals,
 * from_parent.c and from_children.c act on messages, and shutdown.c winds the node down. */
#pragma once

#include "hydra_proxy/inspect/inspector.h"
#include "hydra_proxy/proxy.h"
#include "hydra_proxy/ranks/orphans.h"
#include "hydra_proxy/ranks/ranks.h"
#include "hydra_proxy/ranks/signal_dedup.h"
#include "hydra_proxy/tunnels.h"
#include "overlay/merger.h"

enum proxy_phase {
    PHASE_UNCONFIGURED,
    PHASE_RUNNING,
    PHASE_ENDING,   /* until the ranks, the child proxies and the orphans are gone */
    PHASE_DRAINING, /* until the parent has taken all output */
    PHASE_DONE,     /* until our last message is written */
};

struct proxy {
    struct node node;
    const struct proxy_origin *origin;
    enum proxy_phase phase;
    pid_t reaper; /* our parent process, which cleans up if we are killed */
    bool parent_lost;
    struct error why_parent_lost;

    struct event *signals;
    struct signal_dedup *signal_dedup;
    struct heartbeat *heartbeat;
    struct event *poll;
    struct children *children;
    struct merger *merger;
    struct ranks_context parts;
    struct ranks *ranks;
    struct inspector *inspector;
    struct tunnels *tunnels;
    struct orphans orphans;
    struct ml_server ml_server;
};

/* Gives the ranks a signal that the parent asks for. */
void proxy_pass_on_signal(const struct proxy *proxy, int number);

/* Delivers a message from another proxy, or sends it on. */
void proxy_route_modex(struct proxy *proxy, const struct message *message);
