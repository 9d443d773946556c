#include "mpiexec/describe.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/rankfile.h"
#include "mpiexec/choose_hosts.h"
#include "process/limits.h"
#include "topology/slots.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* Hydra also takes the list as "(vector,(first,nodes,each),...)". */
static int expand_rank_map(const char *text, struct strings *hosts, struct error *err)
{
    const char *triples = text_after(text, "(vector,");
    uint32_t numbers[3] = {0, 1, 1};
    size_t found = 0;
    for (const char *c = triples ? triples : text; *(c += strspn(c, "(),"));) {
        struct bytes digits = {c, strcspn(c, "(),")};
        c += digits.len;
        if (!bytes_to_number(digits, NODES_MAX, &numbers[found++]))
            return error_set(err, "-rankmap: '%s' is not a number", text_excerpt(digits).text);
        if (triples && found < 3)
            continue;
        uint64_t count = (uint64_t)numbers[1] * numbers[2];
        if (hosts->count + count > NODES_MAX)
            return error_set(err, "-rankmap: more than %d ranks, which is its limit", NODES_MAX);
        for (uint32_t i = 0; i < count; i++)
            strings_adopt(hosts, text_format("+n%u", numbers[0] + i / numbers[2]));
        found = 0;
    }
    return found == 0 && hosts->count > 0 ? 0 : error_set(err, "-rankmap: the list is incomplete");
}

static int place_by_map(struct job_spec *spec, const char *text, struct placement *placement,
                        struct error *err)
{
    struct strings hosts = {0};
    int result = expand_rank_map(text, &hosts, err);
    if (result == 0)
        result = placement_place_listed(placement, spec, &hosts, err);
    strings_free(&hosts);
    return result < 0 ? -1 : 0;
}

static int place(struct job_spec *spec, const struct request *request, struct placement *placement,
                 struct error *err)
{
    if (request->rank_map && !request->rank_file && spec->id == 0)
        return place_by_map(spec, request->rank_map, placement, err);
    if (!request->rank_file || spec->id != 0)
        return placement_place(placement, spec, err);
    struct rankfile file = {0};
    int result = rankfile_read(&file, request->rank_file, err);
    if (result == 0)
        result = check_slots(&file.slots, err);
    if (result == 0)
        result = placement_place_listed(placement, spec, &file.hosts, err);
    strings_add_all(&spec->binding.of_ranks, &file.slots);
    rankfile_free(&file);
    return result;
}

static int check_host_binding(const char *value, struct error *err)
{
    struct strings settings = {0};
    strings_add(&settings, "bind-to");
    strings_add(&settings, value);
    struct policy *policy = policy_parse(&settings, err);
    policy_destroy(policy);
    strings_free(&settings);
    return policy ? 0 : -1;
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
    spec->binding.needs_topology |= any_binding;
    return 0;
}

static void describe_for_library(struct job_spec *spec, const struct request *request,
                                 struct placement *placement)
{
    if (request->memory_kinds)
        job_spec_preput(spec, MEMORY_KINDS_KEY, request->memory_kinds);
    if (request->error_handler)
        job_spec_preput(spec, ERROR_HANDLER_KEY, request->error_handler);
    uint32_t universe = 0;
    if (request->universe && strcasecmp(request->universe, "system") == 0)
        universe = (uint32_t)MIN(placement_count_slots(placement), INT32_MAX);
    else if (!text_to_number(request->universe, INT32_MAX, &universe))
        return;
    char *digits = text_format("%u", universe);
    job_spec_preput(spec, UNIVERSE_KEY, digits);
    free(digits);
}

static int check_stdin_ranks(const struct job_spec *spec, const struct request *request,
                             struct error *err)
{
    const struct rank_ranges *ranks = &spec->stdin_ranks;
    if (ranks->count > 0 && ranks->items[ranks->count - 1].first >= spec->map.size)
        return error_set(err, "--stdin %s: the job has only %u ranks", request->stdin_ranks,
                         spec->map.size);
    return 0;
}

