#include "mpi/device/loader_watch.h"

#include "base/error.h"
#include "base/text.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>

static struct link_map placeholder;
static struct link_map *const always_fired = &placeholder;

struct link_map *const *loader_watched = &always_fired;

/* How many objects had ever been loaded at the last search that failed. */
static atomic_ullong loads_at_search;

static void *open_if_loaded(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

static int keep_name(struct dl_phdr_info *info, size_t size UNUSED, void *result)
{
    char **name = result;
    free(*name);
    *name = text_copy(info->dlpi_name);
    return 0;
}

void loader_watch_start(const char *name)
{
    char *last_name = NULL;
    dl_iterate_phdr(keep_name, &last_name);
    void *last = open_if_loaded(last_name);
    free(last_name);
    struct link_map *map;
    if (last && dlinfo(last, RTLD_DI_LINKMAP, &map) == 0 && !loader_watch_find(name))
        loader_watched = &map->l_next;
}

static int keep_load_count(struct dl_phdr_info *info, size_t size UNUSED, void *result)
{
    *(unsigned long long *)result = info->dlpi_adds;
    return 1;
}

void *loader_watch_find(const char *name)
{
    unsigned long long loads = 0;
    dl_iterate_phdr(keep_load_count, &loads);
    if (loads == atomic_load_explicit(&loads_at_search, memory_order_relaxed))
        return NULL;
    void *handle = open_if_loaded(name);
    if (!handle)
        atomic_store_explicit(&loads_at_search, loads, memory_order_relaxed);
    return handle;
}
