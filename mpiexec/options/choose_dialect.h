/* choose_dialect: tells which launcher a job was written for, from its options, its programs and
 * the environment. */
#pragma once

#include "mpiexec/options/job_config.h"

/* Notes in SIGNS what the option WORD, as the user spelled it, says about the launcher. */
void dialect_note_option(struct dialect_signs *signs, struct bytes word);

/* Sets `dialect`, and `open_mpi_variables` where they are needed. It reads the programs' files. */
void choose_dialect(struct job_config *config);
