/* choose_hosts: which hosts a job has, and the launcher that reaches them. The user's list or file
 * comes first, then their default one, then the scheduler's allocation, and at last this machine.
 */
#pragma once

#include "mpiexec/options/job_config.h"
#include "mpiexec/placement/placement.h"

/* Fills in PLACEMENT's hosts, allocation and launcher. A list that serves the whole job is taken
 * out of its app in SPEC. */
int choose_hosts(const struct job_config *config, struct job_spec *spec,
                 struct placement *placement, struct error *err);
