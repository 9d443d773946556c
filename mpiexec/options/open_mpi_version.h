/* open_mpi_version: tells Open MPI 4 from 5, whose libraries have the same name. */
#pragma once

#include "mpiexec/options/job_config.h"

/* 5; 4 for that version and those before it; or 0 if SEGMENT has no Open MPI that we can find. */
unsigned linked_open_mpi_version(const struct command_segment *segment);
