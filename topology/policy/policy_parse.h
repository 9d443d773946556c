/* policy_parse: the grammar of each binding option. How options bear on each other is reconcile.h's
 * job. Each function cuts up VALUE, which is in lower case, and replaces its own part of POLICY. */
#pragma once

#include "topology/policy/rules.h"

int policy_parse_bind_to(struct policy *policy, char *value, struct error *err);
int policy_parse_cpu_bind(struct policy *policy, char *value, struct error *err);
int policy_parse_map_by(struct policy *policy, char *value, struct error *err);
int policy_parse_rank_by(struct policy *policy, char *value, struct error *err);
int policy_parse_cpu_set(struct policy *policy, char *value, struct error *err);
int policy_parse_membind(struct policy *policy, char *value, struct error *err);
int policy_parse_gpus_per_proc(struct policy *policy, char *value, struct error *err);

/* Parts that the grammars share. */

struct list_grammar {
    const char *between_ranks;
    const char *between_cpus; /* NULL: they are a mask */
    bool repeats;
};

int policy_parse_lists(struct bind_rule *bind, char *text, struct list_grammar grammar,
                       struct error *err);
int policy_parse_count(const char *text, uint32_t *count, struct error *err);

/* Says that WORD is not one of KNOWN, and returns -1. */
int policy_parse_unknown(const char *word, const char *known, struct error *err);
