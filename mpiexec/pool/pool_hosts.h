/* pool_hosts: the nodes of a new pool, from the host options or the scheduler's allocation. */
#pragma once

#include "mpiexec/placement/placement.h"

struct pool_hosts {
    struct placement placement; /* has all of the nodes, and no rank */
    struct job_spec *query;     /* has the settings under which nodes take their inventory */
    uint32_t *slots;            /* by node; 0 for one slot for each core */
};

/* HOSTS starts zeroed, and needs freeing whatever the result. */
int pool_hosts_choose(struct pool_hosts *hosts, const struct job_config *config, struct error *err);
void pool_hosts_free(struct pool_hosts *hosts);
