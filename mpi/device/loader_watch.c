#include "mpi/device/loader_watch.h"

#include "base/text.h"
#include "mpi/wireup/module.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>

/* Together they take about as long as it does to load our module. */
enum {
    CALLS_BEFORE_RESET = 4096
};

static struct link_map placeholder;
static struct link_map *const always_fired = &placeholder;

struct link_map *const *_Atomic loader_watched = &always_fired;

/* How many objects had ever been loaded at the last search that failed, and the calls since. */
static atomic_ullong loads_at_search;
static atomic_ullong calls_since_search;

static void *open_if_loaded(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

static int keep_load_count(struct dl_phdr_info *info, size_t size UNUSED, void *result)
{
    *(unsigned long long *)result = info->dlpi_adds;
    return 1;
}

static unsigned long long count_loads(void)
{
    unsigned long long loads = 0;
    dl_iterate_phdr(keep_load_count, &loads);
    return loads;
}

/* This ends the watch, long before a reset unloads the object that other threads may be reading. */
static void *search(const char *name)
{
    loader_watched = &always_fired;
    unsigned long long loads = count_loads();
    void *handle = open_if_loaded(name);
    if (!handle) {
        calls_since_search = 0;
        loads_at_search = loads;
    }
    return handle;
}

/* If NAME is loaded after the search, it comes after the object LAST. */
static void watch(void *last, const char *name)
{
    struct link_map *map;
    if (last && dlinfo(last, RTLD_DI_LINKMAP, &map) == 0 && !search(name))
        loader_watched = &map->l_next;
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
    dl_iterate_phdr(keep_name, (void *)&last_name);
    watch(open_if_loaded(last_name), name);
    free(last_name);
}

static void *load_own_module(void)
{
    struct error ignored;
    char *directory = module_directory(&ignored);
    if (!directory)
        return NULL;
    char *path = text_format("%s/last_object.so", directory);
    void *module = dlopen(path, RTLD_LAZY);
    free(path);
    free(directory);
    return module;
}

static void reset(const char *name)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static void *module;
    if (pthread_mutex_trylock(&mutex) != 0)
        return;
    loader_watched = &always_fired;
    if (module)
        dlclose(module);
    module = load_own_module();
    watch(module, name);
    pthread_mutex_unlock(&mutex);
}

void *loader_watch_find(const char *name)
{
    if (count_loads() != loads_at_search)
        return search(name);
    if (loader_watch_has_fired() && ++calls_since_search == CALLS_BEFORE_RESET)
        reset(name);
    return NULL;
}
