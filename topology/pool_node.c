#include "topology/pool_node.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/cpus/domains.h"
#include "topology/gpus/visible.h"

#include <stdlib.h>

static void list_cpus(const struct domains *cores, struct inventory *inventory)
{
    for (uint32_t core = 0; core < cores->count; core++) {
        hwloc_const_bitmap_t cpus = cores->sets[core];
        for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu)) {
            inventory->cpus =
                memory_grow(inventory->cpus, inventory->cpu_count, sizeof *inventory->cpus);
            inventory->cpus[inventory->cpu_count++] = (struct inventory_cpu){(uint32_t)cpu, core};
        }
    }
}

static uint32_t first_core_near(const struct topology *topology, const struct domains *cores,
                                const struct gpu *gpu)
{
    hwloc_obj_t holder = gpu ? hwloc_get_non_io_ancestor_obj(topology->hwloc, gpu->device) : NULL;
    for (uint32_t core = 0; holder && core < cores->count; core++) {
        if (hwloc_bitmap_intersects(holder->cpuset, cores->sets[core]))
            return core;
    }
    return 0;
}

void pool_node_take_inventory(const struct topology *topology, char *const *envp,
                              struct inventory *inventory)
{
    *inventory = (struct inventory){.is_pretended = !hwloc_topology_is_thissystem(topology->hwloc)};
    struct domains cores = domains_find(topology, LEVEL_CORE, topology->allowed);
    list_cpus(&cores, inventory);
    struct gpus gpus = gpus_find(topology);
    struct visible visible = visible_find(&gpus, envp);
    inventory->gpu_count = (uint32_t)visible.count;
    inventory->gpus = memory_zeroed(visible.count, sizeof *inventory->gpus);
    for (size_t i = 0; i < visible.count; i++) {
        inventory->gpus[i].name = text_copy(visible.items[i].name);
        inventory->gpus[i].core = first_core_near(topology, &cores, visible.items[i].gpu);
    }
    visible_free(&visible);
    gpus_free(&gpus);
    domains_free(&cores);
}

void pool_node_keep_cpus(struct topology *topology, const char *cpus)
{
    hwloc_bitmap_t kept = bitmap_create();
    hwloc_bitmap_list_sscanf(kept, cpus);
    hwloc_bitmap_and(topology->allowed, topology->allowed, kept);
    hwloc_bitmap_free(kept);
}

void pool_node_select_gpus(const struct topology *topology, const char *names, char *const *envp,
                           struct strings *env)
{
    struct gpus gpus = gpus_find(topology);
    struct visible visible = visible_find(&gpus, envp);
    size_t count = text_count_items(names);
    /* To Level Zero an empty list means all GPUs, so it is given one that no node has. */
    bool needs_a_name = count == 0 && gpus.vendor == GPU_INTEL;
    visible_select(&visible, needs_a_name ? "9999" : names, count, env);
    visible_free(&visible);
    gpus_free(&gpus);
}
