#include "job/inventory.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

void inventory_free(struct inventory *inventory)
{
    for (uint32_t i = 0; i < inventory->gpu_count; i++)
        free(inventory->gpus[i].name);
    free(inventory->cpus);
    free(inventory->gpus);
    *inventory = (struct inventory){0};
}

void inventory_pack(struct buffer *out, const struct inventory *inventory)
{
    pack_u32(out, inventory->cpu_count);
    for (uint32_t i = 0; i < inventory->cpu_count; i++) {
        pack_u32(out, inventory->cpus[i].number);
        pack_u32(out, i > 0 && inventory->cpus[i].core != inventory->cpus[i - 1].core);
    }
    pack_u32(out, inventory->gpu_count);
    for (uint32_t i = 0; i < inventory->gpu_count; i++) {
        pack_text(out, inventory->gpus[i].name);
        pack_u32(out, inventory->gpus[i].core);
    }
    pack_u32(out, inventory->is_pretended);
}

bool inventory_unpack(struct bytes packed, struct inventory *inventory)
{
    struct unpack in = {.rest = packed};
    *inventory = (struct inventory){.cpu_count = unpack_count(&in, 2 * sizeof(uint32_t))};
    inventory->cpus = memory_zeroed(inventory->cpu_count, sizeof *inventory->cpus);
    uint32_t core = 0;
    for (uint32_t i = 0; i < inventory->cpu_count; i++) {
        inventory->cpus[i].number = unpack_at_most(&in, INT32_MAX);
        core += unpack_at_most(&in, i > 0);
        inventory->cpus[i].core = core;
    }
    inventory->gpu_count = unpack_count(&in, 2 * sizeof(uint32_t));
    inventory->gpus = memory_zeroed(inventory->gpu_count, sizeof *inventory->gpus);
    for (uint32_t i = 0; i < inventory->gpu_count; i++) {
        inventory->gpus[i].name = text_copy(unpack_text(&in));
        inventory->gpus[i].core = unpack_at_most(&in, core);
    }
    inventory->is_pretended = unpack_at_most(&in, 1);
    return unpack_finished(&in) && inventory->cpu_count > 0;
}
