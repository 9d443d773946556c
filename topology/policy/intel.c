#include "topology/policy/intel.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/policy/policy_parse.h"

#include <ctype.h>
#include <string.h>

static int parse_order_word(const char *word, enum part_order *order, struct error *err)
{
    static const char *const words[] = {
        [PARTS_BUNCH] = "bunch",     [PARTS_SPREAD] = "spread",   [PARTS_SCATTER] = "scatter",
        [PARTS_COMPACT] = "compact", [PARTS_BY_NUMBER] = "range",
    };
    for (*order = 0; *order < COUNT_OF(words); ++*order) {
        if (text_equal(word, words[*order]))
            return 0;
    }
    return policy_parse_unknown(word, "bunch, spread, scatter, compact, range", err);
}

static int parse_pin(struct policy *policy, char *value, struct error *err UNUSED)
{
    policy->intel.is_off = !text_is_true(value);
    if (policy->intel.is_off && !policy->bind.from_intel)
        bind_rule_clear(&policy->bind);
    return 0;
}

static int parse_order(struct policy *policy, char *value, struct error *err)
{
    policy->intel.has_order = true;
    return parse_order_word(value, &policy->intel.order, err);
}

static int parse_cell(struct policy *policy, char *value, struct error *err)
{
    policy->intel.cell_is_thread = text_equal(value, "unit");
    policy->usable.one_thread_a_core = text_equal(value, "core");
    bool is_known = policy->intel.cell_is_thread || policy->usable.one_thread_a_core;
    return is_known ? 0 : policy_parse_unknown(value, "unit, core", err);
}

static struct bind_rule *replace_bind_rule(struct policy *policy)
{
    bind_rule_clear(&policy->bind);
    policy->bind = (struct bind_rule){
        .kind = BIND_PARTS,
        .level = LEVEL_THREAD,
        .count = 1,
        .from_intel = true,
    };
    policy->intel.lists_cores = false;
    return &policy->bind;
}

static bool parse_shape(const char *word, enum level *level)
{
    static const struct {
        const char *word;
        enum level level;
    } shapes[] = {
        {"core", LEVEL_CORE}, {"socket", LEVEL_PACKAGE}, {"sock", LEVEL_PACKAGE},
        {"numa", LEVEL_NUMA}, {"cache", LEVEL_L3},       {"cache1", LEVEL_L1},
        {"cache2", LEVEL_L2}, {"cache3", LEVEL_L3},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        if (text_equal(word, shapes[i].word)) {
            *level = shapes[i].level;
            return true;
        }
    }
    return false;
}

static int parse_layout(struct bind_rule *bind, const char *layout, struct error *err)
{
    if (text_equal(layout, "platform"))
        bind->order = PARTS_BY_NUMBER;
    else if (text_equal(layout, "scatter"))
        bind->order = PARTS_SCATTER;
    else if (!text_equal(layout, "compact"))
        return policy_parse_unknown(layout, "compact, platform, scatter", err);
    return 0;
}

static int parse_domain(struct policy *policy, char *value, struct error *err)
{
    struct bind_rule *bind = replace_bind_rule(policy);
    if (value[0] == '[') {
        char *masks = strsep(&value, "]") + 1;
        if (!value || *value)
            return error_set(err, "a list of masks ends with ']'");
        return policy_parse_lists(bind, masks, (struct list_grammar){",", NULL, true}, err);
    }
    const char *size = strsep(&value, ":");
    if (text_equal(size, "node")) {
        bind->kind = BIND_NONE;
    } else if (text_equal(size, "auto")) {
        *bind = bind_rule_equal_parts();
        bind->from_intel = true;
    } else if (text_equal(size, "omp")) {
        bind->sized_by_threads = true;
    } else if (isdigit((unsigned char)size[0])) {
        if (policy_parse_count(size, &bind->count, err) < 0)
            return -1;
    } else if (!parse_shape(size, &bind->level)) {
        return policy_parse_unknown(
            size, "auto, omp, a count, core, socket, numa, node, cache, cache1 to cache3, [MASKS]",
            err);
    }
    return value ? parse_layout(bind, value, err) : 0;
}

/* "0,2,4-7", or "allcores:map=scatter" with either half left out. */
static int parse_processor_list(struct policy *policy, char *value, struct error *err)
{
    struct bind_rule *bind = replace_bind_rule(policy);
    if (isdigit((unsigned char)value[0])) {
        bind->kind = BIND_SERIES;
        return ranges_parse(bind_rule_add_list(bind), value, ",", err);
    }
    const char *set = text_after(value, "all") || value[0] == ':' ? strsep(&value, ":") : "";
    policy->intel.lists_cores = !*set || text_equal(set, "allcores");
    if (policy->intel.lists_cores)
        bind->level = LEVEL_CORE;
    else if (text_equal(set, "allsocks") || text_equal(set, "allsockets"))
        bind->level = LEVEL_PACKAGE;
    else if (!text_equal(set, "all"))
        return policy_parse_unknown(set, "all, allcores, allsocks", err);

    bind->order = PARTS_COMPACT;
    if (!value)
        return 0;
    const char *map = text_after(value, "map=");
    if (!map && strchr(value, '='))
        return error_set(err, "we have no grain, shift or offset; list the CPUs, or use map=");
    return parse_order_word(map ? map : value, &bind->order, err);
}

