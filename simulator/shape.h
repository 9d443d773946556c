/* shape: reads a cluster's `topology` and `topo_parameters`. */
#pragma once

#include "simulator/platform.h"

/* PLATFORM has its hosts, whose number must fit the shape. */
int shape_parse(struct platform *platform, const char *topology, const char *parameters,
                struct error *err);
