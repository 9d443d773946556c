/* inspect_client: `mpiexec --inspect`. It finds a running job's inspection socket and asks for a
 * report. */
#pragma once

#include "base/buffer.h"

#include <stdint.h>

/* ID is that of the job's mpiexec or of a Slurm job, or 0 for this user's only job. For a Slurm job
 * on another node, this process becomes srun. */
int inspect_client_ask(uint32_t id, struct buffer *report, struct error *err);
