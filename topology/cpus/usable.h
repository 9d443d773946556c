/* usable: the CPUs of a node that a policy leaves to its ranks. */
#pragma once

#include "topology/cpus/domains.h"
#include "topology/policy/rules.h"

/* Makes USABLE the same machine as TOPOLOGY, with those CPUs as its mask. The caller frees that
 * mask, after a failure too. */
int usable_find(struct topology *usable, const struct topology *topology,
                const struct policy *policy, struct error *err);
