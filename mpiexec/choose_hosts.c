#include "mpiexec/choose_hosts.h"

#include "bootstrap/hostfile.h"
#include "bootstrap/scheduler_command.h"

#include <stdlib.h>
#include <unistd.h>

/* A list that is given once, with no hostfile beside it, is the whole job's. */
static int read_hosts(const struct request *request, struct job_spec *spec, struct hostlist *hosts,
                      struct error *err)
{
    if (request->host_file)
        return hostfile_read(hosts, request->host_file, err);
    struct app *only = NULL;
    for (size_t i = 0; i < spec->app_count; i++) {
        if (spec->apps[i].hosts && only)
            return 0;
        if (spec->apps[i].hosts)
            only = &spec->apps[i];
    }
    if (!only)
        return request->default_host_file ? hostfile_read(hosts, request->default_host_file, err)
                                          : 0;
    int result = hostlist_parse(hosts, only->hosts, err);
    free(only->hosts);
    only->hosts = NULL;
    return result;
}

static bool names_hosts_for_all(const struct job_spec *spec, const struct placement *placement)
{
    for (size_t i = 0; i < spec->app_count; i++) {
        if (!spec->apps[i].hosts)
            return placement->slots.hosts.count > 0;
    }
    return true;
}

/* The allocation gives the hosts that the user has not named, and how to reach any of them. */
static int read_allocation(const struct request *request, const struct job_spec *spec,
                           struct placement *placement, struct error *err)
{
    struct allocation *allocation = &placement->allocation;
    bool detects = request->launcher == LAUNCHER_KIND_COUNT;
    bool is_needed = detects || launcher_is_scheduler(request->launcher) ||
                     !names_hosts_for_all(spec, placement);
    if (is_needed && allocation_read(allocation, environ, request->scheduler, err) < 0)
        return -1;
    placement->launcher = detects ? scheduler_launcher(allocation->scheduler) : request->launcher;
    if (placement->launcher == LAUNCHER_PBS && !request->agent)
        placement->launcher = scheduler_launcher(SCHEDULER_PBS);
    if (placement->slots.hosts.count == 0 && !request->singleton.port)
        hostlist_copy(&placement->slots.hosts, &allocation->hosts);
    return 0;
}

static int drop_this_machine(struct placement *placement, struct error *err)
{
    struct hostlist *list = &placement->slots.hosts;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (nodes_names_this_machine(&placement->nodes, list->hosts[i].name))
            hostlist_free_host(&list->hosts[i]);
        else
            list->hosts[kept++] = list->hosts[i];
    }
    list->count = kept;
    return kept > 0 ? 0 : error_set(err, "without this machine, no host is left");
}

static int compare_slots(const void *left, const void *right, void *order)
{
    const struct host *a = left;
    const struct host *b = right;
    int sign = (a->slots > b->slots) - (a->slots < b->slots);
    return *(const int *)order == ORDER_ASCENDING ? sign : -sign;
}

int choose_hosts(const struct request *request, struct job_spec *spec, struct placement *placement,
                 struct error *err)
{
    struct hostlist *list = &placement->slots.hosts;
    placement->nodes.pretend = request->launcher == LAUNCHER_FORK;
    placement->nodes.locality.alias = request->local_name;
    if (read_hosts(request, spec, list, err) < 0 ||
        read_allocation(request, spec, placement, err) < 0)
        return -1;
    if (request->skip_local && drop_this_machine(placement, err) < 0)
        return -1;
    if (request->host_order != ORDER_AS_LISTED && list->count > 1)
        qsort_r(list->hosts, list->count, sizeof *list->hosts, compare_slots,
                (void *)&request->host_order);
    return 0;
}
