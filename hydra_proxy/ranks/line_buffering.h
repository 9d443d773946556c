/* line_buffering: gets a program to write each line at once, which stdio does not do to a pipe.
 * The libraries of MPICH and Intel MPI see to that themselves, and so does ours. Open MPI's relies
 * on its launcher. */
#pragma once

#include "hydra_proxy/ranks/command.h"

/* May add to COMMAND's environment. Returns whether its stdout has to be a terminal. */
bool line_buffering_prepare(struct command *command, const struct job_spec *spec,
                            bool links_open_mpi, struct scratch *scratch);
