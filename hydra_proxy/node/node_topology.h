/* node_topology: this node's topology, loaded when something first needs it, and the bindings of
 * the ranks that run here. */
#pragma once

#include "hydra_proxy/node/node.h"
#include "topology/topology.h"

struct node_topology;

struct node_topology *node_topology_create(struct node *node);
void node_topology_destroy(struct node_topology *node_topology);

/* The hwloc_topology_t, or NULL. */
void *node_topology_hwloc(struct node_topology *node_topology, struct error *err);

/* The path of an XML file that holds it. If there can be none, says why, once, and returns NULL. */
const char *node_topology_xml_path(struct node_topology *node_topology);

/* Tells mpiexec how many ranks the ppr:N:OBJECT of SPEC, which is not yet placed, puts here. */
void node_topology_report_slots(struct node_topology *node_topology, const struct job_spec *spec);

/* Likewise a pool's query. */
void node_topology_report_inventory(struct node_topology *node_topology,
                                    const struct job_spec *spec);

/* Adds to SELECTION the variables that show the ranks of SPEC only the GPUs of NAMES. */
int node_topology_select_gpus(struct node_topology *node_topology, const struct job_spec *spec,
                              const char *names, struct strings *selection, struct error *err);

/* Works out the bindings of this node's RANKS, and reports them if SPEC asks for that. */
int node_topology_bind(struct node_topology *node_topology, const struct job_spec *spec,
                       const uint32_t *ranks, uint32_t count, struct error *err);

/* When the last rank of the job ID has ended here, its CPUs are free for others. */
void node_topology_rank_ended(struct node_topology *node_topology, uint32_t id);

/* Frees them even if some of its ranks never started. */
void node_topology_remove_job(struct node_topology *node_topology, uint32_t id);

/* The binding of the job ID's rank LOCAL_RANK on this node. Never NULL. */
const struct binding *node_topology_binding(const struct node_topology *node_topology, uint32_t id,
                                            uint32_t local_rank);
