#include "topology/policy/policy_parse.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int policy_parse_count(const char *text, uint32_t *count, struct error *err)
{
    if (text_to_number(text, RANGE_NUMBER_MAX, count) && *count > 0)
        return 0;
    return error_set(err, "'%s' is not a count from 1 to %d",
                     text_excerpt(bytes_of(text ? text : "")).text, RANGE_NUMBER_MAX);
}

int policy_parse_unknown(const char *word, const char *known, struct error *err)
{
    return error_set(err, "'%s' is not one of %s", text_excerpt(bytes_of(word)).text, known);
}

/* srun's "0x3*4" stands for four ranks. */
static int parse_list(struct bind_rule *bind, char *text, struct list_grammar grammar,
                      struct error *err)
{
    const char *item = strsep(&text, "*");
    uint32_t times = 1;
    if (text && policy_parse_count(text, &times, err) < 0)
        return -1;
    for (uint32_t i = 0; i < times; i++) {
        struct ranges *list = bind_rule_add_list(bind);
        int result = grammar.between_cpus ? ranges_parse(list, item, grammar.between_cpus, err)
                                          : ranges_parse_mask(list, item, err);
        if (result < 0)
            return -1;
        if (times > 1 && bind->list_count * list->count > RANGE_NUMBER_MAX)
            return error_set(err, "its repeats come to more than %d CPUs", RANGE_NUMBER_MAX);
    }
    return 0;
}

int policy_parse_lists(struct bind_rule *bind, char *text, struct list_grammar grammar,
                       struct error *err)
{
    if (!text)
        return error_set(err, "it needs ':' and the CPUs of each rank");
    bind->kind = BIND_LISTS;
    bind->lists_repeat = grammar.repeats;
    while (text) {
        if (parse_list(bind, strsep(&text, grammar.between_ranks), grammar, err) < 0)
            return -1;
    }
    return 0;
}

static int parse_bind_modifier(struct policy *policy, const char *word, struct error *err)
{
    if (isdigit((unsigned char)word[0]) && policy->bind.kind == BIND_OBJECTS)
        return policy_parse_count(word, &policy->bind.count, err);
    if (text_equal(word, "no-overload"))
        policy->bind.no_overload = true;
    else if (text_equal(word, "report"))
        policy->verbose = true;
    else if (text_equal(word, "overload-allowed") || text_equal(word, "overload"))
        policy->bind.overload_allowed = true;
    else if (!text_equal(word, "if-supported"))
        return policy_parse_unknown(word, "overload-allowed, no-overload, if-supported, report",
                                    err);
    return 0;
}

int policy_parse_bind_to(struct policy *policy, char *value, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    bind_rule_clear(bind);
    const char *word = strsep(&value, ":");
    if (text_equal(word, "user"))
        return policy_parse_lists(bind, value, (struct list_grammar){",", "+", false}, err);
    if (text_equal(word, "cpu-list") || text_equal(word, "cpulist")) {
        bind->kind = value ? BIND_ORDERED : BIND_NONE;
        return !value || text_equal(value, "ordered") ? 0
                                                      : policy_parse_unknown(value, "ordered", err);
    }

    if (text_equal(word, "none"))
        bind->kind = BIND_NONE;
    else if (text_equal(word, "rr"))
        *bind = (struct bind_rule){.kind = BIND_DEPTH, .level = LEVEL_THREAD, .ignores_map = true};
    else if (level_parse(word, &bind->level))
        bind->kind = BIND_OBJECTS;
    else
        return policy_parse_unknown(word, "none, " LEVEL_WORDS ", rr, user:LIST, cpu-list", err);
    bind->from_bind_to = true;
    while (value) {
        if (parse_bind_modifier(policy, strsep(&value, ":,"), err) < 0)
            return -1;
    }
    return 0;
}

