/* pending_spawn: spawns that are not complete. Until one is, a failure of the spawned job fails
 * only the spawn, and not the run.
 *
 * A spawn is complete when all its ranks have started, and then the parent gets its answer. Our own
 * library is answered at once, and tells us when the children have connected.
 * pmi_wire/extensions.h has that side. */
#pragma once

#include "mpiexec/run/run.h"

/* Starts zeroed, but for `run`. */
struct pending_spawns {
    struct run *run;
    struct pending_spawn *first;
};

/* SPEC is what its parent has asked for with CALL. REFUSAL says why it will not start, or is NULL.
 */
void pending_spawn_begin(struct pending_spawns *spawns, const struct job_spec *spec, uint32_t call,
                         const char *refusal);

void pending_spawn_ranks_started(struct pending_spawns *spawns, uint32_t job, uint32_t count);

/* Fails the spawns that have ranks on NODES. */
void pending_spawn_fail_on(struct pending_spawns *spawns, const struct idset *nodes,
                           const char *why);

/* EVENT is a rank's end or failure. Returns whether its job is that of a failed spawn, now or
 * from before, so that the lifecycle need not hear of the event. */
bool pending_spawn_absorbs(struct pending_spawns *spawns, const struct run_event *event);

/* Answers the request if it is about a pending spawn. */
bool pending_spawn_serve(struct pending_spawns *spawns, struct proc proc,
                         const struct name_request *request);

void pending_spawn_free(struct pending_spawns *spawns);
