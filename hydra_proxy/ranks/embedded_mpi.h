/* embedded_mpi: makes a program that was built for another MPI library run on ours. Ours is
 * preloaded, since a program's own run path outranks LD_LIBRARY_PATH. */
#pragma once

#include "hydra_proxy/ranks/command.h"

/* Fails for a program that is linked with a library whose place ours cannot take. */
int embedded_preload(struct command *command, struct scratch *scratch, struct error *err);