int describe_place(struct job_spec *spec, const struct request *request,
                   struct placement *placement, struct error *err)
{
    /* MPICH derives the names of shared-memory segments from the name, so it must be unique. */
    char *digits = text_random(8, err);
    if (!digits)
        return -1;
    free(spec->name);
    spec->name = text_format("volley_%s", digits);
    free(digits);
    if (place(spec, request, placement, err) < 0 ||
        describe_nodes(spec, &placement->nodes, err) < 0)
        return -1;
    spec->pmi_port = request->pmi_port;
    spec->hide_host_name = request->hide_host_name;
    spec->open_mpi_variables = request->open_mpi_variables;

    /* Later pairs win, so a spawn's own come last. */
    struct strings given = spec->preput;
    spec->preput = (struct strings){0};
    describe_for_library(spec, request, placement);
    char *mapping = rankmap_to_text(&spec->map, MAPPING_LENGTH_MAX);
    if (mapping)
        job_spec_preput(spec, "PMI_process_mapping", mapping);
    free(mapping);
    strings_add_all(&spec->preput, &given);
    strings_free(&given);
    return check_stdin_ranks(spec, request, err);
}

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

/* SIZES is a list of "a", "a:b" and "a:b:step". We can always oversubscribe, so the largest fits.
 */
static int choose_soft_size(const char *sizes, uint32_t *size, struct error *err)
{
    uint32_t most = *size ? *size : RANKS_MAX;
    *size = 0;
    for (struct bytes rest = bytes_of(sizes); rest.len > 0;) {
        struct bytes item = bytes_split(&rest, ',');
        uint32_t numbers[3] = {0, 0, 1};
        for (size_t i = 0; i < COUNT_OF(numbers) && (i == 0 || item.len > 0); i++) {
            if (!bytes_to_number(bytes_split(&item, ':'), RANKS_MAX, &numbers[i]) ||
                numbers[2] == 0)
                return error_set(err, "-soft: '%s' is not a list such as 1,2:16:2", sizes);
        }
        uint32_t last = MIN(MAX(numbers[0], numbers[1]), most);
        if (numbers[0] <= last)
            *size = MAX(*size, last - (last - numbers[0]) % numbers[2]);
    }
    return *size > 0 ? 0
                     : error_set(err, "-soft %s allows no number of ranks up to %u", sizes, most);
}

static int add_app(struct job_spec *spec, const struct segment *all, const struct segment *segment,
                   struct error *err)
{
    struct app *app = job_spec_add_app(spec);
    app->size = segment->ranks;
    if (segment->sizes && choose_soft_size(segment->sizes, &app->size, err) < 0)
        return -1;
    strings_add_all(&app->argv, &segment->argv);
    strings_add_all(&app->psets, &segment->psets);
    app->path = segment->path ? text_copy(segment->path) : NULL;
    app->hosts = segment->hosts ? text_copy(segment->hosts) : NULL;

    const struct segment *filter = segment->inheritance == INHERIT_UNSAID ? all : segment;
    app->inherit_env = filter->inheritance != INHERIT_NONE;
    strings_add_all(&app->env, &filter->listed);
    strings_add_all(&app->env, &all->env);
    strings_add_all(&app->env, &segment->env);

    app->wdir = working_path(segment->wdir, err);
    return app->wdir ? 0 : -1;
}

/* Some options amount to a setting, or to a part of one. */
static void gather_settings(const struct request *request, struct strings *settings)
{
    if (request->slot_object) {
        strings_add(settings, "bind-to");
        strings_add(settings, "none");
        strings_add(settings, "map-by");
        strings_adopt(settings, text_format("ppr:1:%s", request->slot_object));
    }
    for (size_t i = 0; i < request->binding.count; i += 2) {
        const char *name = request->binding.items[i];
        bool in_threads = request->count_threads && text_equal(name, "map-by");
        strings_add(settings, name);
        strings_adopt(settings, text_format("%s%s", request->binding.items[i + 1],
                                            in_threads ? ":HWTCPUS" : ""));
    }
}

