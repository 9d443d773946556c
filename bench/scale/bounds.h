/* bounds: what a launch and a barrier-only fence may cost, however many nodes there are. */
#pragma once

#include "bench/scale/simulation.h"

int bounds_check(const struct outcome *outcome, uint32_t fanout, struct error *err);
