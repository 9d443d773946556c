/* embedded_mpi: makes a program that was built for another MPI library run on ours, or for
 * --profile through our wrappers. A module in mpi/audit/ does that inside each process, since only
 * there is it known which library is wanted. */
#pragma once

#include "hydra_proxy/ranks/command.h"

/* Adds to COMMAND's environment, if SPEC asks for either. */
int embedded_mpi_prepare(struct command *command, const struct job_spec *spec,
                         struct scratch *scratch, struct error *err);

/* For --simulate: the program's sleeps go to our library. */
int embedded_mpi_prepare_simulation(struct command *command, struct scratch *scratch,
                                    struct error *err);
