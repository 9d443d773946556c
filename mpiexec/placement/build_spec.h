/* build_spec: makes the complete description of a job, from the command line or from a spawn. */
#pragma once

#include "job/job_table.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/placement/placement.h"

/* Sets up PLACEMENT, which is zeroed, and describes job 0. NULL: see ERR. If the placement needs
 * a slot query of the nodes, the job has no map until place_job is called. */
struct job_spec *build_spec_first_job(const struct job_config *config, struct placement *placement,
                                      struct error *err);

/* Completes SPEC, which PARENT asks to spawn, as the next job of JOB_TABLE. What the request does
 * not set is inherited from the parent. */
int build_spec_spawned_job(struct job_spec *spec, const struct job_config *config,
                           const struct job_table *job_table, struct proc parent,
                           struct placement *placement, struct error *err);
