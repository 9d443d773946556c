/* spelling: the grammar of each binding option. How options bear on each other is policy.c's job.
 * Each function cuts up VALUE, which is in lower case, and replaces its own part of POLICY. */
#pragma once

#include "topology/rules.h"

int spelling_bind_to(struct policy *policy, char *value, struct error *err);
int spelling_cpu_bind(struct policy *policy, char *value, struct error *err);
int spelling_map_by(struct policy *policy, char *value, struct error *err);
int spelling_membind(struct policy *policy, char *value, struct error *err);
int spelling_depth(struct policy *policy, char *value, struct error *err);
int spelling_gpus_per_proc(struct policy *policy, char *value, struct error *err);

void bind_rule_clear(struct bind_rule *bind);
