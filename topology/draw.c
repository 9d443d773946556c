#include "topology/draw.h"

#include "base/memory.h"
#include "topology/cpus/domains.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MARKS_MAX = 64, /* in a row, which leaves room for its lists in 100 columns */
    SOCKETS_MAX = 8,
};

/* The cores of the whole node, including those outside the CPU mask. */
struct picture {
    struct domains sockets[SOCKETS_MAX];
    size_t socket_count;
    size_t cores_per_mark;
};

static struct picture picture_create(const struct topology *topology)
{
    hwloc_const_bitmap_t all = hwloc_topology_get_topology_cpuset(topology->hwloc);
    struct domains sockets = domains_find(topology, LEVEL_PACKAGE, all);
    /* Virtual machines may give each core a socket, and the brackets would outnumber the marks. */
    if (sockets.count == 0 || sockets.count > SOCKETS_MAX) {
        domains_free(&sockets);
        sockets = domains_find(topology, LEVEL_MACHINE, all);
    }
    struct picture picture = {.socket_count = sockets.count, .cores_per_mark = 1};
    size_t cores = 0;
    for (size_t i = 0; i < sockets.count; i++) {
        picture.sockets[i] = domains_find(topology, LEVEL_CORE, sockets.sets[i]);
        cores += picture.sockets[i].count;
    }
    while (cores > picture.cores_per_mark * MARKS_MAX)
        picture.cores_per_mark *= 2;
    domains_free(&sockets);
    return picture;
}

static char mark(const struct topology *topology, hwloc_const_bitmap_t cell,
                 hwloc_const_bitmap_t cpus)
{
    if (hwloc_bitmap_isincluded(cell, cpus))
        return '#';
    if (hwloc_bitmap_intersects(cell, cpus))
        return '+';
    return hwloc_bitmap_intersects(cell, topology->allowed) ? '.' : 'x';
}

static void draw_cores(const struct topology *topology, const struct picture *picture,
                       const char *cpu_list, struct buffer *out)
{
    hwloc_bitmap_t cpus = bitmap_create();
    if (cpu_list)
        hwloc_bitmap_list_sscanf(cpus, cpu_list);
    hwloc_bitmap_t cell = bitmap_create();
    for (size_t socket = 0; socket < picture->socket_count; socket++) {
        const struct domains *cores = &picture->sockets[socket];
        buffer_append_char(out, '[');
        for (size_t i = 0; i < cores->count; i++) {
            hwloc_bitmap_or(cell, cell, cores->sets[i]);
            if ((i + 1) % picture->cores_per_mark != 0 && i + 1 < cores->count)
                continue;
            buffer_append_char(out, mark(topology, cell, cpus));
            hwloc_bitmap_zero(cell);
        }
        buffer_append_char(out, ']');
    }
    hwloc_bitmap_free(cell);
    hwloc_bitmap_free(cpus);
}

static int widest_cpu_list(const struct node_bindings *bindings)
{
    size_t widest = 0;
    for (uint32_t i = 0; i < bindings->count; i++) {
        const char *cpus = bindings->ranks[i].cpus;
        if (cpus && strlen(cpus) > widest)
            widest = strlen(cpus);
    }
    return (int)widest;
}

void draw_bindings(const struct topology *topology, const char *host,
                   const struct binding_request *request, const struct node_bindings *bindings,
                   struct buffer *out)
{
    struct picture picture = picture_create(topology);
    buffer_printf(out, "%s: ", host);
    domains_describe(topology, out);
    buffer_append_char(out, '\n');
    if (picture.cores_per_mark > 1)
        buffer_printf(out, "  each mark is %zu cores\n", picture.cores_per_mark);

    uint32_t last_rank = bindings->count ? request->ranks[bindings->count - 1] : 0;
    int rank_width = snprintf(NULL, 0, "%u", last_rank);
    int cpus_width = widest_cpu_list(bindings);
    for (uint32_t i = 0; i < bindings->count; i++) {
        const struct binding *binding = &bindings->ranks[i];
        buffer_printf(out, "  rank %*u ", rank_width, request->ranks[i]);
        draw_cores(topology, &picture, binding->cpus, out);
        if (binding->cpus)
            buffer_printf(out, " CPUs %-*s", binding->gpus ? cpus_width : 0, binding->cpus);
        else
            buffer_printf(out, " unbound");
        if (binding->gpus)
            buffer_printf(out, "  GPUs %s", binding->gpus);
        buffer_append_char(out, '\n');
    }
    for (size_t i = 0; i < picture.socket_count; i++)
        domains_free(&picture.sockets[i]);
}
