/* probation: spawned jobs whose parent has asked to be told of a failure to start, which would
 * otherwise end the whole run. pmi_wire/extensions.h has the parent's side. */
#pragma once

#include "mpiexec/run.h"

/* For every job that is spawned. */
void probation_begin(struct run *run, const struct job_spec *spec);

/* EVENT is a rank's end or failure. Returns whether its job has failed on probation, now or before,
 * so that the event is no concern of the run's. */
bool probation_absorbs(struct run *run, const struct run_event *event);

/* Answers the request if it is about a probation. */
bool probation_serve(struct run *run, struct proc proc, const struct name_request *request);

void probation_close(struct run *run);
