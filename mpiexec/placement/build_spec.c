#include "mpiexec/placement/build_spec.h"

#include "base/interfaces.h"
#include "base/socket.h"
#include "base/text.h"
#include "config.h"
#include "mpiexec/options/number_lists.h"
#include "mpiexec/placement/choose_bcast.h"
#include "mpiexec/placement/choose_binding.h"
#include "mpiexec/placement/choose_hosts.h"
#include "mpiexec/placement/choose_slots.h"
#include "mpiexec/placement/place_job.h"
#include "mpiexec/placement/pool_share.h"
#include "mpiexec/placement/spawn_info.h"
#include "process/limits.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *absolute(const char *base, const char *path)
{
    if (!path)
        return text_copy(base);
    return path[0] == '/' ? text_copy(path) : text_format("%s/%s", base, path);
}

/* PATH, or without one the current directory, made absolute as the shell would spell it: a path
 * through an automounter is the one that other nodes have. */
static char *working_path(const char *path, struct error *err)
{
    if (path && path[0] == '/')
        return text_copy(path);
    char *current = get_current_dir_name();
    if (!current) {
        error_from_errno(err, "cannot find the current directory");
        error_advise(err, "it may have been deleted: change to another, or use -wdir");
        return NULL;
    }
    char *resolved = absolute(current, path);
    free(current);
    return resolved;
}

static void prepend(struct app *app, const char *name, const char *prefix, const char *directory)
{
    const char *rest = app_variable(app, name);
    if (!rest)
        rest = getenv(name);
    bool has_rest = rest && *rest;
    strings_adopt(&app->env, text_format("%s=%s/%s%s%s", name, prefix, directory,
                                         has_rest ? ":" : "", has_rest ? rest : ""));
}

static int add_app(struct job_spec *spec, const struct command_segment *all,
                   const struct command_segment *segment, struct error *err)
{
    struct app *app = job_spec_add_app(spec);
    app->size = segment->ranks;
    if (segment->sizes && number_lists_soft_size(segment->sizes, &app->size, err) < 0)
        return -1;
    strings_add_all(&app->argv, &segment->argv);
    strings_add_all(&app->psets, &segment->psets);
    app->path = segment->path ? text_copy(segment->path) : NULL;
    app->hosts = segment->hosts ? text_copy(segment->hosts) : NULL;

    const struct command_segment *filter = segment->inheritance == INHERIT_UNSAID ? all : segment;
    app->inherit_env = filter->inheritance != INHERIT_NONE;
    strings_add_all(&app->env, &filter->listed);
    strings_add_all(&app->env, &all->env);
    strings_add_all(&app->env, &segment->env);

    app->wdir = working_path(segment->wdir, err);
    return app->wdir ? 0 : -1;
}

static int describe_pmix(struct pmix_spec *pmix, const struct job_config *config, struct error *err)
{
    if (!HAVE_PMIX && (config->pmix_library || config->pmix_eager))
        return error_set(err, "%s: " WITHOUT_PMIX,
                         config->pmix_library ? "--pmix-library" : "--pmix-eager");
    char *key = text_random(16, err);
    if (!key)
        return -1;
    pmix->fabric_key = text_format("%.16s-%s", key, key + 16);
    free(key);
    pmix->eager = config->pmix_eager;
    if (config->pmix_library && !(pmix->library = working_path(config->pmix_library, err)))
        return -1;
    pmix->secret = text_random(16, err);
    return pmix->secret ? 0 : -1;
}

static int describe_ml(struct ml_spec *ml, const struct job_config *config, struct error *err)
{
    ml->enabled = true;
    ml->interface = config->interface ? text_copy(config->interface) : NULL;
    ml->ports = config->ports ? text_copy(config->ports) : NULL;
    return ml->ports ? socket_parse_ports(ml->ports, &(struct port_range){0}, err) : 0;
}

static int check_built_parts(const struct job_config *config, struct error *err)
{
    if (config->profile && !HAVE_EMBEDDED_MPI)
        return error_set(err, "--profile: this Volley was built with --disable-embedded-mpi");
    if (config->platform && !HAVE_EMBEDDED_MPI)
        return error_set(err, "--simulate: this Volley was built with --disable-embedded-mpi");
    if (config->embedded_mpi && !HAVE_EMBEDDED_MPI)
        return error_set(err, "--embedded-mpi: this Volley was built with --disable-embedded-mpi");
    if (config->embedded_mpi && !HAVE_GLIBC)
        return error_set(err, "--embedded-mpi: this Volley was built without glibc, whose LD_AUDIT "
                              "it needs; build the program with Volley's mpicc");
    return 0;
}

static void fill_environment(struct job_spec *spec, const struct job_config *config)
{
    /* An mpiexec that a rank ran in the pool could wait for the slots of its own job. */
    for (char **entry = environ; *entry; entry++) {
        if (!text_value_of(*entry, POOL_VARIABLE))
            strings_add(&spec->env, *entry);
    }
    /* As Hydra does, for MPICH's own TCP. */
    if (config->interface && interfaces_name_one(config->interface))
        strings_adopt(&spec->env,
                      text_format("MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE=%s", config->interface));
    if (config->ports && !getenv("MPIR_CVAR_TCP_PORT_RANGE"))
        strings_adopt(&spec->env, text_format("MPIR_CVAR_TCP_PORT_RANGE=%s", config->ports));
}

