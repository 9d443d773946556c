/* slurm_gres: gets a step of one task a node all the GPUs that its job has on those nodes.
 *
 * Before 23.11 a step inherits its job's request. That gives too few GPUs if the job asked for each
 * task, and fails on fewer nodes if it asked for a total. No variable tells reliably how the job
 * asked, so scontrol is consulted. */
#pragma once

#include "base/strings.h"

#include <stdint.h>

/* Slurm's record of our job, a line for each het group, for the caller to free. NULL if the job has
 * no GPUs or Slurm needs no help, and then no command was run. */
char *slurm_gres_describe_job(void);

/* Adds to ENV the variables that srun needs for a step in GROUP. */
void slurm_gres_request(const char *description, uint32_t group, struct strings *env);
