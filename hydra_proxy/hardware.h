/* hardware: this node's topology, loaded when something first needs it, and the bindings of the
 * first job's ranks. Spawned ranks are not bound. */
#pragma once

#include "hydra_proxy/node.h"
#include "topology/topology.h"

struct hardware;

struct hardware *hardware_create(struct node *node);
void hardware_destroy(struct hardware *hardware);

/* The hwloc_topology_t, or NULL. */
void *hardware_hwloc(struct hardware *hardware, struct error *err);

/* The path of an XML file that holds it. If there can be none, says why, once, and returns NULL. */
const char *hardware_xml_path(struct hardware *hardware);

/* Tells mpiexec how many ranks the ppr:N:OBJECT of SPEC, which is not yet placed, puts here. */
void hardware_report_slots(struct hardware *hardware, const struct job_spec *spec);

/* Works out the bindings of this node's RANKS, and reports them if SPEC asks for that. */
int hardware_bind(struct hardware *hardware, const struct job_spec *spec, const uint32_t *ranks,
                  uint32_t count, struct error *err);

/* Of the rank of JOB that has this place on the node. Never NULL. */
const struct binding *hardware_binding(const struct hardware *hardware, uint32_t job,
                                       uint32_t local_rank);
