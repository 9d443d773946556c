/* error_codes: the numbers that stand for errors, and their strings.
 *
 * All of them are the ABI's, classes too. A code of ours is a class, and above it a slot in a ring
 * of recent messages. So it is never more than MPI_ERR_LASTCODE. The user's come after that.
 *
 * Open MPI's MPI_ERR_LASTCODE leaves no room for that, and its programs compare codes with classes.
 * There a code is its class, and the class of a thread's latest error has that error's message. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* CLASS itself, if that is not a predefined class. */
int error_code_create(int class, const char *message);

/* Returns whether CODE is one. */
bool error_code_describe(int code, char *text, size_t size);

/* The value of MPI_LASTUSEDCODE. */
int *error_last_used_class(void);
