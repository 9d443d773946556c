/* policy: what the user asked of binding, in the spellings of Hydra, Open MPI and PALS.
 * It needs no hwloc, so that mpiexec can refuse a bad request before anything starts. */
#pragma once

#include "base/error.h"
#include "base/strings.h"

#include <stdbool.h>
#include <stdint.h>

/* How ranks are spread over nodes, which -map-by also has a say in. */
struct node_mapping {
    bool by_node;      /* one rank on each host in turn */
    uint32_t per_node; /* ppr:N:node, or 0 */
    bool per_object;   /* ppr:N:OBJECT: each node's slots follow from its topology */
    bool no_oversubscribe;
};

struct policy;

/* SETTINGS are pairs of a name and a value, of which a later one overrides an earlier one. The
 * names are "bind-to", "map-by", "membind", "depth", "cpu-bind" and "gpus-per-proc". */
struct policy *policy_parse(const struct strings *settings, struct error *err);
void policy_destroy(struct policy *policy);

struct node_mapping policy_node_mapping(const struct policy *policy);

/* Whether any rank gets CPUs, memory or GPUs of its own. If not, no topology need be loaded. */
bool policy_binds(const struct policy *policy);

/* Whether --cpu-bind began with "verbose". */
bool policy_is_verbose(const struct policy *policy);

/* Something to tell the user once, such as that -map-by alone binds nothing, or NULL. */
const char *policy_note(const struct policy *policy);
