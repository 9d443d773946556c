/* ranks_context: the parts of a proxy that serve its ranks. proxy.c owns them. */
#pragma once

#include "hydra_proxy/pmi/pmi_service.h"
#include "hydra_proxy/pmix/pmix_listener.h"
#include "hydra_proxy/ranks/bcast_copies.h"
#include "hydra_proxy/ranks/ml_server.h"
#include "hydra_proxy/stdio/input.h"
#include "hydra_proxy/stdio/output.h"

struct ranks_context {
    struct node *node;
    struct wireup *wireup;
    struct node_topology *node_topology;
    struct pmi_service *pmi;
    struct pmix_listener *pmix;
    struct input *input;
    struct output *output;
    struct bcast_copies *bcast;
    struct ml_server *ml_server;
};
