#include "job/spec.h"

#include "base/memory.h"

#include <stdlib.h>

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
    }
    free(spec->apps);
    free(spec->name);
    free(spec->parent_name);
    rankmap_free(&spec->map);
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

void job_spec_preput(struct job_spec *spec, const char *key, const char *value)
{
    strings_add(&spec->preput, key);
    strings_add(&spec->preput, value);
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
    return spec->name && size > 0 && size == spec->map.size;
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
    in->failed |= app->argv.count == 0;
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
    if (unpack_finished(&in) && spec->app_count > 0 && spec->preput.count % 2 == 0)
        return spec;
    job_spec_destroy(spec);
    return NULL;
}
