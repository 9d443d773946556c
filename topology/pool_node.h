/* pool_node: a node as a pool sees it, and as a job does that has only a part of it. The functions
 * are described in topology.h. */
#pragma once

#include "base/strings.h"
#include "job/inventory.h"
#include "topology/cpus/hardware.h"

void pool_node_take_inventory(const struct topology *topology, char *const *envp,
                              struct inventory *inventory);
void pool_node_keep_cpus(struct topology *topology, const char *cpus);
void pool_node_select_gpus(const struct topology *topology, const char *names, char *const *envp,
                           struct strings *env);
