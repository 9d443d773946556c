/* binding: the ranks of a node that are to be bound, and what each of them gets. */
#pragma once

#include "base/affinity.h"
#include "topology/policy/policy.h"

/* What one rank gets. */
struct binding {
    struct affinity affinity; /* empty if it is unbound, or the topology is not this machine's */
    char *cpus;               /* as the kernel numbers them, such as "0-1,8-9"; NULL if unbound */
    char *gpus;               /* such as "2,3"; NULL if none were asked for */
    struct strings env;       /* NAME=VALUE, to select those GPUs */
};

/* The ranks of one job on this node, in ascending order. */
struct binding_request {
    const struct policy *policy;
    const struct policy *const *policies; /* for each rank's CPUs, if they differ; or NULL */
    bool is_alone;     /* as in a dry run: it ignores other jobs' claims, and makes none */
    bool names_rivals; /* a warning is due if another job of our user's has the same CPUs */
    uint32_t count;
    const uint32_t *ranks;    /* their numbers in the job, for messages and drawings */
    const char *const *slots; /* for each, its slot list from a rank file; NULL without one */
    char *const *envp;        /* of the ranks, for an inherited list of visible devices */
};
