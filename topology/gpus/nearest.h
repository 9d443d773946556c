/* nearest: gives each rank the GPUs nearest to its CPUs, and shares none while one is free. */
#pragma once

#include "topology/cpus/shares.h"

/* Fills in the GPUs and variables of each of BINDINGS. Appends to WARNING if GPUs are shared. */
int nearest_gpus(const struct topology *topology, const struct binding_request *request,
                 const struct share *shares, struct binding *bindings, struct buffer *warning,
                 struct error *err);
