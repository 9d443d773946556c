#include "topology/policy/reconcile.h"

#include "topology/policy/intel.h"

#include <sys/param.h>

static int apply_cores_per_rank(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    uint32_t cores = policy->map.cores_per_rank;
    if (bind->kind == BIND_UNSET) {
        bind->kind = BIND_OBJECTS;
        bind->level = map_rule_cpu_level(&policy->map);
    }
    if (bind->kind != BIND_OBJECTS || bind->level < LEVEL_CORE ||
        (bind->count && bind->count != cores))
        return error_set(err, "PE=%u goes only with -bind-to core, hwthread or none", cores);
    bind->count = cores;
    return 0;
}

static int apply_depth(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    if (bind->count)
        return error_set(err, "the binding and --depth both give the size of a rank; use one");
    if (bind->kind == BIND_UNSET)
        bind->level = LEVEL_THREAD;
    bind->kind = BIND_DEPTH;
    bind->count = policy->depth;
    return 0;
}

/* A scheduler's CPU may be a core or a hardware thread, so it is a core where there are enough. */
static struct bind_rule own_cpus(uint32_t count, enum level level)
{
    return (struct bind_rule){
        .kind = BIND_PARTS,
        .level = level == LEVEL_THREAD ? LEVEL_THREAD : LEVEL_CORE,
        .count = count,
        .may_use_threads = true,
        .prefers_free = true,
    };
}

static int apply_cpus_per_task(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    if (bind->count)
        return error_set(err,
                         "the binding and --cpus-per-task both give the size of a rank; use one");
    if (policy->map.count) {
        policy->map.cores_per_rank = policy->cpus_per_task;
        return apply_cores_per_rank(policy, err);
    }
    if (bind->kind == BIND_UNSET || bind->level >= LEVEL_CORE)
        *bind = own_cpus(policy->cpus_per_task, bind->level);
    return 0;
}

/* Where nothing tells how many threads a rank will run, it gets its share of the whole node. */
static void imply_own_cpus(struct policy *policy)
{
    const struct task_rule *task = &policy->task;
    struct bind_rule *bind = &policy->bind;
    bool size_is_known = task->threads || (task->pins_threads && task->cpus);
    *bind = own_cpus(MAX(1, MAX(task->cpus, task->threads)), bind->level);
    bind->divides_all = !size_is_known;
    bind->is_implied = true;
}

/* No option says what to bind to. */
static void imply_binding(struct policy *policy)
{
    struct bind_rule *bind = &policy->bind;
    struct task_rule *task = &policy->task;
    const struct map_rule *map = &policy->map;
    if (policy->has_no_default && !map->count && !policy->intel.is_on)
        return;
    if (map->count)
        *bind = (struct bind_rule){.kind = BIND_OBJECTS, .level = map->level, .count = map->count};
    else if (policy->usable.cpu_set.count == 0)
        *bind = policy->fallback;

    /* Open MPI would leave all the threads of a rank on one core. */
    bool is_narrow = bind->kind == BIND_OBJECTS && bind->level >= LEVEL_CORE && !map->per_object;
    task->needs_own_cpus |= is_narrow && task->threads > MAX(1, bind->count);
    task->has_effect = task->needs_own_cpus;
    if (task->needs_own_cpus && (!map->count || is_narrow))
        imply_own_cpus(policy);
    else
        bind->splits = task->needs_own_cpus;
    bind->is_implied = !map->per_object;
}

static int check_sizes(const struct policy *policy, struct error *err)
{
    uint32_t cores = policy->map.cores_per_rank;
    int given = (cores > 0) + (policy->depth > 0) + (policy->cpus_per_task > 0);
    if (given > 1 || (policy->cpus_per_proc && policy->cpus_per_proc != cores))
        return error_set(err, "PE=n, -cpus-per-proc, --cpus-per-task and --depth all give the size "
                              "of a rank; use one");
    return 0;
}