static int describe_binding(struct job_spec *spec, const struct request *request,
                            struct placement *placement, struct error *err)
{
    struct binding_spec *binding = &spec->binding;
    gather_settings(request, &binding->settings);
    struct policy *policy = policy_parse(&binding->settings, err);
    if (!policy)
        return -1;
    binding->cpu_set = request->cpu_set ? text_copy(request->cpu_set) : NULL;
    binding->report = request->report_bindings || policy_is_verbose(policy);
    binding->needs_topology = policy_binds(policy) || binding->report || request->rank_file;
    placement->mapping = policy_node_mapping(policy);
    placement->mapping.by_node |= request->by_node != 0;
    placement->mapping.no_oversubscribe |= request->no_oversubscribe != 0;
    policy_destroy(policy);
    spec->dry_run = request->dry_run;
    return 0;
}

static int describe_pmix(struct pmix_spec *pmix, const struct request *request, struct error *err)
{
    char *key = text_random(16, err);
    if (!key)
        return -1;
    pmix->fabric_key = text_format("%.16s-%s", key, key + 16);
    free(key);
    pmix->eager = request->pmix_eager;
    if (request->pmix_library && !(pmix->library = working_path(request->pmix_library, err)))
        return -1;
    pmix->secret = text_random(16, err);
    return pmix->secret ? 0 : -1;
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
    if (request->interface) /* as Hydra does, for MPICH's own TCP */
        strings_adopt(&spec->env,
                      text_format("MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE=%s", request->interface));
    placement->ranks_per_node = request->ranks_per_node;
    if (choose_hosts(request, spec, placement, err) < 0 ||
        rank_ranges_parse(&spec->stdin_ranks, request->stdin_ranks, err) < 0 ||
        (request->limits && limits_capture(request->limits, &spec->limits, err) < 0) ||
        describe_binding(spec, request, placement, err) < 0 ||
        describe_pmix(&spec->pmix, request, err) < 0)
        return -1;

    if (request->singleton.port) {
        spec->client_port = request->singleton.port;
        spec->apps[0].size = 1;
        strings_add(&spec->apps[0].argv, "singleton");
    }
    if (placement->mapping.per_object && !request->rank_file && !request->rank_map)
        return placement_enrol_all(placement, spec, err);
    return describe_place(spec, request, placement, err);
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
    spec->parent = parent;
    const struct pmix_spec *pmix = &parent_spec->pmix;
    text_replace(&spec->pmix.secret, pmix->secret);
    text_replace(&spec->pmix.fabric_key, pmix->fabric_key);
    spec->pmix.eager = pmix->eager;
    rankmap_free(&spec->map);
    strings_add_all(&spec->env, &parent_spec->env);
    for (size_t i = 0; i < spec->app_count; i++) {
        struct app *app = &spec->apps[i];
        if (app->size == 0)
            return error_set(err, "it asks for no processes");
        app->inherit_env = parent_app->inherit_env;
        struct strings own = app->env;
        app->env = (struct strings){0};
        strings_add_all(&app->env, &parent_app->env);
        strings_add_all(&app->env, &own);
        strings_free(&own);
        resolve(&app->wdir, parent_app->wdir);
        if (app->host_file)
            resolve(&app->host_file, parent_app->wdir);
        /* Reading a pipe could stop the loop for ever. */
        struct stat file;
        if (app->host_file && stat(app->host_file, &file) == 0 && !S_ISREG(file.st_mode))
            return error_set(err, "the hostfile %s is not a regular file", app->host_file);
        if (!app->path && parent_app->path)
            app->path = text_copy(parent_app->path);
    }
    return describe_place(spec, request, placement, err);
}
