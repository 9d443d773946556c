#include "topology/policy/policy.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/policy/intel.h"
#include "topology/policy/policy_parse.h"
#include "topology/policy/reconcile.h"

#include <stdlib.h>

/* An object, or "auto" for equal parts of the node. */
static int set_fallback(struct policy *policy, char *value, struct error *err)
{
    policy->fallback = (struct bind_rule){.kind = BIND_OBJECTS};
    if (text_equal(value, "auto"))
        policy->fallback = bind_rule_equal_parts();
    else if (!level_parse(value, &policy->fallback.level))
        return policy_parse_unknown(value, "auto, " LEVEL_WORDS, err);
    return 0;
}

/* Scripts set SLURM_CPU_BIND=none to leave binding to mpiexec's options, so it must not undo them.
 */
static int set_slurm_cpu_bind(struct policy *policy, char *value, struct error *err)
{
    int result = policy_parse_cpu_bind(policy, value, err);
    policy->has_no_default = policy->bind.kind == BIND_NONE;
    if (policy->has_no_default)
        policy->bind.kind = BIND_UNSET;
    return result;
}

/* The value is empty if tasks differ in size. */
static int set_task_cpus(struct policy *policy, char *value, struct error *err)
{
    policy->task.needs_own_cpus = true;
    return *value ? policy_parse_count(value, &policy->task.cpus, err) : 0;
}

static int set_task_pins(struct policy *policy, char *value UNUSED, struct error *err UNUSED)
{
    policy->task.needs_own_cpus = true;
    policy->task.pins_threads = true;
    return 0;
}

#define FIELD(name) offsetof(struct policy, name)

/* Each has one of the last three. */
static const struct binding_setting {
    const char *name;
    int (*parse)(struct policy *policy, char *value, struct error *err);
    size_t count; /* the uint32_t that takes its value */
    size_t flag;  /* the bool that it sets */
} known_settings[] = {
    /* Options */
    {"bind-to", .parse = policy_parse_bind_to},
    {"binding", .parse = intel_parse},
    {"cpu-bind", .parse = policy_parse_cpu_bind},
    {"cpu-set", .parse = policy_parse_cpu_set},
    {"cpus-per-proc", .count = FIELD(cpus_per_proc)},
    {"cpus-per-task", .count = FIELD(cpus_per_task)},
    {"depth", .count = FIELD(depth)},
    {"gpus-per-proc", .parse = policy_parse_gpus_per_proc},
    {"map-by", .parse = policy_parse_map_by},
    {"membind", .parse = policy_parse_membind},
    {"rank-by", .parse = policy_parse_rank_by},
    {"use-hwthread-cpus", .flag = FIELD(counts_threads)},

    /* What mpiexec knows about the job */
    {"default", .parse = set_fallback},
    {"open-mpi", .count = FIELD(open_mpi_version)},
    {"slurm-cpu-bind", .parse = set_slurm_cpu_bind},
    {"spawn-binds", .flag = FIELD(spawn_says_binding)},
    {"spawned", .flag = FIELD(is_spawned)},
    {"task-cpus", .parse = set_task_cpus},
    {"task-pins", .parse = set_task_pins},
    {"task-threads", .count = FIELD(task.threads)},
};

static int apply_setting(struct policy *policy, const struct binding_setting *setting, char *value,
                         struct error *err)
{
    if (setting->parse)
        return setting->parse(policy, value, err);
    if (setting->count)
        return policy_parse_count(value, (uint32_t *)((char *)policy + setting->count), err);
    *(bool *)((char *)policy + setting->flag) = true;
    return 0;
}

static int parse_setting(struct policy *policy, const char *name, const char *value,
                         struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(known_settings); i++) {
        if (!text_equal(name, known_settings[i].name))
            continue;
        char *lowered = text_lower(value);
        int result = apply_setting(policy, &known_settings[i], lowered, err);
        free(lowered);
        if (result < 0)
            return error_prefix(err, "-%s %s", name, text_excerpt(bytes_of(value)).text);
        return 0;
    }
    return error_set(err, "unknown binding setting '%s'", text_excerpt(bytes_of(name)).text);
}

static struct policy *parse_settings(const struct strings *settings, struct error *err)
{
    struct policy *policy = memory_zeroed(1, sizeof *policy);
    int result = settings->count % 2 ? error_set(err, "a binding setting has no value") : 0;
    for (size_t i = 0; i < settings->count && result == 0; i += 2)
        result = parse_setting(policy, settings->items[i], settings->items[i + 1], err);
    if (result == 0)
        return policy;
    policy_destroy(policy);
    return NULL;
}

int policy_check(const struct strings *settings, struct error *err)
{
    struct policy *policy = parse_settings(settings, err);
    int result = policy ? 0 : -1;
    policy_destroy(policy);
    return result;
}

struct policy *policy_parse(const struct strings *settings, struct error *err)
{
    struct policy *policy = parse_settings(settings, err);
    if (policy && reconcile(policy, err) == 0)
        return policy;
    policy_destroy(policy);
    return NULL;
}

void policy_destroy(struct policy *policy)
{
    if (!policy)
        return;
    bind_rule_clear(&policy->bind);
    ranges_free(&policy->memory.nodes);
    ranges_free(&policy->usable.cpu_set);
    ranges_free(&policy->usable.excluded);
    free(policy);
}

struct node_mapping policy_node_mapping(const struct policy *policy)
{
    struct node_mapping mapping = policy->map.nodes;
    mapping.cpus_per_rank =
        policy->map.cores_per_rank ? policy->map.cores_per_rank : policy->cpus_per_task;
    mapping.counts_threads = policy->map.threads_as_cores;
    return mapping;
}

struct rank_size policy_rank_size(const struct policy *policy)
{
    const struct bind_rule *bind = &policy->bind;
    const struct usable_rule *usable = &policy->usable;
    struct node_mapping mapping = policy_node_mapping(policy);
    struct rank_size size = {.gpus = policy->gpus_per_rank};
    size.names_cpus = bind_rule_names_cpus(bind) || usable->cpu_set.count > 0 ||
                      usable->excluded.count > 0 || usable->beyond_mask;
    if (policy->depth) {
        size.cpus = policy->depth;
        size.counts_threads = true;
    } else if (mapping.cpus_per_rank) {
        size.cpus = mapping.cpus_per_rank;
        size.counts_threads = mapping.counts_threads || bind->level == LEVEL_THREAD;
    } else if (!bind->is_implied && !bind->divides_all && bind->level >= LEVEL_CORE) {
        size.cpus = bind->count;
        size.counts_threads = bind->level == LEVEL_THREAD;
    }
    size.is_required = size.cpus > 1;
    return size;
}

static bool binds_beyond_rule(const struct policy *policy)
{
    return usable_rule_is_set(&policy->usable) || policy->memory.kind != MEMORY_INHERITED ||
           policy->gpus_per_rank > 0 || policy->divides_gpus;
}

bool policy_binds(const struct policy *policy)
{
    return policy->bind.kind != BIND_NONE || binds_beyond_rule(policy);
}

bool policy_is_verbose(const struct policy *policy)
{
    return policy->verbose;
}

bool policy_depends_on_task(const struct policy *policy)
{
    return policy->task.has_effect;
}

bool policy_leaves_unbound(const struct policy *policy, uint32_t ranks, size_t cpus)
{
    const struct bind_rule *bind = &policy->bind;
    if (binds_beyond_rule(policy))
        return false;
    if (!bind->is_implied)
        return bind->kind == BIND_NONE;
    return (ranks == 1 && bind->divides_all) || (ranks > cpus && !policy->task.pins_threads);
}
