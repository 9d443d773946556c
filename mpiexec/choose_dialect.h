/* choose_dialect: tells which launcher a job was written for, from its options, its programs and
 * the environment. */
#pragma once

#include "mpiexec/request.h"

/* Notes in SIGNS what the option WORD, as the user spelled it, says about the launcher. */
void dialect_note_option(struct dialect_signs *signs, struct bytes word);

/* This reads the programs' files. */
enum dialect choose_dialect(const struct request *request);
