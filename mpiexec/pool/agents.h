/* agents: the proxies that stay on a pool's nodes. This starts them as a job's are started, takes
 * their inventories, and ends them. None is below another, so a lost node takes no other along. */
#pragma once

#include "mpiexec/pool/allocator.h"
#include "mpiexec/pool/pool_hosts.h"
#include "mpiexec/run/start_nodes.h"

struct agents_host {
    /* Every node has answered, and `allocator` and `offer` are complete. */
    void (*ready)(void *arg);
    /* Before that. */
    void (*failed)(void *arg, const char *why);
    /* After it. */
    void (*lost)(void *arg, uint32_t node, const char *why);
    void (*signalled)(void *arg, uint32_t node, int number);
    void (*tunnel_message)(void *arg, uint32_t node, const struct message *message);

    void (*notice)(void *arg, const char *text);
    /* agents_have_ended may have become true. */
    void (*closed)(void *arg);
};

/* Starts zeroed, but for the first three. */
struct agents {
    struct pool_hosts *hosts;
    const struct agents_host *host;
    void *arg;

    struct run run; /* has no job */
    struct start_nodes nodes;
    struct allocator allocator; /* for the host to take over */
    struct pool_offer offer;
    uint32_t inventories_awaited;
};

int agents_start(struct agents *agents, struct event_base *loop, const struct starter *starter,
                 const struct job_config *config, struct error *err);
void agents_reaped(struct agents *agents, pid_t pid, int wait_status);
void agents_end(struct agents *agents, enum ending how);
bool agents_have_ended(struct agents *agents);
void agents_free(struct agents *agents);
