/* secret_file: a private file in the home directory that does not outlast mpiexec, even if that is
 * killed. A shell waits beside it to see to that. */
#pragma once

#include "process/start.h"

struct secret_file;

/* NULL: see ERR. */
struct secret_file *secret_file_create(const struct starter *starter, const char *text,
                                       struct error *err);

/* Removes the file. */
void secret_file_destroy(struct secret_file *file);

const char *secret_file_path(const struct secret_file *file);
