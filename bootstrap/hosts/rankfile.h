/* rankfile: a host and CPUs for every rank, one a line, as in "rank 0=node1 slot=1:0-2". */
#pragma once

#include "base/strings.h"
#include "bootstrap/hosts/hostlist.h"

/* Starts zeroed. Both lists have one entry for each rank, from 0. */
struct rankfile {
    struct strings hosts; /* [user@]name, or "+nN" for host N of the job's list, from 0 */
    struct strings slots;
};

/* Errors name the file and the line. A gap among the ranks, or one given twice, is an error. */
int rankfile_read(struct rankfile *file, const char *path, struct error *err);
int rankfile_parse(struct rankfile *file, struct bytes text, const char *path, struct error *err);
void rankfile_free(struct rankfile *file);
