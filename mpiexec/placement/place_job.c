#include "mpiexec/placement/place_job.h"

#include "base/text.h"
#include "bootstrap/hosts/rankfile.h"
#include "mpiexec/options/number_lists.h"
#include "mpiexec/placement/choose_binding.h"
#include "mpiexec/placement/pool_share.h"
#include "mpiexec/placement/simulated_hosts.h"
#include "pmi_wire/extensions.h"
#include "topology/policy/slots.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

enum {
    /* The longest value that MPICH 4.0 reads whole. Without a mapping, ranks compare host names. */
    MAPPING_LENGTH_MAX = 673
};

static int check_slots(const struct strings *lists, struct error *err)
{
    for (size_t rank = 0; rank < lists->count; rank++) {
        struct slots slots = {0};
        int result = slots_parse(&slots, lists->items[rank], err);
        slots_free(&slots);
        if (result < 0)
            return error_prefix(err, "rank %zu of the rank file", rank);
    }
    return 0;
}

static int place_by_map(struct job_spec *spec, const char *text, struct placement *placement,
                        struct error *err)
{
    struct strings hosts = {0};
    int result = number_lists_rank_map(text, &hosts, err);
    if (result == 0)
        result = placement_place_listed(placement, spec, &hosts, true, err);
    strings_free(&hosts);
    return result < 0 ? -1 : 0;
}

static int place_ranks(struct job_spec *spec, const struct job_config *config,
                       struct placement *placement, struct error *err)
{
    if (spec->id != 0 || (!config->rank_file && !config->rank_map))
        return placement_place(placement, spec, err);
    if (!config->rank_file)
        return place_by_map(spec, config->rank_map, placement, err);
    struct rankfile file = {0};
    int result = rankfile_read(&file, config->rank_file, err);
    if (result == 0)
        result = check_slots(&file.slots, err);
    if (result == 0)
        result = placement_place_listed(placement, spec, &file.hosts, false, err);
    strings_add_all(&spec->binding.of_ranks, &file.slots);
    rankfile_free(&file);
    return result;
}

static int check_host_binding(const char *value, struct error *err)
{
    struct strings settings = {0};
    strings_add_pair(&settings, "bind-to", value);
    int result = policy_check(&settings, err);
    strings_free(&settings);
    return result;
}

static int describe_nodes(struct job_spec *spec, const struct nodes *nodes, struct error *err)
{
    bool any_binding = false;
    for (uint32_t node = 0; node < nodes->all.count; node++) {
        namelist_add(&spec->node_names, nodes_name(nodes, node));
        const char *binding = nodes->bindings.items[node];
        if (spec->id == 0 && *binding && check_host_binding(binding, err) < 0)
            return error_prefix(err, "binding= of %s", nodes_name(nodes, node));
        any_binding |= spec->id == 0 && *binding;
    }
    if (any_binding)
        strings_add_all(&spec->binding.of_nodes, &nodes->bindings);
    return 0;
}

static void describe_for_library(struct job_spec *spec, const struct job_config *config,
                                 struct placement *placement)
{
    if (config->memory_kinds)
        job_spec_preput(spec, MEMORY_KINDS_KEY, config->memory_kinds);
    if (config->error_handler)
        job_spec_preput(spec, ERROR_HANDLER_KEY, config->error_handler);
    uint32_t universe = 0;
    if (!config->universe || strcasecmp(config->universe, "system") == 0) {
        uint64_t slots = placement_count_slots(placement);
        universe = (uint32_t)MIN(MAX(slots, spec->map.size), INT32_MAX);
    } else if (!text_to_number(config->universe, INT32_MAX, &universe)) {
        return;
    }
    char *digits = text_format("%u", universe);
    job_spec_preput(spec, UNIVERSE_KEY, digits);
    free(digits);
}

static void describe_process_sets(struct job_spec *spec)
{
    struct buffer sets = {0};
    uint32_t first = 0;
    for (const struct app *app = spec->apps; app < spec->apps + spec->app_count; app++) {
        for (size_t i = 0; i < app->psets.count && app->size > 0; i++) {
            char *name = pmi_escape(app->psets.items[i]);
            buffer_printf(&sets, "%s%s:%u-%u", sets.len ? "," : "", name, first,
                          first + app->size - 1);
            free(name);
        }
        first += app->size;
    }
    if (sets.len > 0)
        job_spec_preput(spec, PROCESS_SETS_KEY, sets.data);
    buffer_free(&sets);
}

/* LIST has been checked, but for the size of the job. */
static int check_ranks(const char *option, const char *list, uint32_t size, struct error *err)
{
    struct idset ranks = {0};
    int result = list ? number_lists_ranks(list, &ranks, err) : 0;
    if (ranks.count > 0 && ranks.items[ranks.count - 1].first >= size)
        result = error_set(err, "%s %s: the job's last rank is %u", option,
                           text_excerpt(bytes_of(list)).text, size - 1);
    idset_free(&ranks);
    return result;
}

int place_job(struct job_spec *spec, const struct job_config *config, struct placement *placement,
              struct error *err)
{
    /* MPICH derives the names of shared-memory segments from the name, so it must be unique. */
    char *digits = text_random(8, err);
    if (!digits)
        return -1;
    free(spec->name);
    spec->name = text_format(OWN_JOB_PREFIX "%s", digits);
    free(digits);
    if (place_ranks(spec, config, placement, err) < 0 ||
        pool_share_acquire(placement, spec, config, err) < 0 ||
        (placement->simulated && simulated_hosts_move_here(placement, spec, err) < 0) ||
        describe_nodes(spec, &placement->nodes, err) < 0 ||
        choose_binding(spec, config, NULL, err) < 0)
        return -1;
    spec->pmi_port = config->pmi_port;
    spec->embedded_mpi = config->embedded_mpi;
    spec->no_crash_stacks = config->no_crash_stacks;
    spec->reported = config->report;
    spec->profiled = config->profile;
    spec->held = spec->id == 0 && config->debugged;
    spec->hide_host_name = config->hide_host_name;
    spec->dialect = config->dialect;
    spec->open_mpi_variables = config->open_mpi_variables;

    /* Later pairs win, so a spawn's own come last. */
    struct strings given = spec->preput;
    spec->preput = (struct strings){0};
    describe_for_library(spec, config, placement);
    describe_process_sets(spec);
    char *mapping = rankmap_to_text(&spec->map, MAPPING_LENGTH_MAX);
    if (mapping)
        job_spec_preput(spec, "PMI_process_mapping", mapping);
    free(mapping);
    strings_add_all(&spec->preput, &given);
    strings_free(&given);
    if (spec->id != 0)
        return 0;
    if (check_ranks("--stdin", config->stdin_ranks, spec->map.size, err) < 0)
        return -1;
    return check_ranks("-output-from", config->output.ranks, spec->map.size, err);
}
