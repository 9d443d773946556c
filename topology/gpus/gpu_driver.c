#include "topology/gpus/gpu_driver.h"

#include "base/text.h"
#include "process/procfs.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The kernel applies a control group's device rules to access(2) too. */
static bool may_open(const char *prefix, struct bytes name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%.*s", prefix, (int)name.len, name.data);
    return access(path, R_OK | W_OK) == 0;
}

/* An unknown ID leaves the UUID as it is. */
static void set_uuid(struct gpu *gpu, const char *prefix, struct bytes id)
{
    if (id.len > 0)
        snprintf(gpu->uuid, sizeof gpu->uuid, "%s%.*s", prefix, (int)id.len, id.data);
}

static bool ask_nvidia(struct gpu *gpu, const char *address)
{
    struct buffer file = procfs_read("/proc/driver/nvidia/gpus/%s/information", address);
    set_uuid(gpu, "", procfs_field(&file, "GPU UUID:"));
    struct bytes minor = procfs_field(&file, "Device Minor:");
    bool usable = minor.len > 0 && may_open("/dev/nvidia", minor);
    buffer_free(&file);
    return usable;
}

static bool ask_drm(struct gpu *gpu, const char *address)
{
    struct buffer id = procfs_read("/sys/bus/pci/devices/%s/unique_id", address);
    set_uuid(gpu, "GPU-", procfs_field(&id, ""));
    buffer_free(&id);

    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/drm/renderD*", address);
    glob_t nodes = {0};
    bool usable = glob(path, 0, NULL, &nodes) == 0 &&
                  may_open("/dev/dri/", bytes_of(text_basename(nodes.gl_pathv[0])));
    globfree(&nodes);
    return usable;
}

bool gpu_driver_ask(struct gpu *gpu, enum gpu_vendor vendor)
{
    const struct hwloc_pcidev_attr_s *pci = &gpu->device->attr->pcidev;
    char address[32];
    snprintf(address, sizeof address, "%04x:%02x:%02x.%x", (unsigned)pci->domain, pci->bus,
             pci->dev, pci->func);
    return vendor == GPU_NVIDIA ? ask_nvidia(gpu, address) : ask_drm(gpu, address);
}
