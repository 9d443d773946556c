/* draw: a picture of a node's cores, with a row for each rank. */
#pragma once

#include "topology/topology.h"

void draw_bindings(const struct topology *topology, const char *host,
                   const struct binding_request *request, const struct node_bindings *bindings,
                   struct buffer *out);
