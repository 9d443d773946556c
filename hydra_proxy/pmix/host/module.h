/* module: the PMIx server. It runs libpmix, tells it about our jobs, and serves its upcalls
 * from the same fence engine, and the same mpiexec, as PMI.
 *
 * This folder is a module, reached through one table. libpmix allows one server in a process and
 * gives upcalls no argument of ours, so its state is static. */
#pragma once

#include "hydra_proxy/node/node_topology.h"
#include "hydra_proxy/pmi/wireup.h"
#include "hydra_proxy/stdio/output.h"

/* Marks the numbers of this module's calls, to tell them from a PMI session's. */
#define PMIX_HOST_CALL 0x80000000U

struct pmix_host_context {
    struct node *node;
    struct children *children;
    struct wireup *wireup;
    struct output *output;
    struct node_topology *node_topology;
};

struct pmix_host_module {
    int (*start)(const struct pmix_host_context *context, struct error *err);
    int (*add_job)(const struct job_spec *spec, struct error *err);
    void (*remove_job)(uint32_t job);

    /* Both take a rank of this node. The first gives the port that libpmix listens on, and the
     * second the variables that libpmix and its plug-ins want the rank to have. */
    int (*find_port)(struct proc proc, uint16_t *port, struct error *err);
    int (*prepare_rank)(struct proc proc, struct strings *env, struct error *err);
    enum rank_use (*remove_rank)(struct proc proc);
    enum rank_use (*use)(struct proc proc);

    void (*deliver)(const struct message *message);
    void (*answer)(uint32_t call, bool ok, struct bytes value);

    /* Whether libpmix waits for an answer from us. */
    bool (*has_calls)(void);
};

extern const struct pmix_host_module pmix_host_module;
