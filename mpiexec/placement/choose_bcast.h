/* choose_bcast: finds, on this machine, the programs that --bcast is to send. */
#pragma once

#include "job/spec.h"

/* Lists the programs of the first job in SPEC, and reads each for its digest. */
int choose_bcast(struct job_spec *spec, struct error *err);

/* An app of a spawned job gets a copy only if its program is one of FIRST_JOB's. */
void choose_bcast_for_spawn(struct app *app, const struct job_spec *first_job);
