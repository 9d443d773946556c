/* main_loop: one run of mpiexec, from the first job's start to the last output. It makes the parts
 * of the run, turns signals and timers into events for the lifecycle, and does what that asks. */
#pragma once

#include "mpiexec/diagnosis/report.h"
#include "mpiexec/placement/placement.h"

/* Runs FIRST_JOB, which it takes over. Returns the exit status, or -1 if nothing was started.
 * *SIGNAL becomes the signal that interrupted the job, or 0. */
int main_loop_run(const struct job_config *config, struct placement *placement,
                  struct job_spec *first_job, struct report *report, int *signal,
                  struct error *err);
