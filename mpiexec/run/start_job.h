/* start_job: starts the first job, and those that ranks spawn. In a dry run it prints where the
 * ranks would go instead. */
#pragma once

#include "mpiexec/placement/dry_run.h"
#include "mpiexec/run/start_nodes.h"
#include "mpiexec/stdio/output_routing.h"

/* Starts zeroed, but for the first five. */
struct start_job {
    struct run *run;
    struct start_nodes *nodes;
    struct pending_spawns *spawns;
    struct output_routing *output;
    struct job_spec *unplaced; /* the first job, which is ours to free until it starts */

    size_t slot_answers_awaited;
    struct dry_run_table dry_run_table;
};

/* Where the slots depend on the hardware, the nodes are started and asked for them first. */
void start_job_first(struct start_job *jobs);

/* NODE answers that slot query. WHY_NONE explains 0 SLOTS. */
void start_job_add_slots(struct start_job *jobs, uint32_t node, uint32_t slots,
                         const char *why_none);

/* In a dry run, a proxy says what RANK would get. */
void start_job_add_binding(struct start_job *jobs, uint32_t rank, const char *cpus,
                           const char *gpus);

/* Serves a request to spawn. Fails only if that is malformed. */
int start_job_spawn(struct start_job *jobs, const struct message *request, struct error *err);

void start_job_free(struct start_job *jobs);
