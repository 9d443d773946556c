/* connect_back: starts nodes through a scheduler, and waits for each proxy to check in, which is to
 * connect back to us and say which node it is on.
 *
 * When all nodes of a launch have, they are started as any others: we speak to our own children on
 * the connections that they made, and they call theirs. A node's connection stays open until it
 * has a parent, so we can take over if no other can reach it. */
#pragma once

#include "base/connection.h"
#include "control/tree.h"
#include "mpiexec/scheduler/job_steps.h"
#include "mpiexec/scheduler/proxy_command.h"

struct connect_back_host {
    /* All NODES have checked in, and have their addresses. */
    void (*ready)(void *arg, const struct node_tree *nodes);
    /* The launch of NODES is given up, and they may be started anew. NULL if it is unknown which
     * launch has failed. */
    void (*failed)(void *arg, const struct node_tree *nodes, const char *why);
    /* The last scheduler command has ended. */
    void (*all_ended)(void *arg);
};

struct connect_back;

struct connect_back *connect_back_create(const struct scheduler_config *config,
                                         const struct connect_back_host *host, void *arg,
                                         struct error *err);
void connect_back_destroy(struct connect_back *launch);

void connect_back_start(struct connect_back *launch, const struct node_tree *nodes);

/* The connection on which NODE checked in, for the caller to take over, or NULL if it has closed.
 */
struct connection *connect_back_take(struct connect_back *launch, uint32_t node);

bool connect_back_has_checked_in(const struct connect_back *launch, uint32_t node);

bool connect_back_reaped(struct connect_back *launch, pid_t pid, int wait_status);

/* The job is ending: closes the connections of proxies that have no parent yet. */
void connect_back_close(struct connect_back *launch);

/* Call it once the connections to all children have closed. False while a scheduler command still
 * runs. */
bool connect_back_finish(struct connect_back *launch);
