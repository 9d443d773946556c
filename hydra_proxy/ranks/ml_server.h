/* ml_server: where the ranks of an --ml-env job find the servers that PyTorch and JAX start in
 * rank 0. That rank's proxy reserves a port for each and tells mpiexec, which tells all proxies. */
#pragma once

#include "hydra_proxy/node/node.h"
#include "hydra_proxy/ranks/port_reservation.h"

/* Starts zeroed. */
struct ml_server {
    struct port_reservation reservations[ML_FRAMEWORK_COUNT]; /* on rank 0's node */

    bool is_known; /* and so is the rest */
    uint16_t ports[ML_FRAMEWORK_COUNT];
    struct host_text host; /* rank 0's node, as this one can reach it */
    bool is_elsewhere;     /* on another machine */
};

/* For the proxy of rank 0 of SPEC. */
int ml_server_reserve(struct ml_server *server, struct node *node, const struct job_spec *spec,
                      struct error *err);

/* Takes an 'ml server' message. Fails if that is malformed. */
int ml_server_learn(struct ml_server *server, const struct message *message, struct error *err);

void ml_server_free(struct ml_server *server);
