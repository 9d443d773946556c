/* rank_states: finds out what each rank on this node is doing. */
#pragma once

#include "hydra_proxy/inspect/stacks.h"
#include "hydra_proxy/ranks/ranks.h"

/* Adds the ranks to CENSUS. Returns those that run, first the ones that are not known to wait,
 * whose stacks tell the most. The caller frees them. */
struct stack_target *rank_states_take(const struct ranks_context *parts, const struct ranks *ranks,
                                      struct census *census, size_t *count);

/* For how long every rank that has not exited has been unable to move by itself. UINT32_MAX if
 * there is no such rank. */
uint32_t rank_states_quiet_ms(const struct ranks_context *parts);

/* Whether a rank waits in a fence, or for libpmix. */
bool rank_states_any_in_fence(const struct ranks_context *parts);
