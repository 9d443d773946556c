/* hints: what the user may tune about a file. A value that makes no sense is ignored. */
#pragma once

#include "mpi/object/info.h"

#include <sys/types.h>

enum merging {
    MERGING_AUTOMATIC,
    MERGING_ALWAYS,
    MERGING_NEVER,
};

/* For collective writes. Those of rank 0 count. */
struct merge_hints {
    enum merging merging;
    int block_size;
    int aggregator_count;
};

struct hints {
    struct merge_hints merge;
    int read_buffer_size;
    int write_buffer_size;
    bool sieves;
    mode_t permissions;
};

struct hints hints_initial(int node_count);

/* INFO may be NULL. */
void hints_apply(struct hints *hints, struct info *info, int rank_count);
void hints_describe(const struct hints *hints, struct info *info);
