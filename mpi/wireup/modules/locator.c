#include "mpi/wireup/locator.h"

#include "base/memory.h"
#include "mpi/wireup/hardware.h"
#include "mpi/wireup/module.h"

#include <hwloc.h>
#include <hwloc/linux.h>
#include <unistd.h>

static void *load(const struct topology_offer *offer, struct error *err)
{
    if (offer->loaded)
        return offer->loaded;
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) < 0) {
        error_from_errno(err, "cannot start hwloc");
        return NULL;
    }
    /* Objects must have the same numbers at ranks that are confined to different CPUs. Flag 1 is
     * WHOLE_SYSTEM in hwloc 2.0, and INCLUDE_DISALLOWED later. */
    hwloc_topology_set_flags(topology, 1);
    if ((!offer->xml_path || hwloc_topology_set_xml(topology, offer->xml_path) == 0) &&
        hwloc_topology_load(topology) == 0)
        return topology;
    error_from_errno(err, "hwloc cannot load %s",
                     offer->xml_path ? offer->xml_path : "this node's topology");
    hwloc_topology_destroy(topology);
    return NULL;
}

static int find_holder(hwloc_topology_t topology, const char *name, hwloc_const_cpuset_t cpus)
{
    hwloc_obj_type_t type;
    if (hwloc_type_sscanf(name, &type, NULL, 0) < 0)
        return HARDWARE_ABSENT;
    hwloc_obj_t object = hwloc_get_next_obj_by_type(topology, type, NULL);
    if (!object)
        return HARDWARE_ABSENT;
    for (; object; object = object->next_cousin) {
        if (hwloc_bitmap_intersects(cpus, object->cpuset) &&
            hwloc_bitmap_isincluded(cpus, object->cpuset))
            return (int)object->logical_index;
    }
    return HARDWARE_SEVERAL;
}

/* hwloc_get_cpubind would answer "everywhere" for a topology that was read from a file. */
static int locate(void *topology, const char *type, int *object, struct error *err)
{
    hwloc_cpuset_t cpus = memory_check(hwloc_bitmap_alloc());
    int result = hwloc_linux_get_tid_cpubind(topology, getpid(), cpus);
    if (result < 0)
        error_from_errno(err, "cannot read the CPU mask");
    hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_topology_cpuset(topology));
    *object = find_holder(topology, type, cpus);
    hwloc_bitmap_free(cpus);
    return result;
}

MODULE_TABLE const struct locator locator_module = {.load = load, .locate = locate};
