/* slurm_job: asks squeue about one of this user's running jobs. */
#pragma once

#include "base/buffer.h"
#include "process/start.h"

#include <stdint.h>

/* FIELD is as squeue's --format has it. Returns a descriptor that does not block, or -1. */
int slurm_job_ask(const struct starter *starter, uint32_t job, const char *field);

/* The field, out of all that the descriptor gave. Empty if there is no such job. */
struct bytes slurm_job_read(struct bytes answer, uint32_t job);

/* The job in which we run, or 0. */
uint32_t slurm_job_own(void);
