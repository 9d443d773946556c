#include "mpiexec/placement/choose_hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/allocation/slurm_caller.h"
#include "bootstrap/allocation/slurm_gres.h"
#include "bootstrap/hosts/hostfile.h"
#include "bootstrap/scheduler_command.h"
#include "mpiexec/placement/arrange_hosts.h"
#include "mpiexec/placement/pool_share.h"
#include "mpiexec/placement/simulated_hosts.h"

#include <stdlib.h>
#include <unistd.h>

/* A singleton is running already, so it is too late to find it room. */
static bool is_in_pool(const struct job_config *config)
{
    return pool_link_find() && !config->singleton.port;
}

/* A list that is given once, with no hostfile beside it, is the whole job's. */
static int read_hosts(const struct job_config *config, struct job_spec *spec,
                      struct hostlist *hosts, struct error *err)
{
    /* Hydra's word for a job that is to stay on this machine, whatever the defaults. */
    if (config->host_file && text_equal(config->host_file, "HYDRA_USE_LOCALHOST"))
        return hostlist_parse(hosts, "localhost", err);
    if (config->host_file)
        return hostfile_read(hosts, config->host_file, err);
    struct app *last = NULL;
    size_t lists = 0;
    for (size_t i = 0; i < spec->app_count; i++) {
        if (spec->apps[i].hosts) {
            last = &spec->apps[i];
            lists++;
        }
    }
    if (lists == 1) {
        int result = hostlist_parse(hosts, last->hosts, err);
        free(last->hosts);
        last->hosts = NULL;
        return result;
    }
    /* A pool has already taken the defaults into account, and they name no simulated hosts. */
    if (lists == spec->app_count || is_in_pool(config) || config->platform)
        return 0;
    if (config->default_host_file)
        return hostfile_read(hosts, config->default_host_file, err);
    return config->default_hosts ? hostlist_parse(hosts, config->default_hosts, err) : 0;
}

static bool has_hosts_for_all(const struct job_spec *spec, const struct placement *placement)
{
    for (size_t i = 0; i < spec->app_count; i++) {
        if (!spec->apps[i].hosts)
            return placement->slots.hosts.count > 0;
    }
    return true;
}

static enum launcher_kind choose_launcher(const struct job_config *config,
                                          const struct allocation *allocation)
{
    if (config->launcher == LAUNCHER_PBS && !config->launcher_exec)
        return scheduler_launcher(SCHEDULER_PBS);
    if (config->launcher != LAUNCHER_KIND_COUNT)
        return config->launcher;
    return allocation_is_in_job(allocation, environ) ? scheduler_launcher(allocation->scheduler)
                                                     : LAUNCHER_SSH;
}

static int read_scheduler(const struct job_config *config, const struct job_spec *spec,
                          struct placement *placement, struct error *err)
{
    struct allocation *allocation = &placement->allocation;
    bool detects = config->launcher == LAUNCHER_KIND_COUNT;
    bool is_needed = detects || launcher_is_scheduler(config->launcher) ||
                     !has_hosts_for_all(spec, placement) ||
                     placement->arrangement.fills[BARE_IN_FILE];
    if (is_needed && allocation_read(allocation, environ, config->scheduler, err) < 0)
        return -1;
    placement->launcher = choose_launcher(config, allocation);
    if (launcher_is_scheduler(placement->launcher))
        placement->nodes.allocation = allocation;
    if (placement->launcher == LAUNCHER_SLURM)
        allocation->slurm_job = slurm_gres_describe_job();
    return 0;
}

/* The allocation gives the hosts that the user has not named, and how to reach any of them. */
static int read_allocation(const struct job_config *config, const struct job_spec *spec,
                           struct placement *placement, struct error *err)
{
    const struct allocation *allocation = &placement->allocation;
    int result = is_in_pool(config) ? pool_share_open(placement, spec, err)
                                    : read_scheduler(config, spec, placement, err);
    if (result < 0)
        return -1;
    placement->has_named_hosts = placement->slots.hosts.count > 0;
    if (!placement->has_named_hosts && !config->singleton.port)
        hostlist_copy(&placement->slots.hosts,
                      allocation->chosen.count > 0 ? &allocation->chosen : &allocation->hosts);
    return 0;
}

/* The host list parser is bypassed, since it might refuse this machine's name. */
static void default_to_this_machine(struct placement *placement)
{
    struct hostlist *hosts = &placement->slots.hosts;
    if (hosts->count > 0)
        return;
    struct locality *locality = &placement->nodes.locality;
    hosts->hosts = memory_zeroed(1, sizeof *hosts->hosts);
    hosts->hosts[0].name =
        text_copy(locality->alias ? locality->alias : locality_own_name(locality));
    hosts->hosts[0].slots = 1;
    if (placement->arrangement.fills[BARE_BY_DEFAULT])
        hosts->hosts[0].bare = BARE_BY_DEFAULT;
    hosts->count = 1;
}

int choose_hosts(const struct job_config *config, struct job_spec *spec,
                 struct placement *placement, struct error *err)
{
    struct hostlist *list = &placement->slots.hosts;
    if (config->platform) {
        if (read_hosts(config, spec, list, err) < 0 ||
            simulated_hosts_open(placement, config, err) < 0)
            return -1;
        return arrange_hosts(placement, list, err);
    }
    bool may_be_in_step = !config->scheduler && !config->singleton.port && !is_in_pool(config);
    if (may_be_in_step && slurm_check_sole_launcher(err) < 0)
        return -1;
    placement->nodes.names_are_nodes = config->launcher == LAUNCHER_FORK;
    placement->nodes.locality.alias = config->local_name;
    if (read_hosts(config, spec, list, err) < 0 ||
        read_allocation(config, spec, placement, err) < 0)
        return -1;
    /* A singleton is running here already. The hosts are for the ranks that it spawns. */
    if (config->singleton.port && list->count > 0)
        text_replace(&spec->apps[0].hosts, "localhost");
    bool is_unused = list->count == 0 && has_hosts_for_all(spec, placement);
    if (!is_unused && arrange_hosts(placement, list, err) < 0)
        return -1;
    default_to_this_machine(placement);
    return 0;
}
