#include "topology/gpus/gpu_driver.h"

#include "base/text.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first word after LABEL on the line of PATH that starts with it, or NULL. */
static char *read_field(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char line[256];
    const char *value = NULL;
    while (!value && fgets(line, sizeof line, file))
        value = text_after(line, label);
    fclose(file);
    if (!value)
        return NULL;
    value += strspn(value, " \t");
    return text_from_bytes((struct bytes){value, strcspn(value, " \t\n")});
}

/* The kernel applies a control group's device rules to access(2) too. */
static bool may_open(const char *prefix, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", prefix, name);
    return access(path, R_OK | W_OK) == 0;
}

static bool ask_nvidia(struct gpu *gpu, const char *address)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/driver/nvidia/gpus/%s/information", address);
    char *uuid = read_field(path, "GPU UUID:");
    if (uuid)
        snprintf(gpu->uuid, sizeof gpu->uuid, "%s", uuid);
    char *minor = read_field(path, "Device Minor:");
    bool usable = minor && may_open("/dev/nvidia", minor);
    free(uuid);
    free(minor);
    return usable;
}

static bool ask_drm(struct gpu *gpu, const char *address)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/unique_id", address);
    char *id = read_field(path, "");
    if (id)
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%s", id);
    free(id);

    snprintf(path, sizeof path, "/sys/bus/pci/devices/%s/drm/renderD*", address);
    glob_t nodes = {0};
    bool usable =
        glob(path, 0, NULL, &nodes) == 0 && may_open("/dev/dri/", basename(nodes.gl_pathv[0]));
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
