#include "job/spec.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct job_spec *job_spec_create(void)
{
    return memory_zeroed(1, sizeof(struct job_spec));
}

void job_spec_destroy(struct job_spec *spec)
{
    if (!spec)
        return;
    for (size_t i = 0; i < spec->app_count; i++) {
        struct app *app = &spec->apps[i];
        strings_free(&app->argv);
        strings_free(&app->env);
        free(app->wdir);
        free(app->path);
        free(app->hosts);
        free(app->host_file);
        free(app->appnum);
        strings_free(&app->info);
        strings_free(&app->psets);
        strings_free(&app->binding);
    }
    free(spec->apps);
    free(spec->name);
    free(spec->parent_name);
    rankmap_free(&spec->map);
    namelist_free(&spec->node_names);
    strings_free(&spec->binding.of_nodes);
    strings_free(&spec->binding.of_ranks);
    strings_free(&spec->pool.cpus);
    strings_free(&spec->pool.gpus);
    strings_free(&spec->pool.changed_env);
    idset_free(&spec->stdin_ranks);
    strings_free(&spec->limits);
    free(spec->pmix.secret);
    free(spec->pmix.fabric_key);
    free(spec->pmix.library);
    free(spec->ml.interface);
    free(spec->ml.ports);
    for (uint32_t i = 0; i < spec->bcast_count; i++)
        free(spec->bcast[i].path);
    free(spec->bcast);
    strings_free(&spec->env);
    strings_free(&spec->preput);
    free(spec);
}

struct app *job_spec_add_app(struct job_spec *spec)
{
    spec->apps = memory_grow(spec->apps, spec->app_count, sizeof *spec->apps);
    struct app *app = &spec->apps[spec->app_count++];
    *app = (struct app){0};
    return app;
}

struct bcast_program *job_spec_add_bcast(struct job_spec *spec)
{
    spec->bcast = memory_grow(spec->bcast, spec->bcast_count, sizeof *spec->bcast);
    struct bcast_program *program = &spec->bcast[spec->bcast_count++];
    *program = (struct bcast_program){0};
    return program;
}

const char *app_variable(const struct app *app, const char *name)
{
    for (size_t i = app->env.count; i-- > 0;) {
        const char *value = text_value_of(app->env.items[i], name);
        if (value)
            return value;
    }
    return NULL;
}

void job_spec_preput(struct job_spec *spec, const char *key, const char *value)
{
    strings_add_pair(&spec->preput, key, value);
}

const char *job_spec_preput_value(const struct job_spec *spec, const char *key)
{
    return strings_pair_value(&spec->preput, key);
}

uint32_t job_spec_appnum(const struct job_spec *spec, uint32_t rank)
{
    uint32_t appnum = 0;
    while (rank >= spec->apps[appnum].size)
        rank -= spec->apps[appnum++].size;
    return appnum;
}

bool job_spec_is_complete(const struct job_spec *spec)
{
    uint64_t size = 0;
    for (size_t i = 0; i < spec->app_count; i++) {
        if (!spec->apps[i].wdir)
            return false;
        size += spec->apps[i].size;
    }
    size_t listed = spec->binding.of_ranks.count;
    return spec->name && spec->pmix.secret && spec->pmix.fabric_key && size > 0 &&
           size == spec->map.size && (listed == 0 || listed >= size) &&
           rankmap_node_end(&spec->map) <= spec->node_names.count;
}

/* Open MPI numbers a job by what follows the '@', and would otherwise hash the name to 16 bits. */
struct job_namespace job_namespace(const struct job_spec *spec, uint32_t job)
{
    struct job_namespace name;
    snprintf(name.text, sizeof name.text, "volley-%.32s@%u", spec->pmix.secret, job + 1);
    return name;
}

bool job_of_namespace(const struct job_spec *spec, const char *text, uint32_t *job)
{
    const char *at = strrchr(text, '@');
    if (!at || !text_to_number(at + 1, UINT32_MAX, job))
        return false;
    --*job;
    return text_equal(text, job_namespace(spec, *job).text);
}

