#include "topology/topology.h"

#include "base/memory.h"
#include "topology/cpus/assign.h"
#include "topology/cpus/claims.h"
#include "topology/cpus/masks.h"
#include "topology/cpus/usable.h"
#include "topology/draw.h"
#include "topology/gpus/nearest.h"
#include "topology/pool_node.h"

#include <limits.h>
#include <stdlib.h>

static void *hwloc_of(const struct topology *topology)
{
    return topology->hwloc;
}

static int count_slots(const struct topology *topology, const struct policy *policy,
                       struct error *err)
{
    if (!policy->map.per_object)
        return error_set(err, "only -map-by ppr:N:OBJECT takes slots from the topology");
    struct topology usable;
    struct domains objects = {0};
    int result = usable_find(&usable, topology, policy, err);
    if (result == 0)
        result = domains_require(&objects, &usable, policy->map.level, err);
    size_t slots = objects.count * policy->map.per_object;
    domains_free(&objects);
    hwloc_bitmap_free(usable.allowed);
    if (result < 0)
        return -1;
    return slots < INT_MAX ? (int)slots : INT_MAX;
}

static void free_bindings(struct node_bindings *bindings)
{
    for (uint32_t i = 0; i < bindings->count; i++) {
        struct binding *binding = &bindings->ranks[i];
        masks_free(&binding->affinity);
        free(binding->cpus);
        free(binding->gpus);
        strings_free(&binding->env);
    }
    free(bindings->ranks);
    for (enum warning_kind kind = 0; kind < WARNING_KIND_COUNT; kind++)
        buffer_free(&bindings->warnings[kind]);
    claims_destroy(bindings->claims);
    *bindings = (struct node_bindings){0};
}

static int choose_cpus(const struct topology *topology, const struct binding_request *request,
                       struct share *shares, struct node_bindings *node, struct error *err)
{
    hwloc_bitmap_t taken = bitmap_create();
    if (!request->is_alone && hwloc_topology_is_thissystem(topology->hwloc))
        node->claims = claims_begin(topology->allowed, taken);
    int result = assign_shares(topology, request, taken, shares,
                               &node->warnings[WARNING_MISSING_LEVEL], err);
    if (result == 0 && request->names_rivals)
        claims_name_rivals(node->claims, shares, request->count,
                           &node->warnings[WARNING_RIVAL_JOB]);
    node->claims = claims_finish(node->claims, shares, result == 0 ? request->count : 0);
    hwloc_bitmap_free(taken);
    return result;
}

static int fill_bindings(const struct topology *topology, const struct binding_request *request,
                         struct share *shares, struct node_bindings *node, struct error *err)
{
    const struct policy *policy = request->policy;
    struct binding *bindings = node->ranks;
    if (masks_check_memory(topology, &policy->memory, err) < 0 ||
        choose_cpus(topology, request, shares, node, err) < 0)
        return -1;
    struct buffer *overlap = &node->warnings[WARNING_OVERLAP];
    if (!policy->bind.overload_allowed && shares_overlap(topology, request, shares, overlap) &&
        policy->bind.no_overload) {
        error_set(err, "%s, which no-overload forbids", buffer_text(overlap));
        return domains_advise(topology, err);
    }
    for (uint32_t i = 0; i < request->count; i++) {
        if (shares[i].cpus)
            bindings[i].cpus = bitmap_text(shares[i].cpus);
        if (hwloc_topology_is_thissystem(topology->hwloc))
            bindings[i].affinity = masks_create(topology, &policy->memory, shares[i].cpus);
    }
    return nearest_gpus(topology, request, shares, bindings, &node->warnings[WARNING_SHARED_GPUS],
                        err);
}

static int bind_ranks(const struct topology *topology, const struct binding_request *request,
                      struct node_bindings *bindings, struct error *err)
{
    *bindings = (struct node_bindings){
        .ranks = memory_zeroed(request->count, sizeof *bindings->ranks),
        .count = request->count,
    };
    struct share *shares = memory_zeroed(request->count, sizeof *shares);
    int result = fill_bindings(topology, request, shares, bindings, err);
    if (result < 0)
        free_bindings(bindings);
    shares_clear(shares, request->count);
    free(shares);
    return result;
}

const struct topology_module topology_module = {
    .load = hardware_load,
    .destroy = hardware_destroy,
    .hwloc = hwloc_of,
    .write_xml = hardware_write_xml,
    .count_slots = count_slots,
    .bind = bind_ranks,
    .free_bindings = free_bindings,
    .draw = draw_bindings,
    .take_inventory = pool_node_take_inventory,
    .keep_cpus = pool_node_keep_cpus,
    .select_gpus = pool_node_select_gpus,
};
