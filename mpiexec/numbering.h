/* numbering: the order of a job's ranks, once it is settled how many of them each node has. */
#pragma once

#include "job/spec.h"

enum numbering {
    NUMBER_AS_PLACED,
    NUMBER_IN_TURN, /* one rank from each node that has any left */
    NUMBER_NODE_BY_NODE,
};

/* Rewrites SPEC's map. Each app keeps its own ranks and its share of each node. */
void numbering_apply(enum numbering numbering, struct job_spec *spec);