static void pack_app(struct buffer *out, const struct app *app)
{
    pack_u32(out, app->size);
    pack_strings(out, &app->argv);
    pack_strings(out, &app->env);
    pack_u32(out, app->inherit_env);
    pack_text(out, app->wdir);
    pack_text(out, app->path);
    pack_text(out, app->hosts);
    pack_text(out, app->host_file);
    pack_text(out, app->appnum);
    pack_strings(out, &app->info);
    pack_strings(out, &app->psets);
    pack_strings(out, &app->binding);
    pack_u32(out, app->bcast);
    pack_u32(out, app->wdir_is_optional);
}

static void unpack_app(struct unpack *in, struct app *app)
{
    app->size = unpack_u32(in);
    unpack_strings(in, &app->argv);
    unpack_strings(in, &app->env);
    app->inherit_env = unpack_at_most(in, 1);
    app->wdir = unpack_optional_text(in);
    app->path = unpack_optional_text(in);
    app->hosts = unpack_optional_text(in);
    app->host_file = unpack_optional_text(in);
    app->appnum = unpack_optional_text(in);
    unpack_strings(in, &app->info);
    in->failed |= app->info.count % 2 != 0;
    unpack_strings(in, &app->psets);
    unpack_strings(in, &app->binding);
    app->bcast = unpack_u32(in);
    app->wdir_is_optional = unpack_at_most(in, 1);
    in->failed |= app->argv.count == 0;
}

static void pack_binding(struct buffer *out, const struct binding_spec *binding)
{
    pack_u32(out, binding->needs_topology);
    pack_strings(out, &binding->of_nodes);
    pack_strings(out, &binding->of_ranks);
    pack_u32(out, binding->report);
}

static void unpack_binding(struct unpack *in, struct binding_spec *binding)
{
    binding->needs_topology = unpack_at_most(in, 1);
    unpack_strings(in, &binding->of_nodes);
    unpack_strings(in, &binding->of_ranks);
    binding->report = unpack_at_most(in, 1);
}

static void pack_pmix(struct buffer *out, const struct pmix_spec *pmix)
{
    pack_text(out, pmix->secret);
    pack_text(out, pmix->fabric_key);
    pack_text(out, pmix->library);
    pack_u32(out, pmix->eager);
}

static void unpack_pmix(struct unpack *in, struct pmix_spec *pmix)
{
    pmix->secret = unpack_optional_text(in);
    pmix->fabric_key = unpack_optional_text(in);
    pmix->library = unpack_optional_text(in);
    pmix->eager = unpack_at_most(in, 1);
}

static void pack_pool(struct buffer *out, const struct pool_spec *pool)
{
    pack_strings(out, &pool->cpus);
    pack_strings(out, &pool->gpus);
    pack_u32(out, pool->is_pretended);
    pack_strings(out, &pool->changed_env);
    pack_u32(out, pool->lease_fd);
}

static void unpack_pool(struct unpack *in, struct pool_spec *pool)
{
    unpack_strings(in, &pool->cpus);
    unpack_strings(in, &pool->gpus);
    pool->is_pretended = unpack_at_most(in, 1);
    unpack_strings(in, &pool->changed_env);
    pool->lease_fd = unpack_at_most(in, INT32_MAX);
}

static void pack_output(struct buffer *out, const struct output_spec *output)
{
    pack_u32(out, output->buffering);
    pack_u32(out, output->merge_stderr);
    pack_u32(out, output->raw);
}

static void unpack_output(struct unpack *in, struct output_spec *output)
{
    output->buffering = unpack_at_most(in, BUFFERING_UNCHANGED);
    output->merge_stderr = unpack_at_most(in, 1);
    output->raw = unpack_at_most(in, 1);
}

static void pack_ml(struct buffer *out, const struct ml_spec *ml)
{
    pack_u32(out, ml->enabled);
    pack_text(out, ml->interface);
    pack_text(out, ml->ports);
}

static void unpack_ml(struct unpack *in, struct ml_spec *ml)
{
    ml->enabled = unpack_at_most(in, 1);
    ml->interface = unpack_optional_text(in);
    ml->ports = unpack_optional_text(in);
}

