/* intel: Intel MPI's pinning, as the keys of -binding. Each of its variables stands for a key. */
#pragma once

#include "topology/policy/rules.h"

/* Cuts up SETTINGS, which is "key=value;key=value" in lower case. */
int intel_parse(struct policy *policy, char *settings, struct error *err);

/* Reduces all that was parsed to the rules that every dialect has. */
int intel_settle(struct policy *policy, struct error *err);
