#include "topology/policy.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/spelling.h"

#include <ctype.h>
#include <stdlib.h>

static const struct {
    const char *name;
    int (*parse)(struct policy *policy, char *value, struct error *err);
} known_settings[] = {
    {"bind-to", spelling_bind_to},   {"map-by", spelling_map_by},
    {"membind", spelling_membind},   {"depth", spelling_depth},
    {"cpu-bind", spelling_cpu_bind}, {"gpus-per-proc", spelling_gpus_per_proc},
};

static int parse_setting(struct policy *policy, const char *name, const char *value,
                         struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(known_settings); i++) {
        if (!text_equal(name, known_settings[i].name))
            continue;
        char *lowered = text_copy(value);
        for (char *c = lowered; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        int result = known_settings[i].parse(policy, lowered, err);
        free(lowered);
        if (result < 0)
            return error_prefix(err, "-%s %s", name, text_excerpt(bytes_of(value)).text);
        return 0;
    }
    return error_set(err, "unknown binding setting '%s'", text_excerpt(bytes_of(name)).text);
}

static int apply_cores_per_rank(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    uint32_t cores = policy->map.cores_per_rank;
    if (policy->depth)
        return error_set(err, "PE=%u and --depth both give the size of a rank; use one", cores);
    if (bind->kind == BIND_UNSET) {
        bind->kind = BIND_OBJECTS;
        bind->level = policy->map.threads_as_cores ? LEVEL_THREAD : LEVEL_CORE;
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
    if (bind->kind == BIND_LISTS)
        return 0;
    if (bind->count)
        return error_set(err,
                         "-bind-to OBJECT:%u and --depth both give the size of a rank; use one",
                         bind->count);
    if (bind->kind == BIND_UNSET)
        bind->level = LEVEL_THREAD;
    bind->kind = BIND_DEPTH;
    bind->count = policy->depth;
    return 0;
}

/* Settles what the options mean together, so that the bind rule alone says what a rank gets. */
static int reconcile(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    const struct map_rule *map = &policy->map;
    if (bind->kind == BIND_NONE)
        return 0;
    if (map->cores_per_rank)
        return apply_cores_per_rank(policy, err);
    if (policy->depth)
        return apply_depth(policy, err);

    if (bind->kind == BIND_UNSET && map->per_object) {
        bind->kind = BIND_OBJECTS;
        bind->level = map->level;
    } else if (bind->kind == BIND_UNSET) {
        bind->kind = BIND_NONE;
        if (map->count)
            policy->note = "-map-by alone binds nothing; add -bind-to, such as -bind-to core";
    }
    if (bind->count == 0)
        bind->count = 1;
    return 0;
}

struct policy *policy_parse(const struct strings *settings, struct error *err)
{
    struct policy *policy = memory_zeroed(1, sizeof *policy);
    int result = settings->count % 2 ? error_set(err, "a binding setting has no value") : 0;
    for (size_t i = 0; i < settings->count && result == 0; i += 2)
        result = parse_setting(policy, settings->items[i], settings->items[i + 1], err);
    if (result == 0 && reconcile(policy, err) == 0)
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
    free(policy);
}

struct node_mapping policy_node_mapping(const struct policy *policy)
{
    return policy->map.nodes;
}

bool policy_binds(const struct policy *policy)
{
    return policy->bind.kind != BIND_NONE || policy->memory.kind != MEMORY_INHERITED ||
           policy->gpus_per_rank > 0;
}

bool policy_is_verbose(const struct policy *policy)
{
    return policy->verbose;
}

const char *policy_note(const struct policy *policy)
{
    return policy->note;
}
