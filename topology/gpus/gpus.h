/* gpus: the GPUs of a node, numbered as their vendor's runtime numbers them. */
#pragma once

#include "topology/cpus/hardware.h"

#include <stdbool.h>

/* In order of preference, where a node has as many of one as of another. */
enum gpu_vendor {
    GPU_NVIDIA,
    GPU_AMD,
    GPU_INTEL,
    GPU_VENDOR_COUNT,
};

struct gpu {
    hwloc_obj_t device; /* on the PCI bus */
    char uuid[64];      /* "GPU-...", or empty if it is not known */
    unsigned tiles;
};

/* Those of one vendor, in the order of their PCI addresses. */
struct gpus {
    enum gpu_vendor vendor;
    struct gpu *items;
    size_t count;
};

/* Picks the vendor that has the most, so that a chip for the console does not count. */
struct gpus gpus_find(const struct topology *topology);
void gpus_free(struct gpus *gpus);
