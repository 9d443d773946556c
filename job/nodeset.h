/* nodeset: a set of node numbers, kept as ranges because subtrees are mostly consecutive. */
#pragma once

#include "job/proc.h"

#include <stddef.h>

/* Starts zeroed. */
struct nodeset {
    struct node_range *ranges; /* ascending, and never touching */
    size_t range_count;
};

struct node_range {
    uint32_t first;
    uint32_t end; /* one past the last */
};

/* NODE must be higher than every member. */
void nodeset_append(struct nodeset *set, uint32_t node);
void nodeset_remove(struct nodeset *set, uint32_t node);
bool nodeset_contains(const struct nodeset *set, uint32_t node);
uint32_t nodeset_count(const struct nodeset *set);
void nodeset_free(struct nodeset *set);
