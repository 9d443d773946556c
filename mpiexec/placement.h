/* placement: puts a job's ranks on nodes. Ranks fill the slots of a host list in order, and start
 * over when they run out. Each app, and each spawned job, goes on where the last one stopped. */
#pragma once

#include "job/spec.h"
#include "mpiexec/nodes.h"

/* A host list and our place in it. Starts zeroed, but for `hosts`. */
struct slots {
    struct hostlist hosts;
    size_t current;
    uint32_t taken; /* of the current host */
};

/* Starts zeroed, but for `slots.hosts` and `ranks_per_node`. No hosts means this machine. */
struct placement {
    struct nodes nodes;
    struct slots slots;
    uint32_t ranks_per_node; /* 0: as the list says */
};

/* Fills SPEC's map, and the size of any app that has none. */
int placement_place(struct placement *placement, struct job_spec *spec, struct error *err);
void placement_free(struct placement *placement);
