/* relay: the pool's end of the tunnels. It passes bytes, unread, between a job's mpiexec and the
 * agent of one node. They need no flow control here, since the channel inside has its own. */
#pragma once

#include "base/connection.h"
#include "mpiexec/pool/queue.h"
#include "overlay/children.h"

struct relay_host {
    /* One of JOB's tunnels has closed. WHY is NULL unless NODE could not start its proxy. */
    void (*closed)(void *arg, struct pool_job *job, uint32_t node, const char *why);
};

/* Starts zeroed, but for the first three. */
struct relay {
    struct children *agents;
    const struct relay_host *host;
    void *arg;

    struct list all;
    struct table by_id;
    uint32_t last_id;
};

/* Takes over CONNECTION, and has the agent on NODE start a proxy for JOB at its other end. */
void relay_open(struct relay *relay, struct pool_job *job, uint32_t node,
                struct connection *connection);

/* MESSAGE has data from a tunnel, or says that it has closed. */
void relay_receive(struct relay *relay, uint32_t node, const struct message *message);

/* Closes the tunnels to a NODE that is lost. */
void relay_drop_node(struct relay *relay, uint32_t node);
void relay_free(struct relay *relay);
