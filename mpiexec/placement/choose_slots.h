/* choose_slots: what the options and the job's dialect say about the slots of a host, and about the
 * order in which ranks take them. */
#pragma once

#include "mpiexec/placement/placement.h"

/* PLACEMENT has its mapping from the binding options, and no hosts yet. */
int choose_slots(const struct job_config *config, struct placement *placement, struct error *err);

/* Once PLACEMENT has its hosts. If any must be asked for its slots, SPEC gets the binding settings
 * for that query, and the placement a `queried_count`. */
int choose_slots_to_query(const struct job_config *config, struct job_spec *spec,
                          struct placement *placement, struct error *err);
