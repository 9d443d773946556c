/* placement: puts a job's ranks on nodes. Ranks fill the slots of a host list in order, and start
 * over when they run out. Each app, and each spawned job, goes on where the last one stopped. */
#pragma once

#include "bootstrap/allocation/allocation.h"
#include "bootstrap/launcher.h"
#include "job/spec.h"
#include "mpiexec/lease/lease.h"
#include "mpiexec/options/job_config.h"
#include "mpiexec/placement/nodes.h"
#include "mpiexec/placement/numbering.h"
#include "topology/policy/policy.h"

/* What is done to each list of hosts before ranks are placed on it. */
struct arrangement {
    bool skip_local;
    bool merges_repeats;
    bool lists_pick_from_file;
    bool fills[BARE_KIND_COUNT]; /* whether a host with no count gets a slot for each core */
    enum host_order order;
    uint32_t host_count; /* not 0: only the first so many are used */
};

/* A host list, and how far it has been filled. Starts zeroed, but for `hosts`. */
struct host_slots {
    struct hostlist hosts;
    size_t current;
    uint32_t taken; /* of the current host */
    bool are_all_taken;
    uint64_t used; /* by this job */

    /* For round-robin placement: the hosts that have a slot left in this round. `current` is then
     * an index into this array. */
    uint32_t *open;
    size_t open_count;
    uint32_t round;
};

/* Starts zeroed. choose_slots and choose_hosts fill it in before any job is placed. */
struct placement {
    struct allocation allocation;
    struct lease *lease;               /* if the allocation is a pool */
    struct simulated_hosts *simulated; /* under --simulate */
    enum launcher_kind launcher;
    bool has_named_hosts; /* or else they are those of the allocation */
    struct nodes nodes;
    struct host_slots slots;
    uint32_t ranks_per_node; /* 0: as the list says */
    bool spreads_excess;     /* ranks beyond the slots go to each host in turn */
    struct arrangement arrangement;
    struct node_mapping mapping;
    uint32_t *queried_slots; /* by node: the slots that its topology gives; 0 until it has said */
    size_t queried_count;
    uint64_t own_slots; /* of the lists that single apps of the first job have */
};

/* Prepares the slot query, which asks nodes how many cores or other objects they have. With a
 * `per_object` mapping all hosts of SPEC are asked, and otherwise those listed without a count. */
int placement_prepare_query(struct placement *placement, const struct job_spec *spec,
                            struct error *err);

/* Fills SPEC's map, and the size of any app that has none. */
int placement_place(struct placement *placement, struct job_spec *spec, struct error *err);

/* The same with a host for each rank, as a rank file gives them. With REPEATS, as for -rankmap,
 * further ranks start over, and -ppn gives the default size. */
int placement_place_listed(struct placement *placement, struct job_spec *spec,
                           const struct strings *hosts, bool repeats, struct error *err);

/* The state that is saved while a spawn is placed with a mapping of its own. */
struct placement_state {
    struct node_mapping mapping;
    struct host_slots slots;
    uint32_t *queried_slots;
    bool starts_over;
};

/* Until placement_restore, ranks are numbered as MAPPING says. With MAPS, it also decides which
 * nodes they get. */
struct placement_state placement_override(struct placement *placement, struct node_mapping mapping,
                                          bool maps);
void placement_restore(struct placement *placement, const struct placement_state *before);

/* Takes over HOSTS, on which later ranks are placed. */
void placement_replace_hosts(struct placement *placement, struct hostlist hosts);

uint64_t placement_count_slots(struct placement *placement);

/* Appends a line for each of the job's hosts. */
void placement_write_slots(struct placement *placement, struct buffer *out);
void placement_free(struct placement *placement);
