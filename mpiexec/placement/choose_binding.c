#include "mpiexec/placement/choose_binding.h"

#include "base/text.h"
#include "mpiexec/options/open_mpi_version.h"
#include "mpiexec/options/options.h"
#include "mpiexec/placement/task_size.h"

#include <stdlib.h>

struct choice {
    const struct job_spec *spec;
    const struct job_config *config;
    const struct app *app;
    unsigned open_mpi_version; /* or 0 */
    bool without_default_cpus;
    bool without_task;
};

static void add_defaults(const struct choice *choice, struct strings *settings)
{
    static const char *const about_cpus[] = {"bind-to", "binding",       "cpu-bind",      "map-by",
                                             "depth",   "cpus-per-proc", "cpus-per-task", NULL};
    const struct job_config *config = choice->config;
    const char *slurms = getenv("SLURM_CPU_BIND");
    for (size_t i = 0; i < config->default_binding_count; i += 2) {
        const char *name = config->binding.items[i];
        const char *value = config->binding.items[i + 1];
        if (choice->without_default_cpus && text_is_among(name, about_cpus))
            continue;
        bool is_slurms = slurms && text_equal(name, "cpu-bind") && text_equal(value, slurms);
        strings_add_pair(settings, is_slurms ? "slurm-cpu-bind" : name, value);
    }
}

/* Intel MPI's launcher also reads its pinning variables from -genv and -env. */
static void add_intel_variables(const struct app *app, struct strings *settings)
{
    for (const struct option_variable *variable = mpiexec_variables; variable->name; variable++) {
        bool pins = text_equal(variable->option, "-binding");
        const char *value = pins ? app_variable(app, variable->name) : NULL;
        if (value && *value) {
            strings_add(settings, "binding");
            strings_adopt(settings, text_format("%s%s", variable->prefix, value));
        }
    }
}

static void add_launcher_default(const struct choice *choice, struct strings *settings)
{
    const struct job_config *config = choice->config;
    const char *cpu = config->count_threads ? "hwthread" : "core";
    if (config->dialect == DIALECT_OPEN_MPI)
        strings_add_pair(settings, "default", choice->spec->map.size > 2 ? "numa" : cpu);
    else if (config->dialect == DIALECT_INTEL)
        strings_add_pair(settings, "default", "auto");
    if (choice->open_mpi_version)
        strings_add_pair(settings, "open-mpi", choice->open_mpi_version == 4 ? "4" : "5");
    /* To Open MPI these options are a mapping, which takes the place of its default one. */
    if (choice->open_mpi_version && (config->ranks_per_node || config->by_node))
        strings_add_pair(settings, "map-by", "slot");
}

/* Replaces SETTINGS, and returns their policy or NULL. */
static struct policy *gather(const struct choice *choice, struct strings *settings,
                             struct error *err)
{
    const struct job_config *config = choice->config;
    strings_free(settings);
    /* Simulated ranks take turns, so there is nothing to keep apart. */
    if (!config->platform)
        add_launcher_default(choice, settings);
    add_defaults(choice, settings);
    add_intel_variables(choice->app, settings);
    for (size_t i = config->default_binding_count; i < config->binding.count; i++)
        strings_add(settings, config->binding.items[i]);
    if (config->count_threads)
        strings_add_pair(settings, "use-hwthread-cpus", "");
    if (choice->spec->id != 0)
        strings_add_pair(settings, "spawned", "");
    if (!choice->without_task)
        task_size_add_settings(choice->app, settings);
    return policy_parse(settings, err);
}

static struct policy *choose_for_app(struct choice choice, struct strings *settings,
                                     struct error *err)
{
    const struct job_config *config = choice.config;
    struct policy *policy = gather(&choice, settings, err);
    /* Defaults combine with the command line, as HYDRA_BINDING does with -map-by. But where they
     * contradict it, as PALS_DEPTH would PE=2, they give way. */
    if (!policy && config->default_binding_count < config->binding.count) {
        choice.without_default_cpus = true;
        policy = gather(&choice, settings, err);
    }
    /* So that programs which differ only in what has no effect are bound as one. */
    if (policy && !policy_depends_on_task(policy)) {
        policy_destroy(policy);
        choice.without_task = true;
        policy = gather(&choice, settings, err);
    }
    return policy;
}

int choose_binding(struct job_spec *spec, const struct job_config *config,
                   struct node_mapping *mapping, struct error *err)
{
    struct binding_spec *binding = &spec->binding;
    binding->report = config->report_bindings;
    binding->needs_topology = binding->of_nodes.count > 0 || binding->of_ranks.count > 0;
    struct choice choice = {.spec = spec, .config = config};
    if (config->dialect == DIALECT_OPEN_MPI && spec->map.size > 1)
        choice.open_mpi_version = linked_open_mpi_version(&config->segments[0]);
    for (size_t i = 0; i < spec->app_count; i++) {
        struct app *app = &spec->apps[i];
        choice.app = app;
        struct policy *policy = choose_for_app(choice, &app->binding, err);
        if (!policy)
            return -1;
        binding->report |= policy_is_verbose(policy);
        binding->needs_topology |= policy_binds(policy) || binding->report;
        if (mapping && i == 0)
            *mapping = policy_node_mapping(policy);
        policy_destroy(policy);
    }
    return 0;
}
