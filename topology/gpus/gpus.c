#include "topology/gpus/gpus.h"

#include "base/memory.h"
#include "base/text.h"
#include "topology/gpus/gpu_driver.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PCI_BASE_CLASS_DISPLAY = 0x03,
    PCI_CLASS_ACCELERATOR = 0x1200,
    ATI_ES1000 = 0x515e,
    ATI_RAGE_XL = 0x4752,
    INTEL_MAX_TWO_TILES_FIRST = 0x0bd4,
    INTEL_MAX_TWO_TILES_LAST = 0x0bd7,
    TILES_MAX = 16,
};

/* The makers of today's BMC graphics, ASPEED and Matrox, are not among these. */
static const unsigned short pci_vendors[GPU_VENDOR_COUNT] = {
    [GPU_NVIDIA] = 0x10de,
    [GPU_AMD] = 0x1002,
    [GPU_INTEL] = 0x8086,
};

static bool is_gpu(const struct hwloc_pcidev_attr_s *pci, enum gpu_vendor vendor)
{
    if (pci->vendor_id != pci_vendors[vendor])
        return false;
    if (vendor == GPU_AMD && (pci->device_id == ATI_ES1000 || pci->device_id == ATI_RAGE_XL))
        return false;
    /* AMD's MI300 calls itself an accelerator; so do Intel's NPUs, which are no GPUs. */
    return pci->class_id >> 8 == PCI_BASE_CLASS_DISPLAY ||
           (vendor == GPU_AMD && pci->class_id == PCI_CLASS_ACCELERATOR);
}

/* Returns whether the vendor's management library listed GPU. Its compute library does not count,
 * since a variable such as CUDA_VISIBLE_DEVICES hides devices from that. */
static bool read_os_devices(struct gpu *gpu)
{
    bool listed = false;
    for (hwloc_obj_t os = gpu->device->io_first_child; os; os = os->next_sibling) {
        if (os->name && (text_after(os->name, "nvml") || text_after(os->name, "rsmi")))
            listed = true;
        const char *uuid = hwloc_obj_get_info_by_name(os, "NVIDIAUUID");
        if (uuid)
            snprintf(gpu->uuid, sizeof gpu->uuid, "%s", uuid);
        uuid = hwloc_obj_get_info_by_name(os, "AMDUUID");
        if (uuid)
            snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%s", uuid);
        uint32_t tiles;
        const char *subdevices = hwloc_obj_get_info_by_name(os, "LevelZeroSubdevices");
        if (text_to_number(subdevices, TILES_MAX, &tiles) && tiles > 0)
            gpu->tiles = tiles;
    }
    return listed;
}

static uint64_t pci_address(const struct gpu *gpu)
{
    const struct hwloc_pcidev_attr_s *pci = &gpu->device->attr->pcidev;
    return (uint64_t)pci->domain << 24 | (unsigned)(pci->bus << 16 | pci->dev << 8 | pci->func);
}

static int compare_addresses(const void *a, const void *b)
{
    return (pci_address(a) > pci_address(b)) - (pci_address(a) < pci_address(b));
}

static void add(struct gpus *gpus, const struct gpu *gpu)
{
    gpus->items = memory_grow(gpus->items, gpus->count, sizeof *gpus->items);
    gpus->items[gpus->count++] = *gpu;
}

/* A runtime numbers only the GPUs that it can open, which in a container or under a scheduler
 * are fewer than the bus has. If nothing says which those are, all on the bus count. */
static struct gpus find_of_vendor(const struct topology *topology, enum gpu_vendor vendor)
{
    struct gpus on_bus = {.vendor = vendor};
    struct gpus usable = {.vendor = vendor};
    bool this_system = hwloc_topology_is_thissystem(topology->hwloc);
    hwloc_obj_t device = NULL;
    while ((device = hwloc_get_next_pcidev(topology->hwloc, device))) {
        const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;
        if (!is_gpu(pci, vendor))
            continue;
        struct gpu gpu = {.device = device, .tiles = 1};
        if (vendor == GPU_INTEL && pci->device_id >= INTEL_MAX_TWO_TILES_FIRST &&
            pci->device_id <= INTEL_MAX_TWO_TILES_LAST)
            gpu.tiles = 2;
        if (read_os_devices(&gpu) || (this_system && gpu_driver_ask(&gpu, vendor)))
            add(&usable, &gpu);
        add(&on_bus, &gpu);
    }
    struct gpus found = usable.count > 0 ? usable : on_bus;
    gpus_free(usable.count > 0 ? &on_bus : &usable);
    if (found.count > 0)
        qsort(found.items, found.count, sizeof *found.items, compare_addresses);
    return found;
}

struct gpus gpus_find(const struct topology *topology)
{
    struct gpus most = {0};
    for (enum gpu_vendor vendor = 0; vendor < GPU_VENDOR_COUNT; vendor++) {
        struct gpus found = find_of_vendor(topology, vendor);
        if (found.count > most.count) {
            gpus_free(&most);
            most = found;
        } else {
            gpus_free(&found);
        }
    }
    return most;
}

void gpus_free(struct gpus *gpus)
{
    free(gpus->items);
    *gpus = (struct gpus){0};
}
