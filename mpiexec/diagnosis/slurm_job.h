/* slurm_job: asks squeue about one of this user's running jobs. */
#pragma once

#include "process/start.h"

#include <stdint.h>

/* Returns a descriptor that does not block, and gives FIELD as squeue's --format has it; or -1.
 * It gives nothing if there is no such job. */
int slurm_job_ask(const struct starter *starter, uint32_t job, const char *field);

/* The job in which we run, or 0. */
uint32_t slurm_job_own(void);
