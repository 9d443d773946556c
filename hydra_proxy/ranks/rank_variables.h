/* rank_variables: those that tell a rank who it is and where PMI is, under the names that MPI
 * libraries and the scripts of each launcher's users read. */
#pragma once

#include "hydra_proxy/node/environment.h"

struct rank_variables {
    const struct job_spec *spec;
    const char *host;
    uint32_t local_size;
    int pmi_fd;
    int pmi_port; /* not 0: in place of the descriptor */
    /* Only then: PETSc, for one, refuses to configure for MPICH if it sees Open MPI's. */
    bool for_open_mpi;
};

void rank_variables_set_shared(const struct rank_variables *variables, struct environment *env);
void rank_variables_set_own(const struct rank_variables *variables, uint32_t rank,
                            uint32_t local_rank, struct environment *env);
