#include "mpiexec/placement/choose_slots.h"

#include "base/text.h"

static struct arrangement choose_arrangement(const struct job_config *config)
{
    bool is_open_mpi = config->dialect == DIALECT_OPEN_MPI;
    bool is_intel = config->dialect == DIALECT_INTEL;
    return (struct arrangement){
        .skip_local = config->skip_local && !config->singleton.port,
        .merges_repeats = is_open_mpi || config->host_count > 0,
        .lists_pick_from_file = is_open_mpi && config->host_file,
        .fills[BARE_IN_LIST] = is_intel,
        .fills[BARE_IN_FILE] = is_open_mpi || (is_intel && !config->is_machine_file),
        .fills[BARE_BY_DEFAULT] = is_open_mpi || is_intel,
        .order = config->host_order,
        .host_count = config->host_count,
    };
}

static void choose_order(const struct job_config *config, struct node_mapping *mapping)
{
    mapping->by_node |= config->by_node != 0;
    bool keeps_neighbours = config->host_count > 0 || config->dialect == DIALECT_OPEN_MPI;
    if (keeps_neighbours && !mapping->by_node && mapping->numbering == NUMBER_AS_PLACED)
        mapping->numbering = NUMBER_NODE_BY_NODE;
    /* srun gives each host an even share. */
    mapping->by_node |= config->host_count > 0;
}

int choose_slots(const struct job_config *config, struct placement *placement, struct error *err)
{
    struct node_mapping *mapping = &placement->mapping;
    placement->arrangement = choose_arrangement(config);
    placement->spreads_excess = config->dialect == DIALECT_OPEN_MPI;
    choose_order(config, mapping);
    mapping->no_oversubscribe |= config->no_oversubscribe != 0;

    /* A ppr mapping beats a count from a variable, and must agree with one from an option. */
    bool has_ppr = mapping->per_node || mapping->per_object;
    placement->ranks_per_node = has_ppr && !config->has_ppn_option ? 0 : config->ranks_per_node;
    if (placement->ranks_per_node && mapping->per_node &&
        placement->ranks_per_node != mapping->per_node)
        return error_set(err, "-ppn %u and -map-by ppr:%u:node contradict each other; use one",
                         placement->ranks_per_node, mapping->per_node);
    return 0;
}

/* A proxy answers a slot query by counting the slots of a ppr mapping. These settings are replaced
 * by the job's own when it is placed.
 */
static void ask_for_objects(struct job_spec *spec, const char *object)
{
    struct strings *settings = &spec->apps[0].binding;
    strings_add_pair(settings, "bind-to", "none");
    strings_add(settings, "map-by");
    strings_adopt(settings, text_format("ppr:1:%s", object));
}

int choose_slots_to_query(const struct job_config *config, struct job_spec *spec,
                          struct placement *placement, struct error *err)
{
    struct node_mapping *mapping = &placement->mapping;
    if (config->rank_file || config->rank_map || config->platform)
        return 0;
    if (mapping->per_object)
        return placement_prepare_query(placement, spec, err);
    if (placement->ranks_per_node || mapping->per_node)
        return 0;
    if (config->slot_object) {
        mapping->per_object = true;
        ask_for_objects(spec, config->slot_object);
    } else if (config->dialect != DIALECT_HYDRA && !config->singleton.port) {
        ask_for_objects(spec, mapping->counts_threads ? "hwthread" : "core");
    } else {
        return 0;
    }
    return placement_prepare_query(placement, spec, err);
}
