#include "topology/cpus/domains.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

hwloc_bitmap_t bitmap_create(void)
{
    return memory_check(hwloc_bitmap_alloc());
}

hwloc_bitmap_t bitmap_copy(hwloc_const_bitmap_t bitmap)
{
    return memory_check(hwloc_bitmap_dup(bitmap));
}

hwloc_bitmap_t bitmap_from_ranges(const struct ranges *ranges)
{
    hwloc_bitmap_t bitmap = bitmap_create();
    for (size_t i = 0; i < ranges->count; i++)
        hwloc_bitmap_set_range(bitmap, ranges->items[i].first, (int)ranges->items[i].last);
    return bitmap;
}

char *bitmap_text(hwloc_const_bitmap_t bitmap)
{
    char *text = NULL;
    hwloc_bitmap_list_asprintf(&text, bitmap);
    return memory_check(text);
}

static bool is_at_level(hwloc_obj_t object, enum level level)
{
    static const hwloc_obj_type_t types[LEVEL_COUNT] = {
        [LEVEL_MACHINE] = HWLOC_OBJ_MACHINE, [LEVEL_PACKAGE] = HWLOC_OBJ_PACKAGE,
        [LEVEL_L5] = HWLOC_OBJ_L5CACHE,      [LEVEL_L4] = HWLOC_OBJ_L4CACHE,
        [LEVEL_L3] = HWLOC_OBJ_L3CACHE,      [LEVEL_L2] = HWLOC_OBJ_L2CACHE,
        [LEVEL_L1] = HWLOC_OBJ_L1CACHE,      [LEVEL_CORE] = HWLOC_OBJ_CORE,
        [LEVEL_THREAD] = HWLOC_OBJ_PU,
    };
    /* NUMA nodes hang beside the tree, and several (DRAM and HBM) may serve the same CPUs. */
    if (level == LEVEL_NUMA)
        return object->memory_arity > 0;
    return object->type == types[level];
}

static hwloc_obj_t enclosing(hwloc_obj_t thread, enum level level)
{
    hwloc_obj_t object = thread;
    while (object && !is_at_level(object, level))
        object = object->parent;
    /* Some virtual machines report no cores. */
    return !object && level == LEVEL_CORE ? thread : object;
}

static hwloc_bitmap_t add_domain(struct domains *domains)
{
    domains->sets = memory_grow(domains->sets, domains->count, sizeof *domains->sets);
    domains->sets[domains->count] = bitmap_create();
    return domains->sets[domains->count++];
}

struct domains domains_find(const struct topology *topology, enum level level,
                            hwloc_const_bitmap_t within)
{
    struct domains domains = {0};
    hwloc_bitmap_t left = bitmap_copy(within);
    hwloc_obj_t thread = hwloc_get_obj_by_type(topology->hwloc, HWLOC_OBJ_PU, 0);
    for (; thread; thread = thread->next_cousin) {
        if (!hwloc_bitmap_intersects(left, thread->cpuset))
            continue;
        hwloc_obj_t object = enclosing(thread, level);
        if (!object)
            continue;
        hwloc_bitmap_and(add_domain(&domains), left, object->cpuset);
        hwloc_bitmap_andnot(left, left, object->cpuset);
    }
    hwloc_bitmap_free(left);
    return domains;
}

int domains_require(struct domains *domains, const struct topology *topology, enum level level,
                    struct error *err)
{
    *domains = domains_find(topology, level, topology->allowed);
    if (domains->count > 0)
        return 0;
    error_set(err, "there is no %s to place ranks on", level_noun(level));
    return domains_advise(topology, err);
}

struct domains domains_of_cpus(const struct topology *topology)
{
    struct domains domains = {0};
    int cpu = -1;
    while ((cpu = hwloc_bitmap_next(topology->allowed, cpu)) >= 0)
        hwloc_bitmap_only(add_domain(&domains), (unsigned)cpu);
    return domains;
}

size_t domains_count(const struct topology *topology, enum level level)
{
    struct domains domains = domains_find(topology, level, topology->allowed);
    size_t count = domains.count;
    domains_free(&domains);
    return count;
}

void domains_free(struct domains *domains)
{
    for (size_t i = 0; i < domains->count; i++)
        hwloc_bitmap_free(domains->sets[i]);
    free(domains->sets);
    *domains = (struct domains){0};
}

void domains_describe(const struct topology *topology, struct buffer *out)
{
    static const enum level described[] = {LEVEL_PACKAGE, LEVEL_NUMA, LEVEL_L3, LEVEL_CORE,
                                           LEVEL_THREAD};
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(described); i++) {
        size_t count = domains_count(topology, described[i]);
        if (count > 0) {
            buffer_printf(out, "%s%zu %s%s", separator, count, level_noun(described[i]),
                          text_plural(count));
            separator = ", ";
        }
    }
    char *cpus = bitmap_text(topology->allowed);
    hwloc_const_bitmap_t all = hwloc_topology_get_topology_cpuset(topology->hwloc);
    bool masked = !hwloc_bitmap_isequal(topology->allowed, all);
    buffer_printf(out, masked ? " within the CPU mask %s" : " (CPUs %s)", cpus);
    free(cpus);
}

int domains_advise(const struct topology *topology, struct error *err)
{
    struct buffer description = {0};
    domains_describe(topology, &description);
    error_advise(err, "the node has %s", buffer_text(&description));
    buffer_free(&description);
    return -1;
}