static int parse_excluded(struct policy *policy, char *value, struct error *err)
{
    ranges_free(&policy->usable.excluded);
    return ranges_parse(&policy->usable.excluded, value, ",", err);
}

static int parse_respect_cpuset(struct policy *policy, char *value, struct error *err UNUSED)
{
    policy->usable.beyond_mask = !text_is_true(value);
    return 0;
}

static int parse_memory(struct policy *policy, char *value, struct error *err)
{
    if (!text_equal(value, "localalloc"))
        return error_set(err, "we have only 'localalloc'; use -membind");
    return policy_parse_membind(policy, (char[]){"firsttouch"}, err);
}

static int parse_offload(struct policy *policy, char *value, struct error *err UNUSED)
{
    policy->intel.offloads = text_is_true(value);
    return 0;
}

static int parse_gpu_pin(struct policy *policy, char *value, struct error *err UNUSED)
{
    policy->intel.pins_gpus = text_is_true(value);
    policy->intel.pins_no_gpus = !policy->intel.pins_gpus;
    return 0;
}

static int parse_gpu_count(struct policy *policy, char *value, struct error *err)
{
    policy->intel.gpus_per_rank = 0;
    return text_equal(value, "-1") ? 0
                                   : policy_parse_count(value, &policy->intel.gpus_per_rank, err);
}

static int parse_gpu_cell(struct policy *policy, char *value, struct error *err UNUSED)
{
    if (!text_equal(value, "tile"))
        policy->intel.unknown_gpu_setting = "an I_MPI_OFFLOAD_CELL other than tile";
    return 0;
}

static int parse_gpu_list(struct policy *policy, char *value, struct error *err UNUSED)
{
    if (!text_equal(value, "all"))
        policy->intel.unknown_gpu_setting =
            "I_MPI_OFFLOAD_DEVICES, _DEVICE_LIST, _CELL_LIST or _DOMAIN";
    return 0;
}

static const struct {
    const char *name;
    int (*parse)(struct policy *policy, char *value, struct error *err);
    bool turns_pinning_on;
} keys[] = {
    {"pin", parse_pin, true},
    {"domain", parse_domain, true},
    {"map", parse_processor_list, true},
    {"order", parse_order, true},
    {"cell", parse_cell, true},
    {"exclude", parse_excluded, true},
    {"respect-cpuset", parse_respect_cpuset, false},
    {"memory", parse_memory, false},
    {"offload", parse_offload, false},
    {"gpu-pin", parse_gpu_pin, false},
    {"gpu-count", parse_gpu_count, false},
    {"gpu-cell", parse_gpu_cell, false},
    {"gpu-list", parse_gpu_list, false},
};

static int parse_key(struct policy *policy, char *value, struct error *err)
{
    const char *name = strsep(&value, "=");
    if (!*name && !value)
        return 0;
    for (size_t i = 0; i < COUNT_OF(keys) && value; i++) {
        if (text_equal(name, keys[i].name)) {
            policy->intel.is_on |= keys[i].turns_pinning_on;
            return keys[i].parse(policy, value, err);
        }
    }
    return policy_parse_unknown(name, "pin=, domain=, map=, order=, cell=, exclude=", err);
}

int intel_parse(struct policy *policy, char *settings, struct error *err)
{
    while (settings) {
        if (parse_key(policy, strsep(&settings, ";"), err) < 0)
            return -1;
    }
    return 0;
}

static int settle_gpus(struct policy *policy, struct error *err)
{
    const struct intel_rule *intel = &policy->intel;
    bool pins = intel->pins_gpus || (intel->offloads && !intel->pins_no_gpus);
    if (!pins || policy->gpus_per_rank)
        return 0;
    if (intel->unknown_gpu_setting)
        return error_set(err, "we do not have %s; use ZE_AFFINITY_MASK and -gpus-per-proc",
                         intel->unknown_gpu_setting);
    policy->gpus_per_rank = intel->gpus_per_rank;
    policy->divides_gpus = true;
    return 0;
}

static void settle_domain(struct policy *policy)
{
    struct bind_rule *bind = &policy->bind;
    if (bind->sized_by_threads) {
        policy->task.has_effect = true;
        bind->count = policy->task.threads;
        /* OpenMP then starts a thread for each CPU, so Intel MPI gives a rank the whole node. */
        if (bind->count == 0)
            bind->kind = policy->task.needs_own_cpus ? BIND_UNSET : BIND_NONE;
    }
    if (policy->intel.lists_cores && policy->intel.cell_is_thread)
        bind->level = LEVEL_THREAD;
    /* -map-by takes the place of Intel MPI's order. */
    if (bind->kind == BIND_PARTS && policy->map.count) {
        bind->kind = BIND_OBJECTS;
        if (bind->divides_all) {
            bind_rule_clear(bind);
            policy->task.needs_own_cpus = true;
        }
    }
}

int intel_settle(struct policy *policy, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    if (policy->intel.is_off) {
        ranges_free(&policy->usable.excluded);
        policy->usable.one_thread_a_core = false;
        if (bind->from_intel || bind->kind == BIND_UNSET) {
            bind_rule_clear(bind);
            bind->kind = BIND_NONE;
        }
    } else if (bind->from_intel) {
        settle_domain(policy);
    }
    if (policy->intel.is_on)
        policy->fallback = bind_rule_equal_parts();
    return settle_gpus(policy, err);
}
