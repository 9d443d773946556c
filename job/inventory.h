/* inventory: the CPUs and GPUs that a node has to offer to a pool. */
#pragma once

#include "base/pack.h"

struct inventory_cpu {
    uint32_t number; /* the kernel's */
    uint32_t core;   /* counted from 0 among the cores of the inventory */
};

struct inventory_gpu {
    char *name;    /* as the vendor's variable spells it */
    uint32_t core; /* the first that is near it */
};

/* Starts zeroed. */
struct inventory {
    struct inventory_cpu *cpus; /* core by core, with neighbours side by side */
    uint32_t cpu_count;
    struct inventory_gpu *gpus;
    uint32_t gpu_count;
    bool is_pretended; /* hwloc was told to describe another machine */
};

void inventory_free(struct inventory *inventory);
void inventory_pack(struct buffer *out, const struct inventory *inventory);

/* False if PACKED is malformed or has no CPU. INVENTORY needs freeing whatever the result. */
bool inventory_unpack(struct bytes packed, struct inventory *inventory);