/* Takes a leading "verbose," or "quiet," off VALUE. Returns the rest, or NULL if there is none. */
static char *take_verbosity(struct policy *policy, char *value)
{
    struct bytes first = {value, strcspn(value, ",")};
    if (bytes_equal(first, bytes_of("verbose")) || bytes_equal(first, bytes_of("v")))
        policy->verbose = true;
    else if (!bytes_equal(first, bytes_of("quiet")) && !bytes_equal(first, bytes_of("q")))
        return value;
    return value[first.len] ? value + first.len + 1 : NULL;
}

int policy_parse_cpu_bind(struct policy *policy, char *value, struct error *err)
{
    value = take_verbosity(policy, value);
    if (!value)
        return 0;
    struct bind_rule *bind = &policy->bind;
    bind_rule_clear(bind);
    const char *word = strsep(&value, ":");
    if (text_equal(word, "list"))
        return policy_parse_lists(bind, value, (struct list_grammar){":", ",", true}, err);
    if (text_equal(word, "map_cpu"))
        return policy_parse_lists(bind, value, (struct list_grammar){",", "", true}, err);
    if (text_equal(word, "mask") || text_equal(word, "mask_cpu"))
        return policy_parse_lists(bind, value, (struct list_grammar){",:", NULL, true}, err);

    if (text_equal(word, "none") || text_equal(word, "no")) {
        bind->kind = BIND_NONE;
    } else if (text_equal(word, "depth") || text_equal(word, "rank")) {
        *bind = (struct bind_rule){.kind = BIND_DEPTH, .level = LEVEL_THREAD};
    } else if (text_equal(word, "ldoms") || text_equal(word, "rank_ldom")) {
        *bind = (struct bind_rule){.kind = BIND_OBJECTS, .level = LEVEL_NUMA};
    } else if (level_parse(word, &bind->level)) {
        bind->first_only = bind->level == LEVEL_THREAD;
        bind->kind = bind->first_only ? BIND_DEPTH : BIND_OBJECTS;
        bind->sized_by_task = text_equal(word, "cores") || text_equal(word, "threads");
    } else {
        return policy_parse_unknown(word,
                                    "none, depth, thread, core, numa, socket, list:A:B, mask:X,Y, "
                                    "rank, ldoms, map_cpu:A,B, mask_cpu:X,Y",
                                    err);
    }
    return value ? error_set(err, "nothing may follow '%s'", word) : 0;
}

int policy_parse_cpu_set(struct policy *policy, char *value, struct error *err)
{
    ranges_free(&policy->usable.cpu_set);
    return ranges_parse(&policy->usable.cpu_set, value, ",", err);
}

static int parse_map_modifier(struct map_rule *map, const char *word, struct error *err)
{
    static const char *const harmless[] = {"inherit", "noinherit", NULL};
    const char *cores = text_after(word, "pe=");
    if (cores)
        return policy_parse_count(cores, &map->cores_per_rank, err);
    if (isdigit((unsigned char)word[0]) && map->count && !map->per_object)
        return policy_parse_count(word, &map->count, err);

    if (text_equal(word, "oversubscribe") || text_equal(word, "nooversubscribe"))
        map->nodes.no_oversubscribe = text_equal(word, "nooversubscribe");
    else if (text_equal(word, "hwtcpus") || text_equal(word, "corecpus"))
        map->threads_as_cores = text_equal(word, "hwtcpus");
    else if (text_equal(word, "span"))
        map->spans_nodes = true;
    else if (text_equal(word, "ordered"))
        map->is_ordered = true;
    else if (!text_is_among(word, harmless))
        return policy_parse_unknown(
            word, "PE=n, OVERSUBSCRIBE, NOOVERSUBSCRIBE, HWTCPUS, CORECPUS, SPAN", err);
    return 0;
}

/* Takes the "N:OBJECT" that follows "ppr:" off *REST. */
static int parse_ppr(struct map_rule *map, char **rest, struct error *err)
{
    uint32_t ranks;
    if (policy_parse_count(strsep(rest, ":"), &ranks, err) < 0)
        return -1;
    const char *object = strsep(rest, ":,");
    if (!object)
        return error_set(err, "it needs an object, as in ppr:2:socket");
    if (text_equal(object, "node")) {
        map->nodes.per_node = ranks;
        return 0;
    }
    if (!level_parse(object, &map->level))
        return policy_parse_unknown(object, LEVEL_WORDS ", node", err);
    map->count = 1;
    map->per_object = ranks;
    map->nodes.per_object = true;
    return 0;
}

