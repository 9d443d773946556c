#include "topology/policy/rules.h"

#include "base/memory.h"

#include <stdlib.h>

void bind_rule_clear(struct bind_rule *bind)
{
    for (size_t i = 0; i < bind->list_count; i++)
        ranges_free(&bind->lists[i]);
    free(bind->lists);
    *bind = (struct bind_rule){0};
}

struct ranges *bind_rule_add_list(struct bind_rule *bind)
{
    bind->lists = memory_grow(bind->lists, bind->list_count, sizeof *bind->lists);
    bind->lists[bind->list_count] = (struct ranges){0};
    return &bind->lists[bind->list_count++];
}

bool bind_rule_names_cpus(const struct bind_rule *bind)
{
    return bind->kind == BIND_LISTS || bind->kind == BIND_SERIES || bind->kind == BIND_ORDERED;
}

struct bind_rule bind_rule_equal_parts(void)
{
    return (struct bind_rule){
        .kind = BIND_PARTS,
        .level = LEVEL_CORE,
        .count = 1,
        .divides_all = true,
        .may_use_threads = true,
    };
}

bool usable_rule_is_set(const struct usable_rule *usable)
{
    return usable->cpu_set.count > 0 || usable->excluded.count > 0 || usable->one_thread_a_core ||
           usable->beyond_mask;
}

enum level map_rule_cpu_level(const struct map_rule *map)
{
    return map->threads_as_cores ? LEVEL_THREAD : LEVEL_CORE;
}