static int settle_cpus(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    if (bind->kind == BIND_NONE)
        return 0;
    if (check_sizes(policy, err) < 0)
        return -1;
    if (policy->map.cores_per_rank)
        return apply_cores_per_rank(policy, err);
    if (bind->kind == BIND_ORDERED && policy->usable.cpu_set.count == 0)
        return error_set(err, "-bind-to cpu-list:ordered needs --cpu-list");
    if (bind_rule_names_cpus(bind))
        return 0;
    if (policy->depth)
        return apply_depth(policy, err);
    if (policy->cpus_per_task)
        return apply_cpus_per_task(policy, err);
    if (bind->kind == BIND_UNSET) {
        imply_binding(policy);
    } else if (bind->sized_by_task && policy->task.cpus && !policy->map.count) {
        policy->task.has_effect = true;
        imply_own_cpus(policy);
        bind->divides_all = false;
    }
    return 0;
}

static void settle_mapping(struct policy *policy)
{
    struct map_rule *map = &policy->map;
    map->threads_as_cores |= policy->counts_threads;
    if (!map->cores_per_rank)
        map->cores_per_rank = policy->cpus_per_proc;
    if (map->is_ordered && policy->usable.cpu_set.count > 0 && policy->bind.kind == BIND_UNSET)
        policy->bind.kind = BIND_ORDERED;
    map->nodes.numbering = policy->numbering;
    if (map->spans_nodes && !map->per_object && !map->nodes.per_node && !map->nodes.by_node) {
        map->nodes.by_node = true;
        if (policy->numbering == NUMBER_AS_PLACED)
            map->nodes.numbering = NUMBER_NODE_BY_NODE;
    }
}

/* Open MPI 4 maps by the object that it would bind to by default. Open MPI 5 maps by core, and
 * numbers a node's ranks by the position of their CPUs. */
static void follow_open_mpi(struct policy *policy)
{
    struct map_rule *map = &policy->map;
    const struct bind_rule *bind = &policy->bind;
    bool binds_by_option = (bind->from_bind_to && bind->kind == BIND_OBJECTS && !bind->count) ||
                           (bind->kind == BIND_UNSET && policy->cpus_per_proc);
    if (policy->open_mpi_version == 4 && !map->is_given && binds_by_option) {
        map->level = policy->fallback.level;
        map->count = 1;
    }
    if (policy->open_mpi_version == 5 && !map->is_given)
        policy->fallback.level = map_rule_cpu_level(map);
    if (policy->open_mpi_version == 5 && policy->numbering == NUMBER_AS_PLACED)
        policy->rank_level = LEVEL_THREAD;
}

/* The command line's options were meant for the first job, whose ranks now occupy any CPUs that
 * those options name. */
static void adapt_to_spawn(struct policy *policy)
{
    if (bind_rule_names_cpus(&policy->bind) && !policy->spawn_says_binding) {
        bind_rule_clear(&policy->bind);
        imply_binding(policy);
    }
    if (policy->spawn_says_binding)
        policy->bind.prefers_free = true;
    else
        policy->bind.is_implied = true;
    policy->task.has_effect |= policy->task.needs_own_cpus;
    policy->gpus_per_rank = 0;
    policy->divides_gpus = false;
}

int reconcile(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    settle_mapping(policy);
    follow_open_mpi(policy);
    if (intel_settle(policy, err) < 0 || settle_cpus(policy, err) < 0)
        return -1;
    if (policy->is_spawned)
        adapt_to_spawn(policy);

    if (bind->kind == BIND_UNSET || bind->kind == BIND_NONE)
        *bind = (struct bind_rule){.kind = BIND_NONE};
    if (bind->count == 0)
        bind->count = 1;
    if (bind->kind == BIND_PARTS && policy->intel.has_order)
        bind->order = policy->intel.order;
    /* Ranks that float in a socket, or divide the whole node, can share CPUs with another job. */
    if (bind->is_implied)
        bind->prefers_free = bind->level >= LEVEL_CORE && !bind->divides_all;
    return 0;
}
