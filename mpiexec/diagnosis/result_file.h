/* result_file: a file that the user has named for mpiexec to write at the end of a run. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Whether PATH may be executed, and does not start with OPENING, as an earlier result would. */
bool result_file_is_program(const char *path, char opening);

/* Creates or empties it. NULL: see errno. */
FILE *result_file_open(const char *path);
