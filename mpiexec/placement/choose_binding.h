/* choose_binding: which of the binding options, variables and defaults hold for a job. */
#pragma once

#include "job/spec.h"
#include "mpiexec/options/job_config.h"
#include "topology/policy/policy.h"

/* Sets the binding settings of SPEC and of its apps, and whether they are reported or need a
 * topology. Some defaults depend on the job's size, so they are final only once it is placed.
 * MAPPING may be NULL. */
int choose_binding(struct job_spec *spec, const struct job_config *config,
                   struct node_mapping *mapping, struct error *err);