void job_spec_pack(struct buffer *out, const struct job_spec *spec)
{
    pack_u32(out, spec->id);
    pack_text(out, spec->name);
    pack_text(out, spec->parent_name);
    pack_u32(out, (uint32_t)spec->app_count);
    for (size_t i = 0; i < spec->app_count; i++)
        pack_app(out, &spec->apps[i]);
    rankmap_pack(out, &spec->map);
    pack_strings(out, &spec->env);
    pack_strings(out, &spec->preput);
    pack_u32(out, spec->pmi_port);
    pack_u32(out, spec->client_port);
    pack_u32(out, spec->parent.job);
    pack_u32(out, spec->parent.rank);
    namelist_pack(out, &spec->node_names);
    pack_binding(out, &spec->binding);
    pack_pmix(out, &spec->pmix);
    pack_pool(out, &spec->pool);
    pack_ml(out, &spec->ml);
    pack_u32(out, spec->bcast_count);
    for (uint32_t i = 0; i < spec->bcast_count; i++)
        bcast_program_pack(out, &spec->bcast[i]);
    idset_pack(out, &spec->stdin_ranks);
    pack_output(out, &spec->output);
    pack_strings(out, &spec->limits);
    pack_u32(out, spec->dialect);
    pack_u32(out, spec->hide_host_name);
    pack_u32(out, spec->open_mpi_variables);
    pack_u32(out, spec->embedded_mpi);
    pack_u32(out, spec->no_crash_stacks);
    pack_u32(out, spec->simulated);
    pack_u32(out, spec->dry_run);
    pack_u32(out, spec->reported);
    pack_u32(out, spec->profiled);
    pack_u32(out, spec->held);
}

uint32_t job_spec_packed_id(struct bytes packed)
{
    return unpack_u32(&(struct unpack){.rest = packed});
}

struct job_spec *job_spec_unpack(struct bytes packed)
{
    struct unpack in = {.rest = packed};
    struct job_spec *spec = job_spec_create();
    spec->id = unpack_u32(&in);
    spec->name = unpack_optional_text(&in);
    spec->parent_name = unpack_optional_text(&in);
    uint32_t app_count = unpack_u32(&in);
    for (uint32_t i = 0; i < app_count && !in.failed; i++)
        unpack_app(&in, job_spec_add_app(spec));
    rankmap_unpack(&in, &spec->map);
    unpack_strings(&in, &spec->env);
    unpack_strings(&in, &spec->preput);
    spec->pmi_port = unpack_at_most(&in, 1);
    spec->client_port = unpack_at_most(&in, UINT16_MAX);
    spec->parent.job = unpack_u32(&in);
    spec->parent.rank = unpack_u32(&in);
    namelist_unpack(&in, &spec->node_names);
    unpack_binding(&in, &spec->binding);
    unpack_pmix(&in, &spec->pmix);
    unpack_pool(&in, &spec->pool);
    unpack_ml(&in, &spec->ml);
    uint32_t bcast_count = unpack_u32(&in);
    for (uint32_t i = 0; i < bcast_count && !in.failed; i++)
        bcast_program_unpack(&in, job_spec_add_bcast(spec));
    idset_unpack(&in, RANKS_MAX, &spec->stdin_ranks);
    unpack_output(&in, &spec->output);
    unpack_strings(&in, &spec->limits);
    spec->dialect = unpack_at_most(&in, DIALECT_COUNT - 1);
    spec->hide_host_name = unpack_at_most(&in, 1);
    spec->open_mpi_variables = unpack_at_most(&in, 1);
    spec->embedded_mpi = unpack_at_most(&in, 1);
    spec->no_crash_stacks = unpack_at_most(&in, 1);
    spec->simulated = unpack_at_most(&in, 1);
    spec->dry_run = unpack_at_most(&in, 1);
    spec->reported = unpack_at_most(&in, 1);
    spec->profiled = unpack_at_most(&in, 1);
    spec->held = unpack_at_most(&in, 1);
    if (unpack_finished(&in) && spec->app_count > 0 && spec->preput.count % 2 == 0)
        return spec;
    job_spec_destroy(spec);
    return NULL;
}
