/* policy: what the user asked of binding, in the spellings of Hydra, Open MPI, Intel MPI, PALS and
 * srun. It needs no hwloc, so that mpiexec can refuse a bad request before anything starts. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

#include <stdbool.h>
#include <stdint.h>

/* The order of a job's ranks, once it is settled how many of them each node has. */
enum numbering {
    NUMBER_AS_PLACED,
    NUMBER_IN_TURN, /* one rank from each node that has any left */
    NUMBER_NODE_BY_NODE,
};

/* How ranks are spread over nodes, which -map-by also affects. */
struct node_mapping {
    bool by_node;      /* one rank on each host in turn */
    uint32_t per_node; /* ppr:N:node, or 0 */
    bool per_object;   /* ppr:N:OBJECT: each node's slots follow from its topology */
    bool no_oversubscribe;
    uint32_t cpus_per_rank; /* PE=n and its like, or 0 */
    bool counts_threads;    /* and not cores */
    enum numbering numbering;
};

/* What a rank needs, for a pool to set aside. */
struct rank_size {
    uint32_t cpus;       /* 0: whatever a slot has */
    bool counts_threads; /* and not cores */
    bool is_required;    /* the job cannot run with fewer */
    bool names_cpus;     /* particular ones, so that only a whole node is sure to have them */
    uint32_t gpus;
};

struct policy;

/* SETTINGS are pairs of a name and a value, of which a later one overrides an earlier one. The
 * names are in a table in policy.c. */
struct policy *policy_parse(const struct strings *settings, struct error *err);
void policy_destroy(struct policy *policy);

/* Checks each setting by itself, and not whether they go together. */
int policy_check(const struct strings *settings, struct error *err);

struct node_mapping policy_node_mapping(const struct policy *policy);

struct rank_size policy_rank_size(const struct policy *policy);

/* Whether any rank gets CPUs, memory or GPUs of its own. If not, no topology need be loaded. */
bool policy_binds(const struct policy *policy);

/* Whether --cpu-bind began with "verbose". */
bool policy_is_verbose(const struct policy *policy);

/* Whether the settings that begin with "task-" make any difference. */
bool policy_depends_on_task(const struct policy *policy);

/* Whether it is plain, without a topology, that RANKS on a node with CPUS get no binding. */
bool policy_leaves_unbound(const struct policy *policy, uint32_t ranks, size_t cpus);
