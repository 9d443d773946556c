/* ranking: --rank-by within a node, which says which rank gets which of the shares. */
#pragma once

#include "topology/cpus/shares.h"

/* Orders SHARES so that the objects of LEVEL each give one in turn. */
void ranking_apply(const struct topology *topology, enum level level, struct share *shares,
                   uint32_t count);
