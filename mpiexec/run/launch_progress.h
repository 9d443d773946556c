/* launch_progress: follows the first job until all of its ranks have started, for the progress
 * line, the report and a debugger. It asks the proxies for the details that these need. */
#pragma once

#include "mpiexec/run/start_job.h"

struct launch_progress;

struct launch_progress *launch_progress_create(struct run *run, struct start_job *jobs);
void launch_progress_destroy(struct launch_progress *progress);

void launch_progress_add_milestone(struct launch_progress *progress, const struct message *message);
int launch_progress_add_pids(struct launch_progress *progress, const struct message *message,
                             struct error *err);

/* The job is ending, however far it came. */
void launch_progress_end(struct launch_progress *progress);
