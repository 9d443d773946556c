/* freestanding: the little that the audit module needs of a C library. To link with the real one
 * would load a second copy of it into every process of the job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

/* Negative if the call has failed. */
long system_call(long number, long first, long second, long third, long fourth);

size_t string_length(const char *text);
bool string_equal(const char *a, const char *b);

/* What follows PREFIX in TEXT, or NULL if TEXT does not start with it. */
const char *string_after(const char *text, const char *prefix);

/* What follows the last slash, or all of PATH. */
const char *string_basename(const char *path);

/* Appends PARTS, which end with NULL, to TEXT, as far as its SIZE allows. */
void string_append(char *text, size_t size, const char *const *parts);

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* From the environment that the process started with. It is empty if it is not set. */
const char *initial_variable(const char *name);

/* Where LD_AUDIT has our MODULE, which begins with "volley/". The result ends with a slash. */
void module_directory(const char *module, char *directory, size_t size);
