#include "topology/cpus/shares.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/cpus/distribute.h"
#include "topology/cpus/parts.h"
#include "topology/policy/slots.h"

#include <stdlib.h>

/* Whether CPUS, which the user named one by one, are all that a socket or a NUMA node has. */
static bool is_whole_domain(const struct topology *topology, hwloc_const_bitmap_t cpus)
{
    hwloc_obj_t object = hwloc_get_obj_covering_cpuset(topology->hwloc, cpus);
    while (object && object->parent && object->type != HWLOC_OBJ_PACKAGE && !object->memory_arity)
        object = object->parent;
    if (!object)
        return false;
    hwloc_bitmap_t whole = bitmap_create();
    hwloc_bitmap_and(whole, object->cpuset, topology->allowed);
    bool equal = hwloc_bitmap_isequal(whole, cpus);
    hwloc_bitmap_free(whole);
    return equal;
}

static int require_usable(const struct topology *topology, hwloc_const_bitmap_t wanted,
                          struct error *err)
{
    if (hwloc_bitmap_isincluded(wanted, topology->allowed))
        return 0;
    char *cpus = bitmap_text(wanted);
    error_set(err, "cannot bind to CPUs %s", text_excerpt(bytes_of(cpus)).text);
    free(cpus);
    return domains_advise(topology, err);
}

static int take_list(const struct topology *topology, const struct bind_rule *bind, uint32_t index,
                     struct share *share, struct error *err)
{
    size_t position = bind->lists_repeat ? index % bind->list_count : index;
    if (position >= bind->list_count)
        return 0;
    share->cpus = bitmap_from_ranges(&bind->lists[position]);
    return require_usable(topology, share->cpus, err);
}

/* Excluded CPUs are passed over, unless the series has no others. */
static int take_series(const struct topology *topology, const struct policy *policy,
                       struct share *shares, uint32_t count, struct error *err)
{
    const struct ranges *series = &policy->bind.lists[0];
    hwloc_bitmap_t kept = bitmap_from_ranges(series);
    hwloc_bitmap_t excluded = bitmap_from_ranges(&policy->usable.excluded);
    if (!hwloc_bitmap_isincluded(kept, excluded))
        hwloc_bitmap_andnot(kept, kept, excluded);
    int result = 0;
    struct ranges_cursor cursor = {0};
    for (uint32_t i = 0; i < count && result == 0; i++) {
        uint32_t cpu = ranges_next(series, &cursor);
        while (!hwloc_bitmap_isset(kept, cpu))
            cpu = ranges_next(series, &cursor);
        shares[i] = (struct share){bitmap_create(), true};
        hwloc_bitmap_only(shares[i].cpus, cpu);
        result = require_usable(topology, shares[i].cpus, err);
    }
    hwloc_bitmap_free(kept);
    hwloc_bitmap_free(excluded);
    return result;
}

/* TOPOLOGY holds just the cores of the CPU set, so a core's index there is the count of lower
 * numbers in the set. */
static void take_ordered(const struct topology *topology, const struct policy *policy,
                         struct share *shares, uint32_t count)
{
    struct domains cores =
        domains_find(topology, map_rule_cpu_level(&policy->map), topology->allowed);
    struct ranges_cursor cursor = {0};
    for (uint32_t i = 0; i < count; i++) {
        hwloc_bitmap_t earlier = bitmap_from_ranges(&policy->usable.cpu_set);
        hwloc_bitmap_clr_range(earlier, ranges_next(&policy->usable.cpu_set, &cursor), -1);
        size_t index = (size_t)hwloc_bitmap_weight(earlier) % cores.count;
        shares[i] = (struct share){bitmap_copy(cores.sets[index]), true};
        hwloc_bitmap_free(earlier);
    }
    domains_free(&cores);
}

static int take_slot(const struct topology *topology, const struct domains *sockets,
                     enum level level, const struct slot_entry *slot, hwloc_bitmap_t cpus,
                     struct error *err)
{
    if (slot->in_socket && slot->socket >= sockets->count)
        return error_set(err, "there is no socket %u", slot->socket);
    hwloc_const_bitmap_t within = slot->in_socket ? sockets->sets[slot->socket] : topology->allowed;
    if (slot->all_cores)
        return hwloc_bitmap_or(cpus, cpus, within);

    struct domains cores = domains_find(topology, level, within);
    bool exist = slot->cores.last < cores.count;
    for (uint32_t i = slot->cores.first; exist && i <= slot->cores.last; i++)
        hwloc_bitmap_or(cpus, cpus, cores.sets[i]);
    domains_free(&cores);
    if (exist)
        return 0;
    return error_set(err, "there is no %s %u%s", level_noun(level), slot->cores.last,
                     slot->in_socket ? " in that socket" : "");
}

