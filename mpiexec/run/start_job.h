/* start_job: starts jobs, and the nodes that they need. */
#pragma once

#include "mpiexec/run/run.h"

/* Where the slots depend on the hardware, the nodes are started and queried_slots first. */
void launch_first_job(struct run *run);
void launch_surveyed(struct run *run, uint32_t node, uint32_t slots, const char *why_none);

/* In a dry run, a proxy says what RANK would get. */
void launch_previewed(struct run *run, uint32_t rank, const char *cpus, const char *gpus);

/* Serves a request to spawn. Fails only if that is malformed. */
int launch_spawn(struct run *run, const struct message *request, struct error *err);

/* Nothing was started on NODES. That fails the run if its first job needs them, and else the spawns
 * that do. A later spawn tries them again. */
void launch_failed(struct run *run, const struct node_tree *nodes, const char *why);

/* CHILD could not start the nodes in PACKED, so we do. */
int launch_handed_back(struct run *run, uint32_t child, struct bytes packed, struct error *err);
