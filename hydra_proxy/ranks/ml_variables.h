/* ml_variables: those of --ml-env, which torchrun would set and JAX's initialize() reads. JAX takes
 * its rank and the job's size from Open MPI's, which rank_variables.c sets. */
#pragma once

#include "hydra_proxy/ranks/ml_server.h"
#include "hydra_proxy/ranks/rank_variables.h"

/* Fails if an address that the user has set cannot lead to rank 0. */
int ml_variables_set_shared(const struct rank_variables *variables, uint32_t node,
                            const struct ml_server *server, struct environment *env,
                            struct error *err);
void ml_variables_set_own(uint32_t rank, uint32_t local_rank, struct environment *env);
