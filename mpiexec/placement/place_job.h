/* place_job: the last step in describing any job. It names the job, gives its ranks their nodes,
 * and adds what an MPI library is told about the result. */
#pragma once

#include "mpiexec/options/job_config.h"
#include "mpiexec/placement/placement.h"

int place_job(struct job_spec *spec, const struct job_config *config, struct placement *placement,
              struct error *err);
