#include "mpi/wireup/hardware.h"

#include "mpi/wireup/locator.h"
#include "mpi/wireup/module.h"
#include "mpi/wireup/wireup.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define SCHEME "hwloc://"

static const struct {
    const char *name;
    const char *word; /* mpiexec's, where it differs */
} levels[HARDWARE_LEVELS] = {
    {SCHEME "Machine", NULL},    {SCHEME "Package", "socket"}, {SCHEME "Die", NULL},
    {SCHEME "NUMANode", "numa"}, {SCHEME "L3Cache", NULL},     {SCHEME "L2Cache", NULL},
    {SCHEME "L1Cache", NULL},    {SCHEME "Core", NULL},        {SCHEME "PU", "hwthread"},
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const struct locator *locator;
static void *topology;

const char *hardware_level_name(int level)
{
    return levels[level].name;
}

static const char *type_of(int level)
{
    return levels[level].name + strlen(SCHEME);
}

int hardware_level_named(const char *name)
{
    if (strncasecmp(name, SCHEME, strlen(SCHEME)) == 0)
        name += strlen(SCHEME);
    for (int level = 0; level < HARDWARE_LEVELS; level++) {
        const char *word = levels[level].word;
        if (strcasecmp(name, type_of(level)) == 0 || (word && strcasecmp(name, word) == 0))
            return level;
    }
    return -1;
}

static int load(struct error *err)
{
    struct topology_offer offer = {0};
    locator = module_open("locator", err);
    if (locator && wireup_find_topology(&offer, err) == 0)
        topology = locator->load(&offer, err);
    free(offer.xml_path);
    return topology ? 0 : -1;
}

int hardware_locate(int objects[HARDWARE_LEVELS], struct error *err)
{
    pthread_mutex_lock(&mutex);
    int result = topology ? 0 : load(err);
    for (int level = 0; level < HARDWARE_LEVELS && result == 0; level++)
        result = locator->locate(topology, type_of(level), &objects[level], err);
    pthread_mutex_unlock(&mutex);
    return result;
}
