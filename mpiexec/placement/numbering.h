/* numbering: the order of a job's ranks, once it is settled how many of them each node has. */
#pragma once

#include "job/spec.h"
#include "topology/policy/policy.h"

/* Rewrites SPEC's map. Each app keeps its own ranks and its share of each node. */
void numbering_apply(enum numbering numbering, struct job_spec *spec);
