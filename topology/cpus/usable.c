#include "topology/cpus/usable.h"

static int keep_cpu_set(struct topology *usable, const struct policy *policy, struct error *err)
{
    enum level level = map_rule_cpu_level(&policy->map);
    struct domains cores = domains_find(usable, level, usable->allowed);
    hwloc_bitmap_t wanted = bitmap_from_ranges(&policy->usable.cpu_set);
    int last = hwloc_bitmap_last(wanted);
    int result = 0;
    if ((size_t)last >= cores.count) {
        error_set(err, "--cpu-set: there is no %s %d", level_noun(level), last);
        result = domains_advise(usable, err);
    }
    for (unsigned i = 0; i < cores.count; i++) {
        if (!hwloc_bitmap_isset(wanted, i))
            hwloc_bitmap_andnot(usable->allowed, usable->allowed, cores.sets[i]);
    }
    hwloc_bitmap_free(wanted);
    domains_free(&cores);
    return result;
}

static int remove_excluded(struct topology *usable, const struct ranges *ranges, struct error *err)
{
    hwloc_bitmap_t excluded = bitmap_from_ranges(ranges);
    int result = 0;
    if (hwloc_bitmap_isincluded(usable->allowed, excluded)) {
        error_set(err, "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST leaves no CPU");
        result = domains_advise(usable, err);
    }
    hwloc_bitmap_andnot(usable->allowed, usable->allowed, excluded);
    hwloc_bitmap_free(excluded);
    return result;
}

static void keep_first_threads(struct topology *usable)
{
    struct domains cores = domains_find(usable, LEVEL_CORE, usable->allowed);
    hwloc_bitmap_zero(usable->allowed);
    for (size_t i = 0; i < cores.count; i++)
        hwloc_bitmap_set(usable->allowed, (unsigned)hwloc_bitmap_first(cores.sets[i]));
    domains_free(&cores);
}

int usable_find(struct topology *usable, const struct topology *topology,
                const struct policy *policy, struct error *err)
{
    const struct usable_rule *rule = &policy->usable;
    usable->hwloc = topology->hwloc;
    usable->allowed = bitmap_copy(
        rule->beyond_mask ? hwloc_topology_get_allowed_cpuset(topology->hwloc) : topology->allowed);
    if (rule->cpu_set.count > 0 && keep_cpu_set(usable, policy, err) < 0)
        return -1;
    if (rule->excluded.count > 0 && remove_excluded(usable, &rule->excluded, err) < 0)
        return -1;
    /* A list may name any thread. */
    if (rule->one_thread_a_core && !bind_rule_names_cpus(&policy->bind))
        keep_first_threads(usable);
    return 0;
}
