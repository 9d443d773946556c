#include "topology/cpus/hardware.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

#define BLACKLIST "HWLOC_PLUGINS_BLACKLIST"

/* These pull in X11, OpenCL drivers, libpciaccess and libxml2. hwloc reads PCI devices from sysfs,
 * and XML, without them. */
#define SLOW_PLUGINS "hwloc_gl,hwloc_opencl,hwloc_pci,hwloc_xml_libxml"

/* hwloc opens its plug-ins when the first topology of a process is made. */
static int init_without_slow_plugins(hwloc_topology_t *hwloc)
{
    if (getenv(BLACKLIST) || getenv("HWLOC_PLUGINS_PATH") || getenv("HWLOC_COMPONENTS") ||
        getenv("HWLOC_LIBXML"))
        return hwloc_topology_init(hwloc);
    setenv(BLACKLIST, SLOW_PLUGINS, 1);
    int result = hwloc_topology_init(hwloc);
    unsetenv(BLACKLIST);
    return result;
}

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Left to read these variables itself, hwloc would meet a bad one by loading this machine. */
static int discover(hwloc_topology_t hwloc, struct error *err)
{
    const char *synthetic = setting("HWLOC_SYNTHETIC");
    const char *xml = setting("HWLOC_XMLFILE");
    if (synthetic) {
        if (hwloc_topology_set_synthetic(hwloc, synthetic) < 0 || hwloc_topology_load(hwloc) < 0)
            return error_set(err, "HWLOC_SYNTHETIC='%s' is not a topology that hwloc understands",
                             text_excerpt(bytes_of(synthetic)).text);
    } else if (xml) {
        if (hwloc_topology_set_xml(hwloc, xml) < 0 || hwloc_topology_load(hwloc) < 0)
            return error_from_errno(err, "hwloc cannot load HWLOC_XMLFILE=%s",
                                    text_excerpt(bytes_of(xml)).text);
    } else if (hwloc_topology_load(hwloc) < 0) {
        return error_from_errno(err, "hwloc cannot load the topology");
    }
    return 0;
}

static int load(struct topology *topology, struct error *err)
{
    hwloc_topology_t hwloc;
    if (init_without_slow_plugins(&hwloc) < 0)
        return error_from_errno(err, "cannot start hwloc");
    topology->hwloc = hwloc;
    hwloc_topology_set_io_types_filter(hwloc, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (discover(hwloc, err) < 0)
        return -1;

    topology->allowed = memory_check(hwloc_bitmap_alloc_full());
    if (hwloc_topology_is_thissystem(hwloc) &&
        hwloc_get_cpubind(hwloc, topology->allowed, HWLOC_CPUBIND_THREAD) < 0)
        return error_from_errno(err, "cannot read the CPU mask");
    hwloc_bitmap_and(topology->allowed, topology->allowed,
                     hwloc_topology_get_allowed_cpuset(hwloc));
    return 0;
}

struct topology *hardware_load(struct error *err)
{
    struct topology *topology = memory_zeroed(1, sizeof *topology);
    if (load(topology, err) == 0)
        return topology;
    hardware_destroy(topology);
    return NULL;
}

void hardware_destroy(struct topology *topology)
{
    if (!topology)
        return;
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    hwloc_bitmap_free(topology->allowed);
    free(topology);
}

int hardware_write_xml(const struct topology *topology, const char *path, struct error *err)
{
    if (hwloc_topology_export_xml(topology->hwloc, path, 0) < 0)
        return error_from_errno(err, "cannot write the topology to %s", path);
    return 0;
}
