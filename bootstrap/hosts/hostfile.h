/* hostfile: a host list with one entry or more on each line, in Hydra's form ("a:2") or
 * Open MPI's ("a slots=2"). Errors name the file and the line. */
#pragma once

#include "bootstrap/hosts/hostlist.h"

/* Both append to LIST. A file with no slots is an error. */
int hostfile_read(struct hostlist *list, const char *path, struct error *err);
int hostfile_parse(struct hostlist *list, struct bytes text, const char *path, struct error *err);
