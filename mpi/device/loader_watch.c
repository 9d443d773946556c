#include "mpi/device/loader_watch.h"

#include "base/text.h"
#include "mpi/util/threads.h"
#include "mpi/wireup/module.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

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

/* The program would take an error that we left for one of its own. */
void *loader_open_quietly(const char *name, int flags)
{
    void *handle = dlopen(name, RTLD_LAZY | flags);
    if (!handle)
        dlerror();
    return handle;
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

/* A library may be loaded by a name with another version, or with none. */
static int is_named_like(struct dl_phdr_info *info, size_t size UNUSED, void *name)
{
    return strncmp(text_basename(info->dlpi_name), name, strcspn(name, ".") + 1) == 0;
}

/* This ends the watch, long before a reset unloads the object that other threads may be reading.
 * It avoids dlopen, which searches the disk and waits for the constructors of any other dlopen. */
static void *search(const char *name)
{
    loader_watched = &always_fired;
    unsigned long long loads = count_loads();
    bool is_listed = dl_iterate_phdr(is_named_like, (void *)name);
    void *handle = is_listed ? loader_open_quietly(name, RTLD_NOLOAD) : NULL;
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
    watch(loader_open_quietly(last_name, RTLD_NOLOAD), name);
    free(last_name);
}

static void *load_own_module(void)
{
    struct error ignored;
    char *directory = module_directory(&ignored);
    if (!directory)
        return NULL;
    char *path = text_format("%s/last_object.so", directory);
    void *module = loader_open_quietly(path, 0);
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
    /* A constructor may be waiting for a thread of ours, which therefore must load nothing. */
    if (loader_watch_has_fired() && !threads_caller_is_ours() &&
        ++calls_since_search == CALLS_BEFORE_RESET)
        reset(name);
    return NULL;
}
