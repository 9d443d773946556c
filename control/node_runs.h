/* node_runs: a number for each of some nodes, kept as runs because neighbours are mostly alike. */
#pragma once

#include "base/buffer.h"
#include "job/proc.h"

struct node_run {
    uint32_t first;
    uint32_t count;
    uint32_t value;
};

/* Starts zeroed. */
struct node_runs {
    struct node_run *items;
    size_t count;
};

void node_runs_add(struct node_runs *runs, struct node_run run);
void node_runs_free(struct node_runs *runs);

/* Sorts RUNS, and joins neighbours that have the same value. */
void node_runs_join(struct node_runs *runs);

void node_runs_pack(struct buffer *out, const struct node_runs *runs);

/* Adds what is in PACKED to RUNS, and returns how many nodes that is; -1 if it is malformed. */
int64_t node_runs_unpack(struct bytes packed, struct node_runs *runs);
