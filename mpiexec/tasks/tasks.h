/* tasks: `mpiexec --tasks`, which runs an mpiexec for each line of a file. The pool decides when
 * each starts. We only keep a few of them in its queue, in the order of the file. */
#pragma once

#include "mpiexec/options/job_config.h"

struct tasks;

/* Reads the file and the journal, and changes neither. Borrows CONFIG. NULL: see ERR. */
struct tasks *tasks_open(const struct job_config *config, struct error *err);
void tasks_close(struct tasks *tasks);

/* Runs the `struct tasks` ARG in the pool that we are in, and returns the status to exit with. */
int tasks_run(void *arg);
