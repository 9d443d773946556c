/* pool: the main loop of `mpiexec --pool`. It starts the agents, lets the command run once they are
 * up, and ends them when the command and all jobs have ended. */
#pragma once

#include "mpiexec/pool/pool_command.h"
#include "mpiexec/pool/pool_hosts.h"

/* Returns the status of the process that ran BODY, as a shell would give it, or -1 if the pool
 * could not begin. *SIGNAL becomes the signal that it died of, if any. */
int pool_run(const struct job_config *config, struct pool_hosts *hosts, pool_body *body, void *arg,
             int *signal, struct error *err);
