/* error_codes: the numbers that stand for errors, and their strings.
 *
 * All of them are the ABI's, classes too. A code of ours is a class, and above it a slot in a ring
 * of recent messages. So it is never more than MPI_ERR_LASTCODE. The user's come after that. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

/* CLASS itself, if that is not a predefined class. */
int error_code_create(int class, const char *message);

/* Returns whether CODE is one. */
bool error_code_describe(int code, char text[MPI_MAX_ERROR_STRING]);

/* The value of MPI_LASTUSEDCODE. */
int *error_last_used_class(void);