int policy_parse_map_by(struct policy *policy, char *value, struct error *err)
{
    /* Modifiers may stand alone, as in ":OVERSUBSCRIBE". */
    static const char *const by_slot[] = {"slot", "none", "", NULL};
    struct map_rule *map = &policy->map;
    *map = (struct map_rule){.is_given = true};
    char *word = strsep(&value, ":");
    if (text_equal(word, "ppr")) {
        if (parse_ppr(map, &value, err) < 0)
            return -1;
    } else if (text_after(word, "pe-list=")) {
        if (policy_parse_cpu_set(policy, strchr(word, '=') + 1, err) < 0)
            return -1;
    } else if (text_equal(word, "node")) {
        map->nodes.by_node = true;
    } else if (level_parse(word, &map->level)) {
        map->count = 1;
    } else if (!text_is_among(word, by_slot)) {
        return policy_parse_unknown(word, "slot, node, " LEVEL_WORDS ", ppr:N:OBJECT, pe-list=LIST",
                                    err);
    }
    map->threads_as_cores = map->level == LEVEL_THREAD;
    while (value) {
        if (parse_map_modifier(map, strsep(&value, ":,"), err) < 0)
            return -1;
    }
    return 0;
}

int policy_parse_rank_by(struct policy *policy, char *value, struct error *err)
{
    const char *word = strsep(&value, ":");
    policy->numbering = text_equal(word, "node") ? NUMBER_IN_TURN : NUMBER_NODE_BY_NODE;
    policy->rank_level = LEVEL_MACHINE;
    if (value && !text_equal(value, "fill"))
        return policy_parse_unknown(value, "fill", err);
    if (text_equal(word, "node") || text_equal(word, "slot"))
        return 0;
    if (!text_equal(word, "fill") && !level_parse(word, &policy->rank_level))
        return policy_parse_unknown(word, "slot, node, fill, " LEVEL_WORDS, err);
    if (value || text_equal(word, "fill"))
        policy->rank_level = LEVEL_THREAD;
    return 0;
}

int policy_parse_membind(struct policy *policy, char *value, struct error *err)
{
    static const char *const words[] = {
        [MEMORY_INHERITED] = "none", [MEMORY_FIRST_TOUCH] = "firsttouch", [MEMORY_LOCAL] = "local",
        [MEMORY_BIND] = "bind",      [MEMORY_INTERLEAVE] = "interleave",
    };
    value = take_verbosity(policy, value);
    if (!value)
        return 0;
    struct memory_rule *memory = &policy->memory;
    ranges_free(&memory->nodes);
    const char *word = strsep(&value, ":");
    if (text_equal(word, "nexttouch"))
        return error_set(err, "Linux has no next-touch policy; the nearest is firsttouch");

    enum memory_kind kind = 0;
    while (kind < COUNT_OF(words) && !text_equal(word, words[kind]))
        kind++;
    if (kind == COUNT_OF(words))
        return policy_parse_unknown(word, "none, firsttouch, local, bind:LIST, interleave:LIST",
                                    err);
    memory->kind = kind;
    if (!value)
        return kind == MEMORY_BIND ? error_set(err, "it needs NUMA nodes, as in bind:0,1") : 0;
    if (kind != MEMORY_BIND && kind != MEMORY_INTERLEAVE)
        return error_set(err, "nothing may follow '%s'", word);
    return ranges_parse(&memory->nodes, value, ",+", err);
}

int policy_parse_gpus_per_proc(struct policy *policy, char *value, struct error *err)
{
    if (text_equal(value, "0")) {
        policy->gpus_per_rank = 0;
        return 0;
    }
    return policy_parse_count(value, &policy->gpus_per_rank, err);
}
