#include "topology/gpus/visible.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    LIST_ENTRIES_MAX = 1024,
};

static const struct {
    const char *list;
    const char *pci_order; /* makes the runtime number GPUs as we do */
} variables[GPU_VENDOR_COUNT] = {
    [GPU_NVIDIA] = {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER=PCI_BUS_ID"},
    [GPU_AMD] = {"ROCR_VISIBLE_DEVICES", NULL},
    [GPU_INTEL] = {"ZE_AFFINITY_MASK", "ZE_ENABLE_PCI_ID_DEVICE_ORDER=1"},
};

/* HIP applies one of these to what ROCR_VISIBLE_DEVICES has left. */
static const char *const hip_lists[] = {
    "HIP_VISIBLE_DEVICES",
    "CUDA_VISIBLE_DEVICES",
    "GPU_DEVICE_ORDINAL",
};

/* NAME=VALUE, or NULL. */
static const char *find_entry(char *const *envp, const char *name)
{
    for (; envp && *envp; envp++) {
        if (text_value_of(*envp, name))
            return *envp;
    }
    return NULL;
}

static const char *value_of(const char *entry)
{
    return strchr(entry, '=') + 1;
}

/* Takes over NAME. */
static void add(struct visible *visible, char *name, const struct gpu *gpu)
{
    for (size_t i = 0; i < visible->count; i++) {
        if (text_equal(visible->items[i].name, name)) {
            free(name);
            return;
        }
    }
    visible->items = memory_grow(visible->items, visible->count, sizeof *visible->items);
    visible->items[visible->count++] = (struct visible_gpu){name, gpu};
}

/* UUID may be cut short. */
static const struct gpu *find_by_uuid(const struct visible *visible, const char *uuid)
{
    for (size_t i = 0; i < visible->count; i++) {
        const struct gpu *gpu = visible->items[i].gpu;
        if (gpu && strncasecmp(gpu->uuid, uuid, strlen(uuid)) == 0)
            return gpu;
    }
    return NULL;
}

/* Returns whether WORD names a device. */
static bool add_named(struct visible *kept, const struct visible *from, const char *word)
{
    if (text_after(word, "GPU-") || text_after(word, "MIG-")) {
        add(kept, text_copy(word), find_by_uuid(from, word));
        return true;
    }

    /* Level Zero's "1.0" is the first tile of GPU 1. */
    struct bytes tile = bytes_of(word);
    struct bytes number = from->vendor == GPU_INTEL ? bytes_split(&tile, '.') : tile;
    uint32_t index;
    if (!bytes_to_number(number, UINT32_MAX, &index) || index >= from->count)
        return false;
    bool is_tile = number.len < strlen(word);
    add(kept, text_copy(is_tile ? word : from->items[index].name), from->items[index].gpu);
    return true;
}

static void narrow(struct visible *visible, const char *entry)
{
    struct visible kept = {.vendor = visible->vendor, .envp = visible->envp, .limit = entry};
    char *list = text_copy(value_of(entry));
    char *rest = list;
    for (size_t i = 0; rest && i < LIST_ENTRIES_MAX; i++) {
        rest += strspn(rest, " ");
        /* CUDA and ROCm stop at a bad entry, and Level Zero passes over it. */
        if (!add_named(&kept, visible, strsep(&rest, ",")) && visible->vendor != GPU_INTEL)
            break;
    }
    free(list);
    visible_free(visible);
    *visible = kept;
}

static const char *inherited_list(const struct visible *visible)
{
    const char *entry = find_entry(visible->envp, variables[visible->vendor].list);
    /* To Level Zero an empty list means all GPUs; to the others it means none. */
    if (entry && visible->vendor == GPU_INTEL && *value_of(entry) == '\0')
        return NULL;
    return entry;
}

struct visible visible_find(const struct gpus *gpus, char *const *envp)
{
    struct visible visible = {.vendor = gpus->vendor, .envp = envp};
    const char *hierarchy = find_entry(envp, "ZE_FLAT_DEVICE_HIERARCHY");
    bool tiles_are_gpus = !hierarchy || !text_equal(value_of(hierarchy), "COMPOSITE");
    for (size_t i = 0; i < gpus->count; i++) {
        const struct gpu *gpu = &gpus->items[i];
        for (unsigned tile = 0; tile < (tiles_are_gpus ? gpu->tiles : 1); tile++)
            add(&visible, text_format("%zu", visible.count), gpu);
    }

    const char *entry = inherited_list(&visible);
    if (entry)
        narrow(&visible, entry);
    for (size_t i = 0; gpus->vendor == GPU_AMD && i < COUNT_OF(hip_lists); i++) {
        entry = find_entry(envp, hip_lists[i]);
        if (entry) {
            narrow(&visible, entry);
            break;
        }
    }
    return visible;
}

void visible_free(struct visible *visible)
{
    for (size_t i = 0; i < visible->count; i++)
        free(visible->items[i].name);
    free(visible->items);
    *visible = (struct visible){0};
}

void visible_select(const struct visible *visible, const char *names, size_t count,
                    struct strings *env)
{
    strings_adopt(env, text_format("%s=%s", variables[visible->vendor].list, names));
    /* Under another order, the indices of an inherited list could mean somebody else's GPUs. */
    const char *pci_order = variables[visible->vendor].pci_order;
    if (pci_order && !inherited_list(visible))
        strings_add(env, pci_order);

    for (size_t i = 0; visible->vendor == GPU_AMD && i < COUNT_OF(hip_lists); i++) {
        if (!find_entry(visible->envp, hip_lists[i]))
            continue;
        struct buffer entry = {0};
        buffer_printf(&entry, "%s=0", hip_lists[i]);
        for (size_t index = 1; index < count; index++)
            buffer_printf(&entry, ",%zu", index);
        strings_adopt(env, buffer_take(&entry));
    }
}
