/* slurm_caller: what Slurm has put in mpiexec's own environment, apart from the allocation. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Fails if srun has started several mpiexecs, each of which would run the whole job. */
int slurm_check_sole_launcher(struct error *err);

/* Whether Slurm has shown itself to be 23.11 or later, which gives a launcher's step everything. */
bool slurm_has_external_launchers(void);

/* Whether a launcher's variable has the value that Slurm gives it in every job. That only repeats
 * our own default, and must not beat what the user has set elsewhere. */
bool slurm_has_injected(const char *name, const char *value);
