#include "mpiexec/placement/arrange_hosts.h"

#include <stdlib.h>

static void drop_this_machine(struct placement *placement, struct hostlist *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (nodes_names_this_machine(&placement->nodes, list->hosts[i].name))
            hostlist_free_host(&list->hosts[i]);
        else
            list->hosts[kept++] = list->hosts[i];
    }
    list->count = kept;
}

/* In Open MPI, a list beside a hostfile picks some of the file's hosts. */
static void take_slots_from_hostfile(const struct hostlist *file, struct hostlist *list)
{
    struct table by_name = {0};
    for (size_t i = 0; i < file->count; i++)
        table_put(&by_name, bytes_of(file->hosts[i].name), &file->hosts[i]);
    for (size_t i = 0; i < list->count; i++) {
        struct host *host = &list->hosts[i];
        const struct host *known = table_get(&by_name, bytes_of(host->name));
        if (known && host->bare == BARE_IN_LIST) {
            host->slots = known->slots;
            host->bare = known->bare;
        }
    }
    table_free(&by_name, NULL);
}

/* A bare host is one listed without a count. Only those that need a slot query stay marked. */
static void count_bare_hosts(const struct placement *placement, struct hostlist *list)
{
    const struct allocation *allocation = &placement->allocation;
    for (size_t i = 0; i < list->count; i++) {
        struct host *host = &list->hosts[i];
        size_t index;
        if (!placement->arrangement.fills[host->bare]) {
            host->bare = NOT_BARE;
        } else if (allocation_find(allocation, host->name, &index)) {
            host->slots = allocation->hosts.hosts[index].slots;
            host->bare = NOT_BARE;
        }
    }
}

static int compare_slots(const void *left, const void *right, void *order)
{
    const struct host *a = left;
    const struct host *b = right;
    int sign = (a->slots > b->slots) - (a->slots < b->slots);
    return *(const enum host_order *)order == ORDER_ASCENDING ? sign : -sign;
}

static int keep_first_hosts(struct hostlist *list, uint32_t count, struct error *err)
{
    /* An empty list stands for this machine. */
    size_t available = list->count ? list->count : 1;
    if (available < count)
        return error_set(err, "--nodes asks for %u hosts, and the job has only %zu", count,
                         available);
    while (list->count > count)
        hostlist_free_host(&list->hosts[--list->count]);
    return 0;
}

int arrange_hosts(struct placement *placement, struct hostlist *list, struct error *err)
{
    struct arrangement *arrangement = &placement->arrangement;
    if (arrangement->skip_local) {
        drop_this_machine(placement, list);
        if (list->count == 0)
            return error_set(err, "without this machine, no host is left");
    }
    if (arrangement->merges_repeats)
        hostlist_merge_repeats(list);
    if (arrangement->lists_pick_from_file && list != &placement->slots.hosts)
        take_slots_from_hostfile(&placement->slots.hosts, list);
    count_bare_hosts(placement, list);
    if (arrangement->order != ORDER_AS_LISTED && list->count > 1)
        qsort_r(list->hosts, list->count, sizeof *list->hosts, compare_slots, &arrangement->order);
    return arrangement->host_count ? keep_first_hosts(list, arrangement->host_count, err) : 0;
}