static int fill_first_job(struct job_spec *spec, const struct job_config *config,
                          struct placement *placement, struct error *err)
{
    if (check_built_parts(config, err) < 0)
        return -1;
    for (size_t i = 0; i < config->segment_count; i++) {
        if (add_app(spec, &config->all, &config->segments[i], err) < 0)
            return -1;
        spec->apps[i].wdir_is_optional = config->bcast && !config->segments[i].wdir;
        if (config->prefix) {
            prepend(&spec->apps[i], "PATH", config->prefix, "bin");
            prepend(&spec->apps[i], "LD_LIBRARY_PATH", config->prefix, "lib");
        }
        if (config->error_handler)
            strings_adopt(&spec->apps[i].env,
                          text_format(ERROR_HANDLER_VARIABLE "=%s", config->error_handler));
    }
    fill_environment(spec, config);
    spec->dialect = config->dialect;
    const struct output_style *style = &config->output;
    spec->output = (struct output_spec){style->buffering, style->merge_stderr, style->raw};
    spec->dry_run = config->dry_run;
    if (choose_binding(spec, config, &placement->mapping, err) < 0 ||
        choose_slots(config, placement, err) < 0 ||
        choose_hosts(config, spec, placement, err) < 0 ||
        number_lists_ranks(config->stdin_ranks, &spec->stdin_ranks, err) < 0 ||
        (config->limits && limits_capture(config->limits, &spec->limits, err) < 0) ||
        describe_pmix(&spec->pmix, config, err) < 0)
        return -1;

    if (config->singleton.port) {
        spec->client_port = config->singleton.port;
        spec->apps[0].size = 1;
        strings_add(&spec->apps[0].argv, "singleton");
    } else if ((config->ml_env && describe_ml(&spec->ml, config, err) < 0) ||
               (config->bcast && choose_bcast(spec, err) < 0)) {
        return -1;
    }
    if (choose_slots_to_query(config, spec, placement, err) < 0)
        return -1;
    if (placement->queried_count > 0)
        return pool_share_acquire(placement, spec, config, err);
    return place_job(spec, config, placement, err);
}

struct job_spec *build_spec_first_job(const struct job_config *config, struct placement *placement,
                                      struct error *err)
{
    struct job_spec *spec = job_spec_create();
    if (fill_first_job(spec, config, placement, err) == 0)
        return spec;
    job_spec_destroy(spec);
    return NULL;
}

static void resolve(char **path, const char *base)
{
    char *resolved = absolute(base, *path);
    free(*path);
    *path = resolved;
}

static int inherit(struct job_spec *spec, const struct job_table *job_table, struct error *err)
{
    const struct job_spec *parent_spec = job_table_job(job_table, spec->parent.job);
    const struct app *parent_app =
        &parent_spec->apps[job_spec_appnum(parent_spec, spec->parent.rank)];
    text_replace(&spec->parent_name, parent_spec->name);
    spec->output = parent_spec->output;
    const struct pmix_spec *pmix = &parent_spec->pmix;
    text_replace(&spec->pmix.secret, pmix->secret);
    text_replace(&spec->pmix.fabric_key, pmix->fabric_key);
    spec->pmix.eager = pmix->eager;
    rankmap_free(&spec->map);
    strings_add_all(&spec->env, &parent_spec->env);
    /* For nodes that have had no job yet. */
    strings_add_all(&spec->limits, &parent_spec->limits);
    for (size_t i = 0; i < spec->app_count; i++) {
        struct app *app = &spec->apps[i];
        if (app->size == 0)
            return error_set(err, "it asks for no processes");
        app->inherit_env = parent_app->inherit_env;
        strings_prepend_all(&app->env, &parent_app->env);
        resolve(&app->wdir, parent_app->wdir);
        if (app->host_file)
            resolve(&app->host_file, parent_app->wdir);
        /* Reading a pipe could stop the loop for ever. */
        struct stat file;
        if (app->host_file && stat(app->host_file, &file) == 0 && !S_ISREG(file.st_mode))
            return error_set(err, "the hostfile %s is not a regular file", app->host_file);
        if (!app->path && parent_app->path)
            app->path = text_copy(parent_app->path);
        choose_bcast_for_spawn(app, job_table_job(job_table, 0));
        app->wdir_is_optional =
            app->bcast && parent_app->wdir_is_optional && text_equal(app->wdir, parent_app->wdir);
    }
    return 0;
}

/* SETTINGS count as if they had followed the command line's, for this job alone. */
static int place_with(struct strings *settings, struct job_spec *spec, struct job_config config,
                      struct placement *placement, struct error *err)
{
    bool maps = strings_pair_value(settings, "map-by");
    strings_prepend_all(settings, &config.binding);
    config.binding = *settings;
    struct node_mapping mapping;
    int result = choose_binding(spec, &config, &mapping, err);
    if (result == 0) {
        mapping.no_oversubscribe |= config.no_oversubscribe != 0;
        struct placement_state before = placement_override(placement, mapping, maps);
        result = place_job(spec, &config, placement, err);
        placement_restore(placement, &before);
    }
    return result;
}

int build_spec_spawned_job(struct job_spec *spec, const struct job_config *config,
                           const struct job_table *job_table, struct proc parent,
                           struct placement *placement, struct error *err)
{
    spec->id = job_table->count;
    spec->parent = parent;
    if (placement->simulated)
        return error_set(err, "spawning is not simulated");
    struct strings settings = {0};
    int result = -1;
    if (spawn_info_apply(spec, &settings, err) == 0 && inherit(spec, job_table, err) == 0)
        result = settings.count ? place_with(&settings, spec, *config, placement, err)
                                : place_job(spec, config, placement, err);
    strings_free(&settings);
    return result;
}
