#include "topology/cpus/masks.h"

#include "base/memory.h"
#include "base/text.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <stdlib.h>

static struct mask mask_of(hwloc_const_bitmap_t bitmap)
{
    int last = hwloc_bitmap_last(bitmap);
    if (last < 0)
        return (struct mask){0};
    struct mask mask = {.count = (size_t)last / LONG_BIT + 1};
    mask.words = memory_zeroed(mask.count, sizeof *mask.words);
    for (unsigned i = 0; i < mask.count; i++)
        mask.words[i] = hwloc_bitmap_to_ith_ulong(bitmap, i);
    return mask;
}

int masks_check_memory(const struct topology *topology, const struct memory_rule *memory,
                       struct error *err)
{
    hwloc_const_bitmap_t present = hwloc_topology_get_allowed_nodeset(topology->hwloc);
    hwloc_bitmap_t absent = bitmap_from_ranges(&memory->nodes);
    hwloc_bitmap_andnot(absent, absent, present);
    int first_absent = hwloc_bitmap_first(absent);
    hwloc_bitmap_free(absent);
    if (first_absent < 0)
        return 0;
    char *nodes = bitmap_text(present);
    error_set(err, "-membind: there is no NUMA node %d; the node has NUMA node%s %s", first_absent,
              text_plural((size_t)hwloc_bitmap_weight(present)), nodes);
    free(nodes);
    return -1;
}

struct affinity masks_create(const struct topology *topology, const struct memory_rule *memory,
                             hwloc_const_bitmap_t cpus)
{
    struct affinity affinity = {0};
    if (cpus)
        affinity.cpus = mask_of(cpus);
    if (memory->kind == MEMORY_INHERITED)
        return affinity;

    hwloc_bitmap_t nodes = bitmap_from_ranges(&memory->nodes);
    if (memory->kind == MEMORY_LOCAL && cpus)
        hwloc_cpuset_to_nodeset(topology->hwloc, cpus, nodes);
    if (memory->kind == MEMORY_INTERLEAVE && memory->nodes.count == 0)
        hwloc_bitmap_copy(nodes, hwloc_topology_get_allowed_nodeset(topology->hwloc));
    affinity.memory_nodes = mask_of(nodes);
    hwloc_bitmap_free(nodes);

    /* With no nodes to keep to, a page comes from wherever the rank first touches it. */
    if (affinity.memory_nodes.count == 0)
        affinity.memory_policy = MPOL_LOCAL;
    else
        affinity.memory_policy = memory->kind == MEMORY_INTERLEAVE ? MPOL_INTERLEAVE : MPOL_BIND;
    return affinity;
}

void masks_free(struct affinity *affinity)
{
    free(affinity->cpus.words);
    free(affinity->memory_nodes.words);
    *affinity = (struct affinity){0};
}
