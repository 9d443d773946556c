/* machine: this node's topology, loaded when something first needs it, and the bindings of the
 * ranks that run here. */
#pragma once

#include "hydra_proxy/node.h"
#include "topology/topology.h"

struct machine;

struct machine *machine_create(struct node *node);
void machine_destroy(struct machine *machine);

/* The hwloc_topology_t, or NULL. */
void *machine_hwloc(struct machine *machine, struct error *err);

/* The path of an XML file that holds it. If there can be none, says why, once, and returns NULL. */
const char *machine_xml_path(struct machine *machine);

/* Tells mpiexec how many ranks the ppr:N:OBJECT of SPEC, which is not yet placed, puts here. */
void machine_report_slots(struct machine *machine, const struct job_spec *spec);

/* Works out the bindings of this node's RANKS, and reports them if SPEC asks for that. */
int machine_bind(struct machine *machine, const struct job_spec *spec, const uint32_t *ranks,
                 uint32_t count, struct error *err);

/* When the last rank of the job ID has ended here, its CPUs are free for others. */
void machine_rank_ended(struct machine *machine, uint32_t id);

/* Frees them even if some of its ranks never started. */
void machine_remove_job(struct machine *machine, uint32_t id);

/* Of the rank of the job ID that has this place on the node. Never NULL. */
const struct binding *machine_binding(const struct machine *machine, uint32_t id,
                                      uint32_t local_rank);
