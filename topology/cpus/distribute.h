/* distribute: hands out a node's cores, sockets or other units to ranks, in Hydra's order.
 *
 * -bind-to names the units, and -map-by the groups that they lie in. Ranks go to the groups in
 * turn, and take the next units there. Without -map-by the whole node is one group. */
#pragma once

#include "topology/cpus/shares.h"
#include "topology/policy/rules.h"

/* For a bind rule of the kinds BIND_OBJECTS and BIND_DEPTH. */
int distribute_shares(const struct topology *topology, const struct policy *policy,
                      struct share *shares, uint32_t count, struct error *err);
