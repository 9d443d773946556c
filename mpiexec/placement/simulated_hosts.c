#include "mpiexec/placement/simulated_hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/user_socket.h"
#include "config.h"
#include "process/library.h"
#include "simulator/protocol/records.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIMULATED_RANKS_MAX = 1 << 16
};

static const struct xml_module *load_xml(struct error *err)
{
    if (!HAVE_EXPAT) {
        error_set(err, WITHOUT_EXPAT);
        return NULL;
    }
    char *directory = launcher_find_proxy(err);
    if (!directory)
        return NULL;
    *strrchr(directory, '/') = '\0';
    const struct xml_module *xml = library_open_module(directory, "xml", err);
    free(directory);
    return xml;
}

static int read_platform(struct platform *platform, const char *path, struct error *err)
{
    const struct xml_module *xml = load_xml(err);
    if (!xml)
        return -1;
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(err, "cannot open it");
    char *text = memory_resize(NULL, PLATFORM_FILE_MAX + 1, 1);
    size_t length = fread(text, 1, PLATFORM_FILE_MAX + 1, file);
    int result = ferror(file) ? error_from_errno(err, "cannot read it")
                              : platform_parse(platform, (struct bytes){text, length}, xml, err);
    free(text);
    fclose(file);
    return result;
}

int simulated_hosts_open(struct placement *placement, const struct job_config *config,
                         struct error *err)
{
    struct simulated_hosts *self = placement->simulated = memory_zeroed(1, sizeof *self);
    const struct platform *platform = &self->platform;
    if (read_platform(&self->platform, config->platform, err) < 0)
        return error_prefix(err, "--simulate %s", config->platform);
    if (placement->mapping.per_object || config->slot_object)
        return error_set(err, "--simulate does not model the hardware inside a host; give -ppn a "
                              "number");
    self->socket_name = user_socket_name("volley-simulation-");
    placement->launcher = LAUNCHER_FORK;
    placement->nodes.names_are_nodes = true;
    memset(placement->arrangement.fills, 0, sizeof placement->arrangement.fills);
    struct hostlist *list = &placement->slots.hosts;
    if (list->count > 0)
        return 0;
    list->count = platform->hosts.count;
    list->hosts = memory_resize(list->hosts, list->count, sizeof *list->hosts);
    for (size_t i = 0; i < list->count; i++)
        list->hosts[i] =
            (struct host){.name = text_copy(platform->hosts.items[i]), .slots = platform->cores};
    return 0;
}

static int record_hosts(struct simulated_hosts *self, const struct nodes *nodes,
                        const struct rankmap *map, struct error *err)
{
    const struct strings *names = &self->platform.hosts;
    struct table by_name = {0};
    for (size_t i = 0; i < names->count; i++)
        table_put(&by_name, bytes_of(names->items[i]), &names->items[i]);
    self->size = map->size;
    self->positions = memory_zeroed(map->size, sizeof *self->positions);
    self->numbers = memory_zeroed(map->size, sizeof *self->numbers);
    int32_t *number_of = memory_zeroed(names->count, sizeof *number_of); /* counted from 1 */
    int32_t used = 0;
    int result = 0;
    for (uint32_t rank = 0; rank < map->size; rank++) {
        const char *name = nodes_name(nodes, rankmap_node_of(map, rank));
        char **found = table_get(&by_name, bytes_of(name));
        if (!found) {
            result = error_set(err, "--simulate: the platform has no host %s; its first is %s",
                               name, names->items[0]);
            break;
        }
        uint32_t position = self->positions[rank] = (uint32_t)(found - names->items);
        if (!number_of[position])
            number_of[position] = ++used;
        self->numbers[rank] = number_of[position] - 1;
    }
    free(number_of);
    table_free(&by_name, NULL);
    return result;
}

int simulated_hosts_move_here(struct placement *placement, struct job_spec *spec, struct error *err)
{
    struct simulated_hosts *self = placement->simulated;
    struct nodes *nodes = &placement->nodes;
    if (spec->map.size > SIMULATED_RANKS_MAX)
        return error_set(err, "--simulate takes at most %d ranks", SIMULATED_RANKS_MAX);
    if (record_hosts(self, nodes, &spec->map, err) < 0)
        return -1;
    for (size_t node = 0; node < nodes->bindings.count; node++)
        if (*nodes->bindings.items[node])
            return error_set(err, "--simulate does not model the binding= of a host");
    if (spec->dry_run)
        return 0;
    spec->simulated = true;
    for (size_t i = 0; i < spec->app_count; i++)
        strings_adopt(&spec->apps[i].env,
                      text_format(SIMULATION_VARIABLE "=%s", self->socket_name));
    nodes_clear(nodes);
    nodes->names_are_nodes = false;
    uint32_t here;
    if (nodes_find_or_add(nodes, &(struct host){.name = "localhost"}, &here, err) < 0)
        return -1;
    rankmap_free(&spec->map);
    rankmap_append(&spec->map, here, self->size);
    return 0;
}

const char *simulated_hosts_name(const struct simulated_hosts *hosts, uint32_t rank)
{
    return hosts->platform.hosts.items[hosts->positions[rank]];
}

void simulated_hosts_destroy(struct simulated_hosts *hosts)
{
    if (!hosts)
        return;
    platform_free(&hosts->platform);
    free(hosts->socket_name);
    free(hosts->positions);
    free(hosts->numbers);
    free(hosts);
}