static int take_slots(const struct topology *topology, const struct policy *policy,
                      const char *text, struct share *share, struct error *err)
{
    if (!text)
        return 0;
    enum level level = map_rule_cpu_level(&policy->map);
    struct domains sockets = domains_find(topology, LEVEL_PACKAGE, topology->allowed);
    if (sockets.count == 0)
        sockets = domains_find(topology, LEVEL_MACHINE, topology->allowed);
    share->cpus = bitmap_create();
    struct slots slots = {0};
    int result = slots_parse(&slots, text, err);
    for (size_t i = 0; i < slots.count && result == 0; i++) {
        if (take_slot(topology, &sockets, level, &slots.items[i], share->cpus, err) < 0) {
            error_prefix(err, "slot=%s", text_excerpt(bytes_of(text)).text);
            result = domains_advise(topology, err);
        }
    }
    slots_free(&slots);
    domains_free(&sockets);
    return result;
}

/* Those of a rank file, or of BIND_LISTS. */
static int take_listed(const struct topology *topology, const struct binding_request *request,
                       struct share *shares, struct error *err)
{
    const struct policy *policy = request->policy;
    for (uint32_t i = 0; i < request->count; i++) {
        struct share *share = &shares[i];
        int result = request->slots ? take_slots(topology, policy, request->slots[i], share, err)
                                    : take_list(topology, &policy->bind, i, share, err);
        if (result < 0)
            return error_prefix(err, "rank %u", request->ranks[i]);
        share->exclusive = share->cpus && !is_whole_domain(topology, share->cpus);
    }
    return 0;
}

int shares_choose(const struct topology *topology, const struct binding_request *request,
                  struct share *shares, struct error *err)
{
    const struct policy *policy = request->policy;
    enum bind_kind kind = request->slots ? BIND_LISTS : policy->bind.kind;
    if (kind == BIND_NONE)
        return 0;
    if (hwloc_bitmap_iszero(topology->allowed))
        return error_set(err, "no CPU of the topology is in the inherited CPU mask");
    switch (kind) {
    case BIND_LISTS:
        return take_listed(topology, request, shares, err);
    case BIND_SERIES:
        return take_series(topology, policy, shares, request->count, err);
    case BIND_ORDERED:
        take_ordered(topology, policy, shares, request->count);
        return 0;
    case BIND_PARTS:
        return parts_divide(topology, &policy->bind, shares, request->count, err);
    default:
        if (distribute_shares(topology, policy, shares, request->count, err) < 0)
            return -1;
        return policy->bind.splits ? parts_split_shared(topology, shares, request->count, err) : 0;
    }
}

void shares_clear(struct share *shares, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        hwloc_bitmap_free(shares[i].cpus);
        shares[i] = (struct share){0};
    }
}

void shares_add_exclusive(hwloc_bitmap_t cpus, const struct share *shares, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (shares[i].exclusive)
            hwloc_bitmap_or(cpus, cpus, shares[i].cpus);
    }
}

/* What the ranks so far ask of one CPU. */
struct demand {
    double load;
    uint32_t first_rank;
};

bool shares_overlap(const struct topology *topology, const struct binding_request *request,
                    const struct share *shares, struct buffer *warning)
{
    const double full = 1 + 1e-9; /* with room for rounding */
    int last_cpu = hwloc_bitmap_last(hwloc_topology_get_complete_cpuset(topology->hwloc));
    struct demand *demands = memory_zeroed((size_t)last_cpu + 2, sizeof *demands);
    bool found = false;
    for (uint32_t i = 0; i < request->count && !found; i++) {
        hwloc_const_bitmap_t cpus = shares[i].cpus;
        if (!cpus)
            continue;
        /* A rank that floats within a shared domain needs one CPU's worth of it. */
        double load = shares[i].exclusive ? 1 : 1.0 / hwloc_bitmap_weight(cpus);
        int cpu = -1;
        while (!found && (cpu = hwloc_bitmap_next(cpus, cpu)) >= 0) {
            struct demand *demand = &demands[cpu];
            if (demand->load == 0)
                demand->first_rank = request->ranks[i];
            demand->load += load;
            found = demand->load > full;
            if (found)
                buffer_printf(warning, "ranks overlap: %u and %u are both bound to CPU %d",
                              demand->first_rank, request->ranks[i], cpu);
        }
    }
    free(demands);
    return found;
}
