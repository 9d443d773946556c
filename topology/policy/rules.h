/* rules: the inside of a policy, with the dialects' spellings reduced to one form. */
#pragma once

#include "topology/policy/level.h"
#include "topology/policy/policy.h"
#include "topology/policy/ranges.h"

enum bind_kind {
    BIND_UNSET,
    BIND_NONE,
    BIND_OBJECTS, /* COUNT objects of LEVEL */
    BIND_DEPTH,   /* COUNT CPUs in the kernel's order, widened to the objects of LEVEL */
    BIND_LISTS,   /* a list of CPUs for each rank */
    BIND_SERIES,  /* one list, of which each rank gets the next CPU */
    BIND_ORDERED, /* the same with the cores of the CPU set */
    BIND_PARTS,   /* COUNT objects of LEVEL that lie together, in an order of parts.h */
};

enum part_order {
    PARTS_BUNCH,     /* each NUMA node gets its share of the ranks, side by side */
    PARTS_SPREAD,    /* the same, with the spare CPUs between them */
    PARTS_SCATTER,   /* the same parts, numbered over the NUMA nodes in turn */
    PARTS_COMPACT,   /* side by side from the start of the node */
    PARTS_BY_NUMBER, /* the same, in the order of the kernel's numbers */
};

struct bind_rule {
    enum bind_kind kind;
    enum level level;
    uint32_t count;  /* 0 until it is given or settled */
    bool first_only; /* BIND_DEPTH: the other CPUs only keep the ranks apart */
    bool ignores_map;
    bool no_overload;
    bool overload_allowed;
    struct ranges *lists;
    size_t list_count;
    bool lists_repeat; /* otherwise ranks beyond the last list stay unbound */

    enum part_order order;
    bool divides_all;     /* BIND_PARTS: the ranks share out all CPUs, and COUNT is the least */
    bool may_use_threads; /* BIND_PARTS: in place of cores, if those are too few */
    bool splits;          /* ranks that get the same object divide it */

    bool from_bind_to;
    bool from_intel;
    bool sized_by_threads; /* Intel MPI's domain "omp" */
    bool sized_by_task;    /* srun's "cores" and "threads" */
    bool is_implied;       /* a default, which is dropped where it does not fit */
    bool prefers_free;     /* CPUs that other jobs are bound to are passed over */
};

/* What the job says about the size of a rank, apart from binding options. A number is 0 if it
 * is not given. */
struct task_rule {
    uint32_t cpus;
    uint32_t threads;
    bool needs_own_cpus;
    bool pins_threads;
    bool has_effect; /* these settings changed the bind rule */
};

/* Which CPUs of a node the ranks may have, if not those of the inherited mask. */
struct usable_rule {
    struct ranges cpu_set;  /* logical numbers of cores, or of threads if they count as cores */
    struct ranges excluded; /* the kernel's numbers */
    bool one_thread_a_core;
    bool beyond_mask;
};

/* The settings of Intel MPI that have a meaning only together with others. */
struct intel_rule {
    bool is_on; /* by any setting */
    bool is_off;
    bool has_order;
    enum part_order order;
    bool cell_is_thread;
    bool lists_cores; /* the processor list is "allcores" */
    bool offloads;
    bool pins_gpus;
    bool pins_no_gpus;
    uint32_t gpus_per_rank;
    const char *unknown_gpu_setting;
};

struct map_rule {
    struct node_mapping nodes;
    enum level level;
    uint32_t count;          /* objects that act as one; 0 if no LEVEL was named */
    uint32_t per_object;     /* the N of ppr:N:OBJECT, or 0 */
    uint32_t cores_per_rank; /* the n of PE=n, or 0 */
    bool threads_as_cores;
    bool is_given;
    bool spans_nodes;
    bool is_ordered;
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
    struct task_rule task;
    struct usable_rule usable;
    struct intel_rule intel;
    struct bind_rule fallback; /* the default of the job's own launcher */
    uint32_t depth;            /* each of these is 0 if it is not given */
    uint32_t open_mpi_version;
    uint32_t cpus_per_proc;
    uint32_t cpus_per_task;
    uint32_t gpus_per_rank;
    bool divides_gpus; /* those of Intel, if there are any */
    enum numbering numbering;
    enum level rank_level; /* ranks are numbered over these in turn; LEVEL_MACHINE: as mapped */
    bool has_no_default;
    bool counts_threads;
    bool is_spawned;
    bool spawn_says_binding;
    bool verbose;
};

void bind_rule_clear(struct bind_rule *bind);
struct ranges *bind_rule_add_list(struct bind_rule *bind);

/* Whether the user has listed the CPUs of each rank. */
bool bind_rule_names_cpus(const struct bind_rule *bind);

/* The node's cores, divided among its ranks. */
struct bind_rule bind_rule_equal_parts(void);

bool usable_rule_is_set(const struct usable_rule *usable);

/* What PE=n, a CPU set and a rank file count: cores, or hardware threads. */
enum level map_rule_cpu_level(const struct map_rule *map);
