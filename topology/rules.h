/* rules: the inside of a policy, with the dialects' spellings reduced to one form. */
#pragma once

#include "topology/level.h"
#include "topology/policy.h"
#include "topology/ranges.h"

enum bind_kind {
    BIND_UNSET,
    BIND_NONE,
    BIND_OBJECTS, /* COUNT objects of LEVEL */
    BIND_DEPTH,   /* COUNT CPUs in the kernel's order, widened to the objects of LEVEL */
    BIND_LISTS,   /* a list of CPUs for each rank */
};

struct bind_rule {
    enum bind_kind kind;
    enum level level;
    uint32_t count;  /* 0 until it is given or settled */
    bool first_only; /* BIND_DEPTH: the other CPUs only keep the ranks apart */
    bool ignores_map;
    bool no_overload;
    struct ranges *lists;
    size_t list_count;
    bool lists_repeat; /* otherwise ranks beyond the last list stay unbound */
};

struct map_rule {
    struct node_mapping nodes;
    enum level level;
    uint32_t count;          /* objects that act as one; 0 if no LEVEL was named */
    uint32_t per_object;     /* the N of ppr:N:OBJECT, or 0 */
    uint32_t cores_per_rank; /* the n of PE=n, or 0 */
    bool threads_as_cores;
};

enum memory_kind {
    MEMORY_INHERITED,
    MEMORY_FIRST_TOUCH,
    MEMORY_LOCAL,
    MEMORY_BIND,
    MEMORY_INTERLEAVE,
};

struct memory_rule {
    enum memory_kind kind;
    struct ranges nodes; /* none: all */
};

struct policy {
    struct bind_rule bind;
    struct map_rule map;
    struct memory_rule memory;
    uint32_t depth; /* or 0 */
    uint32_t gpus_per_rank;
    bool verbose;
    const char *note;
};
