#include "mpiexec/describe.h"

#include "base/text.h"
#include "bootstrap/hostfile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    /* The longest value that MPICH 4.0 reads whole. Without a mapping, ranks compare host names. */
    MAPPING_LENGTH_MAX = 673
};

/* MPICH derives the names of shared-memory segments from it, so it must be unique. */
static int name_job(struct job_spec *spec, struct error *err)
{
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return error_from_errno(err, "cannot get a random number");
    free(spec->name);
    spec->name = text_format("volley_%016" PRIx64, random);
    return 0;
}

static int complete(struct job_spec *spec, const struct request *request,
                    struct placement *placement, struct error *err)
{
    if (name_job(spec, err) < 0 || placement_place(placement, spec, err) < 0)
        return -1;
    spec->pmi_port = request->pmi_port;

    /* Later pairs win, so a spawn's own come last. */
    struct strings given = spec->preput;
    spec->preput = (struct strings){0};
    if (request->memory_kinds)
        job_spec_preput(spec, MEMORY_KINDS_KEY, request->memory_kinds);
    char *mapping = rankmap_to_text(&spec->map, MAPPING_LENGTH_MAX);
    if (mapping)
        job_spec_preput(spec, "PMI_process_mapping", mapping);
    free(mapping);
    strings_add_all(&spec->preput, &given);
    strings_free(&given);
    return 0;
}

static char *absolute(const char *base, const char *path)
{
    if (!path)
        return text_copy(base);
    return path[0] == '/' ? text_copy(path) : text_format("%s/%s", base, path);
}

/* As the shell spells it, since a path through an automounter is the one that other nodes have. */
static char *working_directory(const char *wdir, struct error *err)
{
    if (wdir && wdir[0] == '/')
        return text_copy(wdir);
    char *current = get_current_dir_name();
    if (!current) {
        error_from_errno(err, "cannot find the current directory");
        error_advise(err, "it may have been deleted: change to another, or use -wdir");
        return NULL;
    }
    char *path = absolute(current, wdir);
    free(current);
    return path;
}

static int add_app(struct job_spec *spec, const struct segment *all, const struct segment *segment,
                   struct error *err)
{
    struct app *app = job_spec_add_app(spec);
    app->size = segment->ranks;
    strings_add_all(&app->argv, &segment->argv);
    app->path = segment->path ? text_copy(segment->path) : NULL;
    app->hosts = segment->hosts ? text_copy(segment->hosts) : NULL;

    const struct segment *filter = segment->inheritance == INHERIT_UNSAID ? all : segment;
    app->inherit_env = filter->inheritance != INHERIT_NONE;
    strings_add_all(&app->env, &filter->listed);
    strings_add_all(&app->env, &all->env);
    strings_add_all(&app->env, &segment->env);

    app->wdir = working_directory(segment->wdir, err);
    return app->wdir ? 0 : -1;
}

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
        return 0;
    int result = hostlist_parse(hosts, only->hosts, err);
    free(only->hosts);
    only->hosts = NULL;
    return result;
}

static int fill_first_job(struct job_spec *spec, const struct request *request,
                          struct placement *placement, struct error *err)
{
    for (size_t i = 0; i < request->segment_count; i++) {
        if (add_app(spec, &request->all, &request->segments[i], err) < 0)
            return -1;
    }
    for (char **entry = environ; *entry; entry++)
        strings_add(&spec->env, *entry);
    placement->nodes.pretend = request->launcher == LAUNCHER_FORK;
    placement->ranks_per_node = request->ranks_per_node;
    if (read_hosts(request, spec, &placement->slots.hosts, err) < 0)
        return -1;

    if (request->singleton.port) {
        spec->client_port = request->singleton.port;
        spec->apps[0].size = 1;
        strings_add(&spec->apps[0].argv, "singleton");
    }
    return complete(spec, request, placement, err);
}

struct job_spec *describe_first_job(const struct request *request, struct placement *placement,
                                    struct error *err)
{
    struct job_spec *spec = job_spec_create();
    if (fill_first_job(spec, request, placement, err) == 0)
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

int describe_spawned_job(struct job_spec *spec, const struct request *request,
                         const struct roster *roster, struct proc parent,
                         struct placement *placement, struct error *err)
{
    const struct job_spec *parent_spec = roster_job(roster, parent.job);
    const struct app *parent_app = &parent_spec->apps[job_spec_appnum(parent_spec, parent.rank)];
    spec->id = roster->count;
    text_replace(&spec->parent_name, parent_spec->name);
    rankmap_free(&spec->map);
    strings_add_all(&spec->env, &parent_spec->env);
    for (size_t i = 0; i < spec->app_count; i++) {
        struct app *app = &spec->apps[i];
        if (app->size == 0)
            return error_set(err, "it asks for no processes");
        app->inherit_env = parent_app->inherit_env;
        strings_add_all(&app->env, &parent_app->env);
        resolve(&app->wdir, parent_app->wdir);
        if (app->host_file)
            resolve(&app->host_file, parent_app->wdir);
        if (!app->path && parent_app->path)
            app->path = text_copy(parent_app->path);
    }
    return complete(spec, request, placement, err);
}
