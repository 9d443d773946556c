#include "topology/gpus/nearest.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/gpus/visible.h"
#include "topology/policy/rules.h"

#include <stdlib.h>
#include <string.h>

/* One pair of a rank and a GPU. */
struct gpu_choice {
    unsigned distance;
    bool chosen;
};

struct gpu_matching {
    size_t rank_count;
    size_t gpu_count;
    struct gpu_choice *pairs; /* a row for each rank */
    uint32_t *needed;         /* for each rank, the GPUs that it still needs */
    bool *taken;              /* for each GPU, in this round */
    size_t free_count;
    size_t first_unserved;
};

/* The height in hwloc's tree of the lowest object that holds both the GPU and some of CPUS, times
 * two. It is one less if that object holds all of CPUS. */
static unsigned distance(hwloc_topology_t hwloc, const struct gpu *gpu, hwloc_const_bitmap_t cpus)
{
    hwloc_obj_t object =
        gpu ? hwloc_get_non_io_ancestor_obj(hwloc, gpu->device) : hwloc_get_root_obj(hwloc);
    while (object->parent && (object->depth < 0 || !hwloc_bitmap_intersects(object->cpuset, cpus)))
        object = object->parent;
    unsigned height = (unsigned)(hwloc_topology_get_depth(hwloc) - object->depth);
    return 2 * height - (hwloc_bitmap_isincluded(cpus, object->cpuset) ? 1 : 0);
}

static void match_at_distance(struct gpu_matching *matching, unsigned wanted)
{
    size_t rank = matching->first_unserved;
    for (; rank < matching->rank_count && matching->free_count > 0; rank++) {
        struct gpu_choice *row = &matching->pairs[rank * matching->gpu_count];
        for (size_t gpu = 0; gpu < matching->gpu_count && matching->needed[rank] > 0; gpu++) {
            if (matching->taken[gpu] || row[gpu].chosen || row[gpu].distance != wanted)
                continue;
            row[gpu].chosen = true;
            matching->taken[gpu] = true;
            matching->free_count--;
            matching->needed[rank]--;
        }
    }
}

/* A round gives each GPU out once. Near pairs go first, so that a rank with no GPU left beside it
 * does not take the one beside a later rank. */
static void match(struct gpu_matching *matching, unsigned farthest)
{
    while (matching->first_unserved < matching->rank_count) {
        if (matching->needed[matching->first_unserved] == 0) {
            matching->first_unserved++;
            continue;
        }
        memset(matching->taken, 0, matching->gpu_count * sizeof *matching->taken);
        matching->free_count = matching->gpu_count;
        for (unsigned wanted = 0; wanted <= farthest; wanted++)
            match_at_distance(matching, wanted);
    }
}

static char *chosen_names(const struct visible *visible, const struct gpu_choice *row)
{
    struct buffer names = {0};
    for (size_t gpu = 0; gpu < visible->count; gpu++) {
        if (row[gpu].chosen)
            buffer_printf(&names, "%s%s", names.len ? "," : "", visible->items[gpu].name);
    }
    return buffer_take(&names);
}

static void assign(const struct topology *topology, const struct binding_request *request,
                   const struct share *shares, const struct visible *visible, uint32_t per_rank,
                   struct binding *bindings)
{
    struct gpu_matching matching = {
        .rank_count = request->count,
        .gpu_count = visible->count,
        .pairs = memory_zeroed(request->count, visible->count * sizeof *matching.pairs),
        .needed = memory_zeroed(request->count, sizeof *matching.needed),
        .taken = memory_zeroed(visible->count, sizeof *matching.taken),
    };
    for (size_t rank = 0; rank < request->count; rank++) {
        hwloc_const_bitmap_t cpus = shares[rank].cpus ? shares[rank].cpus : topology->allowed;
        struct gpu_choice *row = &matching.pairs[rank * visible->count];
        for (size_t gpu = 0; gpu < visible->count; gpu++)
            row[gpu].distance = distance(topology->hwloc, visible->items[gpu].gpu, cpus);
        matching.needed[rank] = per_rank;
    }
    match(&matching, 2 * (unsigned)hwloc_topology_get_depth(topology->hwloc));

    for (size_t rank = 0; rank < request->count; rank++) {
        bindings[rank].gpus = chosen_names(visible, &matching.pairs[rank * visible->count]);
        visible_select(visible, bindings[rank].gpus, per_rank, &bindings[rank].env);
    }
    free(matching.pairs);
    free(matching.needed);
    free(matching.taken);
}

static int too_few(uint32_t per_rank, const struct gpus *gpus, const struct visible *visible,
                   struct error *err)
{
    if (gpus->count == 0)
        return error_set(err, "-gpus-per-proc %u: the node has no NVIDIA, AMD or Intel GPU",
                         per_rank);
    if (!visible->limit)
        return error_set(err, "-gpus-per-proc %u: the node has %zu GPU%s", per_rank, visible->count,
                         text_plural(visible->count));
    return error_set(err, "-gpus-per-proc %u: the node has %zu GPU%s, and %s leaves %zu", per_rank,
                     gpus->count, text_plural(gpus->count),
                     text_excerpt(bytes_of(visible->limit)).text, visible->count);
}

int nearest_gpus(const struct topology *topology, const struct binding_request *request,
                 const struct share *shares, struct binding *bindings, struct buffer *warning,
                 struct error *err)
{
    uint32_t per_rank = request->policy->gpus_per_rank;
    if ((per_rank == 0 && !request->policy->divides_gpus) || request->count == 0)
        return 0;
    struct gpus gpus = gpus_find(topology);
    struct visible visible = visible_find(&gpus, request->envp);
    int result = 0;
    if (per_rank == 0) {
        /* Intel MPI leaves other vendors' GPUs alone, and a list that the user has set. */
        uint32_t equal = (uint32_t)(visible.count / request->count);
        if (visible.count > 0 && visible.vendor == GPU_INTEL && !visible.limit)
            assign(topology, request, shares, &visible, equal ? equal : 1, bindings);
    } else if (per_rank > visible.count) {
        result = too_few(per_rank, &gpus, &visible, err);
    } else {
        assign(topology, request, shares, &visible, per_rank, bindings);
        if ((uint64_t)per_rank * request->count > visible.count)
            buffer_printf(warning, "ranks share GPUs: %u ranks want %u each, of %zu",
                          request->count, per_rank, visible.count);
    }
    visible_free(&visible);
    gpus_free(&gpus);
    return result;
}
