#include "topology/shares.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/deal.h"
#include "topology/slots.h"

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

static int take_list(const struct topology *topology, const struct bind_rule *bind, uint32_t index,
                     struct share *share, struct error *err)
{
    size_t position = bind->lists_repeat ? index % bind->list_count : index;
    if (position >= bind->list_count)
        return 0;
    share->cpus = bitmap_from_ranges(&bind->lists[position]);
    if (hwloc_bitmap_isincluded(share->cpus, topology->allowed))
        return 0;
    char *cpus = bitmap_text(share->cpus);
    error_set(err, "cannot bind to CPUs %s", text_excerpt(bytes_of(cpus)).text);
    free(cpus);
    return domains_advise(topology, err);
}

static int take_slot(const struct topology *topology, const struct domains *sockets,
                     enum level level, const struct slot *slot, hwloc_bitmap_t cpus,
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
    enum level level = policy->map.threads_as_cores ? LEVEL_THREAD : LEVEL_CORE;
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

int shares_choose(const struct topology *topology, const struct binding_request *request,
                  struct share *shares, struct error *err)
{
    const struct policy *policy = request->policy;
    if (!request->slots && policy->bind.kind == BIND_NONE)
        return 0;
    if (hwloc_bitmap_iszero(topology->allowed))
        return error_set(err, "no CPU of the topology is in the inherited CPU mask");
    if (!request->slots && policy->bind.kind != BIND_LISTS)
        return deal_shares(topology, policy, shares, request->count, err);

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

/* What the ranks so far ask of one CPU. */
struct demand {
    double load;
    uint32_t first_rank;
};

bool shares_overlap(const struct topology *topology, const struct binding_request *request,
                    const struct share *shares, struct buffer *warning)
{
    const double full = 1 + 1e-9; /* with room for rounding */
    int last_cpu = hwloc_bitmap_last(topology->allowed);
    struct demand *demands = memory_zeroed((size_t)last_cpu + 2, sizeof *demands);
    bool found = false;
    for (uint32_t i = 0; i < request->count && !found; i++) {
        hwloc_const_bitmap_t cpus = shares[i].cpus;
        if (!cpus)
            continue;
        /* A rank that roams needs one CPU's worth of its domain. */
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
