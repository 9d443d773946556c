/* strings: between Fortran's strings, which are padded with blanks to their length, and C's.
 * Results are from malloc. */
#pragma once

#include <stddef.h>

/* The first drops the blanks at both ends, and the second only those at the end. */
char *string_from_fortran(const char *string, size_t length);
char *label_from_fortran(const char *string, size_t length);

/* Room for SIZE characters and a NUL. */
char *text_create(int size);
void text_to_fortran(const char *text, char *string, size_t length);

/* Fortran's room for a text as C counts it: with the NUL, unless there is none at all. */
int room_from_fortran(int room);

/* Lists end with NULL, and are for strings_destroy or argvs_destroy, which accept NULL. */
char **commands_from_fortran(const char *commands, size_t length, int count);

/* Arguments end with a blank one. With a COUNT of 0, or for MPI_ARGV_NULL or MPI_ARGVS_NULL,
 * nothing is read and the result is NULL. In ARGVS, the first index is the command's. */
char **argv_from_fortran(const char *argv, size_t length, int count);
char ***argvs_from_fortran(const char *argvs, size_t length, int count);

void strings_destroy(char **strings);
void argvs_destroy(char ***argvs);
