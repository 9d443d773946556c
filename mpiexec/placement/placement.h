/* placement: puts a job's ranks on nodes. Ranks fill the slots of a host list in order, and start
 * over when they run out. Each app, and each spawned job, goes on where the last one stopped. */
#pragma once

#include "bootstrap/allocation/allocation.h"
#include "bootstrap/launcher.h"
#include "job/spec.h"
#include "mpiexec/placement/nodes.h"
#include "mpiexec/placement/numbering.h"
#include "topology/policy/policy.h"

enum host_order {
    ORDER_AS_LISTED,
    ORDER_ASCENDING, /* by slots */
    ORDER_DESCENDING,
};

/* What is done to each list of hosts before ranks are placed on it. */
struct arrangement {
    bool skip_local;
    bool merges_repeats;
    bool lists_pick_from_file;
    bool fills[BARE_KIND_COUNT]; /* whether such a host has a slot for each core */
    enum host_order order;
    uint32_t host_count; /* not 0: only the first so many are used */
};

/* A host list and our place in it. Starts zeroed, but for `hosts`. */
struct host_slots {
    struct hostlist hosts;
    size_t current;
    uint32_t taken; /* of the current host */
    bool are_all_taken;
    uint64_t used; /* by this job */

    /* By node: the hosts that have a slot left for this round, which `current` is among. */
    uint32_t *open;
    size_t open_count;
    uint32_t round;
};

/* Starts zeroed, but for `slots.hosts` and `ranks_per_node`. No hosts means this machine. */
struct placement {
    struct allocation allocation;
    enum launcher_kind launcher;
    struct nodes nodes;
    struct host_slots slots;
    uint32_t ranks_per_node; /* 0: as the list says */
    bool spreads_excess;     /* ranks beyond the slots go to each host in turn */
    struct arrangement arrangement;
    struct node_mapping mapping;
    uint32_t *surveyed; /* by node: the slots that its topology gives; 0 until it has said */
    size_t surveyed_count;
    uint64_t own_slots; /* of the lists that single apps of the first job have */
};

/* Makes a node of each host of SPEC that must be asked for its slots, and room for the answers.
 * With a `per_object` mapping all must, and otherwise the bare ones. */
int placement_enrol(struct placement *placement, const struct job_spec *spec, struct error *err);

/* Fills SPEC's map, and the size of any app that has none. */
int placement_place(struct placement *placement, struct job_spec *spec, struct error *err);

/* The same with a host for each rank, as a rank file gives them. With REPEATS, further ranks
 * start over. */
int placement_place_listed(struct placement *placement, struct job_spec *spec,
                           const struct strings *hosts, bool repeats, struct error *err);

/* What a spawn with a mapping of its own sets aside. */
struct placement_state {
    struct node_mapping mapping;
    struct host_slots slots;
    uint32_t *surveyed;
    bool starts_over;
};

/* Until it is restored, ranks are numbered as MAPPING says, and if it MAPS also spread so. */
struct placement_state placement_override(struct placement *placement, struct node_mapping mapping,
                                          bool maps);
void placement_restore(struct placement *placement, const struct placement_state *before);

uint64_t placement_count_slots(struct placement *placement);

/* Appends a line for each of the job's hosts. */
void placement_write_slots(struct placement *placement, struct buffer *out);
void placement_free(struct placement *placement);
