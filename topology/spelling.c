#include "topology/spelling.h"

#include "base/memory.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static int parse_count(const char *text, uint32_t *count, struct error *err)
{
    if (text_to_number(text, RANGE_NUMBER_MAX, count) && *count > 0)
        return 0;
    return error_set(err, "'%s' is not a count from 1 to %d",
                     text_excerpt(bytes_of(text ? text : "")).text, RANGE_NUMBER_MAX);
}

static int unknown(const char *word, const char *known, struct error *err)
{
    return error_set(err, "'%s' is not one of %s", text_excerpt(bytes_of(word)).text, known);
}

void bind_rule_clear(struct bind_rule *bind)
{
    for (size_t i = 0; i < bind->list_count; i++)
        ranges_free(&bind->lists[i]);
    free(bind->lists);
    *bind = (struct bind_rule){0};
}

struct list_grammar {
    const char *between_ranks;
    const char *between_cpus; /* NULL: they are a mask */
    bool repeats;
};

static int parse_lists(struct bind_rule *bind, char *text, struct list_grammar grammar,
                       struct error *err)
{
    if (!text)
        return error_set(err, "it needs ':' and the CPUs of each rank");
    bind->kind = BIND_LISTS;
    bind->lists_repeat = grammar.repeats;
    while (text) {
        const char *item = strsep(&text, grammar.between_ranks);
        bind->lists = memory_grow(bind->lists, bind->list_count, sizeof *bind->lists);
        struct ranges *list = &bind->lists[bind->list_count++];
        *list = (struct ranges){0};
        int result = grammar.between_cpus ? ranges_parse(list, item, grammar.between_cpus, err)
                                          : ranges_parse_mask(list, item, err);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int parse_bind_modifier(struct policy *policy, const char *word, struct error *err)
{
    static const char *const harmless[] = {"overload-allowed", "overload", "if-supported", NULL};
    if (isdigit((unsigned char)word[0]) && policy->bind.kind == BIND_OBJECTS)
        return parse_count(word, &policy->bind.count, err);
    if (text_equal(word, "no-overload"))
        policy->bind.no_overload = true;
    else if (text_equal(word, "report"))
        policy->verbose = true;
    else if (!text_is_among(word, harmless))
        return unknown(word, "overload-allowed, no-overload, if-supported, report", err);
    return 0;
}

int spelling_bind_to(struct policy *policy, char *value, struct error *err)
{
    struct bind_rule *bind = &policy->bind;
    bind_rule_clear(bind);
    const char *word = strsep(&value, ":");
    if (text_equal(word, "user"))
        return parse_lists(bind, value, (struct list_grammar){",", "+", false}, err);

    if (text_equal(word, "none"))
        bind->kind = BIND_NONE;
    else if (text_equal(word, "rr"))
        *bind = (struct bind_rule){.kind = BIND_DEPTH, .level = LEVEL_THREAD, .ignores_map = true};
    else if (level_parse(word, &bind->level))
        bind->kind = BIND_OBJECTS;
    else
        return unknown(word, "none, " LEVEL_WORDS ", rr, user:LIST", err);
    while (value) {
        if (parse_bind_modifier(policy, strsep(&value, ":,"), err) < 0)
            return -1;
    }
    return 0;
}

int spelling_cpu_bind(struct policy *policy, char *value, struct error *err)
{
    size_t len = strcspn(value, ",");
    struct bytes first = {value, len};
    if (bytes_equal(first, bytes_of("verbose")) || bytes_equal(first, bytes_of("v"))) {
        policy->verbose = true;
        if (value[len] == '\0')
            return 0;
        value += len + 1;
    }

    struct bind_rule *bind = &policy->bind;
    bind_rule_clear(bind);
    const char *word = strsep(&value, ":");
    if (text_equal(word, "list"))
        return parse_lists(bind, value, (struct list_grammar){":", ",", true}, err);
    if (text_equal(word, "mask"))
        return parse_lists(bind, value, (struct list_grammar){",:", NULL, true}, err);

    if (text_equal(word, "none")) {
        bind->kind = BIND_NONE;
    } else if (text_equal(word, "depth")) {
        *bind = (struct bind_rule){.kind = BIND_DEPTH, .level = LEVEL_THREAD};
    } else if (level_parse(word, &bind->level)) {
        bind->first_only = bind->level == LEVEL_THREAD;
        bind->kind = bind->first_only ? BIND_DEPTH : BIND_OBJECTS;
    } else {
        return unknown(word, "none, depth, thread, core, numa, socket, list:A:B, mask:X,Y", err);
    }
    return value ? error_set(err, "nothing may follow '%s'", word) : 0;
}

static int parse_map_modifier(struct map_rule *map, const char *word, struct error *err)
{
    static const char *const harmless[] = {"span", "inherit", "noinherit", "ordered", NULL};
    const char *cores = text_after(word, "pe=");
    if (cores)
        return parse_count(cores, &map->cores_per_rank, err);
    if (isdigit((unsigned char)word[0]) && map->count && !map->per_object)
        return parse_count(word, &map->count, err);

    if (text_equal(word, "oversubscribe") || text_equal(word, "nooversubscribe"))
        map->nodes.no_oversubscribe = text_equal(word, "nooversubscribe");
    else if (text_equal(word, "hwtcpus") || text_equal(word, "corecpus"))
        map->threads_as_cores = text_equal(word, "hwtcpus");
    else if (!text_is_among(word, harmless))
        return unknown(word, "PE=n, OVERSUBSCRIBE, NOOVERSUBSCRIBE, HWTCPUS, CORECPUS, SPAN", err);
    return 0;
}

/* Takes the "N:OBJECT" that follows "ppr:" off *REST. */
static int parse_ppr(struct map_rule *map, char **rest, struct error *err)
{
    uint32_t ranks;
    if (parse_count(strsep(rest, ":"), &ranks, err) < 0)
        return -1;
    const char *object = strsep(rest, ":,");
    if (!object)
        return error_set(err, "it needs an object, as in ppr:2:socket");
    if (text_equal(object, "node")) {
        map->nodes.per_node = ranks;
        return 0;
    }
    if (!level_parse(object, &map->level))
        return unknown(object, LEVEL_WORDS ", node", err);
    map->count = 1;
    map->per_object = ranks;
    map->nodes.per_object = true;
    return 0;
}

int spelling_map_by(struct policy *policy, char *value, struct error *err)
{
    /* Modifiers may stand alone, as in ":OVERSUBSCRIBE". */
    static const char *const by_slot[] = {"slot", "none", "", NULL};
    struct map_rule *map = &policy->map;
    *map = (struct map_rule){0};
    const char *word = strsep(&value, ":");
    if (text_equal(word, "ppr")) {
        if (parse_ppr(map, &value, err) < 0)
            return -1;
    } else if (text_equal(word, "node")) {
        map->nodes.by_node = true;
    } else if (level_parse(word, &map->level)) {
        map->count = 1;
    } else if (!text_is_among(word, by_slot)) {
        return unknown(word, "slot, node, " LEVEL_WORDS ", ppr:N:OBJECT", err);
    }
    map->threads_as_cores = map->level == LEVEL_THREAD;
    while (value) {
        if (parse_map_modifier(map, strsep(&value, ":,"), err) < 0)
            return -1;
    }
    return 0;
}

int spelling_membind(struct policy *policy, char *value, struct error *err)
{
    static const char *const words[] = {
        [MEMORY_INHERITED] = "none", [MEMORY_FIRST_TOUCH] = "firsttouch", [MEMORY_LOCAL] = "local",
        [MEMORY_BIND] = "bind",      [MEMORY_INTERLEAVE] = "interleave",
    };
    struct memory_rule *memory = &policy->memory;
    ranges_free(&memory->nodes);
    const char *word = strsep(&value, ":");
    if (text_equal(word, "nexttouch"))
        return error_set(err, "Linux has no next-touch policy; the nearest is firsttouch");

    enum memory_kind kind = 0;
    while (kind < COUNT_OF(words) && !text_equal(word, words[kind]))
        kind++;
    if (kind == COUNT_OF(words))
        return unknown(word, "none, firsttouch, local, bind:LIST, interleave:LIST", err);
    memory->kind = kind;
    if (!value)
        return kind == MEMORY_BIND ? error_set(err, "it needs NUMA nodes, as in bind:0,1") : 0;
    if (kind != MEMORY_BIND && kind != MEMORY_INTERLEAVE)
        return error_set(err, "nothing may follow '%s'", word);
    return ranges_parse(&memory->nodes, value, ",+", err);
}

int spelling_depth(struct policy *policy, char *value, struct error *err)
{
    return parse_count(value, &policy->depth, err);
}

int spelling_gpus_per_proc(struct policy *policy, char *value, struct error *err)
{
    if (text_equal(value, "0")) {
        policy->gpus_per_rank = 0;
        return 0;
    }
    return parse_count(value, &policy->gpus_per_rank, err);
}
