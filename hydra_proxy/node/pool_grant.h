/* pool_grant: keeps a job within the CPUs and GPUs that its pool has granted it on this node.
 * Outside a pool these functions do nothing. */
#pragma once

#include "hydra_proxy/node/node_topology.h"

/* For the first description of the first job, before anything is loaded or started. */
void pool_grant_enter(const struct node *node, const struct job_spec *spec);

/* Adds the variables that show the ranks of SPEC only the granted GPUs. */
int pool_grant_select_gpus(const struct node *node, struct node_topology *node_topology,
                           struct job_spec *spec, struct error *err);
