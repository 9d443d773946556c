/* pending_spawn: the time in which a failure of a spawned job fails the spawn, and not the run.
 *
 * It lasts until all the job's ranks have started, and then the parent gets its answer. Our own
 * library is answered at once, and ends the probation itself when the children have connected.
 * pmi_wire/extensions.h has that side. */
#pragma once

#include "mpiexec/run/run.h"

/* SPEC is what its parent has asked for with CALL. REFUSAL says why it will not start, or is NULL.
 */
void pending_spawn_begin(struct run *run, const struct job_spec *spec, uint32_t call,
                         const char *refusal);

void pending_spawn_ranks_started(struct run *run, uint32_t job, uint32_t count);

/* Fails the spawns that have ranks on NODES. */
void pending_spawn_fail_on(struct run *run, const struct nodeset *nodes, const char *why);

/* EVENT is a rank's end or failure. Returns whether its job has failed on probation, now or before,
 * so that the event is no concern of the run's. */
bool pending_spawn_absorbs(struct run *run, const struct run_event *event);

/* Answers the request if it is about a probation. */
bool pending_spawn_serve(struct run *run, struct proc proc, const struct name_request *request);

void pending_spawn_close(struct run *run);
