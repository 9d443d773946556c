#include "mpiexec/placement/spawn_info.h"

#include "base/text.h"
#include "mpiexec/options/number_lists.h"
#include "pmi_wire/spawn_keys.h"
#include "topology/policy/policy.h"

#include <stdlib.h>
#include <string.h>

#define MCA_PREFIX "OMPI_MCA_"

static int add_variable(struct app *app, const char *prefix, const char *entry, struct error *err)
{
    if (entry[0] == '=' || !strchr(entry, '='))
        return error_set(err, "it is not NAME=VALUE");
    strings_adopt(&app->env, text_format("%s%s", text_after(entry, prefix) ? "" : prefix, entry));
    return 0;
}

/* The caller would not know which of its processes were left out. */
static int check_soft(const struct app *app, const char *sizes, struct error *err)
{
    uint32_t size = app->size;
    if (number_lists_soft_size(sizes, &size, err) < 0)
        return -1;
    return size == app->size ? 0 : error_set(err, "it must allow maxprocs, which is %u", app->size);
}

static int apply_to_app(struct job_spec *spec, struct app *app, enum spawn_key_use use,
                        const char *value, struct error *err)
{
    uint32_t number;
    switch (use) {
    case SPAWN_KEY_HOSTS:
    case SPAWN_KEY_ADDED_HOSTS: /* any host may be named, so it matters only without the other */
        if (use == SPAWN_KEY_HOSTS || !app->hosts)
            text_replace(&app->hosts, value);
        return 0;
    case SPAWN_KEY_HOST_FILE:
    case SPAWN_KEY_ADDED_HOST_FILE:
        if (use == SPAWN_KEY_HOST_FILE || !app->host_file)
            text_replace(&app->host_file, value);
        return 0;
    case SPAWN_KEY_WDIR:
        text_replace(&app->wdir, value);
        return 0;
    case SPAWN_KEY_PATH:
        text_replace(&app->path, value);
        return 0;
    case SPAWN_KEY_VARIABLE:
        return add_variable(app, "", value, err);
    case SPAWN_KEY_MCA_PARAMETER:
        return add_variable(app, MCA_PREFIX, value, err);
    case SPAWN_KEY_MEMORY_KINDS:
        job_spec_preput(spec, MEMORY_KINDS_KEY, value);
        return 0;
    case SPAWN_KEY_ERROR_HANDLER:
        job_spec_preput(spec, ERROR_HANDLER_KEY, value);
        strings_adopt(&app->env, text_format(ERROR_HANDLER_VARIABLE "=%s", value));
        return 0;
    case SPAWN_KEY_PROCESS_SET:
        strings_add(&app->psets, value);
        return 0;
    case SPAWN_KEY_APPNUM:
        if (!text_to_number(value, INT32_MAX, &number))
            return error_set(err, "it is not a number");
        text_replace(&app->appnum, value);
        return 0;
    case SPAWN_KEY_SOFT:
        return check_soft(app, value, err);
    default:
        return error_set(err, "it is not supported");
    }
}

static void add_setting(struct strings *settings, enum spawn_key_use use, const char *value)
{
    const char *object = strchr(value, ':');
    strings_add(settings, use == SPAWN_KEY_BIND_TO   ? "bind-to"
                          : use == SPAWN_KEY_RANK_BY ? "rank-by"
                                                     : "map-by");
    if (use == SPAWN_KEY_ONE_PER_NODE)
        strings_add(settings, "ppr:1:node");
    else if (use == SPAWN_KEY_PER_NODE)
        strings_adopt(settings, text_format("ppr:%s:node", value));
    else if (use == SPAWN_KEY_PER_OBJECT) /* Open MPI 4 turns npernode into "N:n" */
        strings_adopt(settings, text_format("ppr:%s%s", value,
                                            object && text_equal(object, ":n") ? "ode" : ""));
    else
        strings_add(settings, value);
}

static int apply_to_job(struct strings *settings, enum spawn_key_use use, const char *value,
                        struct error *err)
{
    add_setting(settings, use, value);
    char **added = &settings->items[settings->count - 2];
    for (char **earlier = settings->items; earlier < added; earlier += 2) {
        if (text_equal(earlier[0], added[0]) && !text_equal(earlier[1], added[1]))
            return error_set(err, "the spawn already has %s %s", earlier[0], earlier[1]);
    }
    struct policy *policy = policy_parse(settings, err);
    if (!policy)
        return -1;
    bool needs_slot_query = policy_node_mapping(policy).per_object;
    policy_destroy(policy);
    return needs_slot_query ? error_set(err, "a spawn can count its processes only by node") : 0;
}

int spawn_info_apply(struct job_spec *spec, struct strings *settings, struct error *err)
{
    for (size_t index = 0; index < spec->app_count; index++) {
        struct app *app = &spec->apps[index];
        for (size_t i = 0; i < app->info.count; i += 2) {
            const char *name = app->info.items[i];
            const char *value = app->info.items[i + 1];
            const struct spawn_key *key = spawn_key_find(name, value);
            if (!key)
                continue;
            int result = spawn_key_is_for_job(key) ? apply_to_job(settings, key->use, value, err)
                                                   : apply_to_app(spec, app, key->use, value, err);
            /* A library has turned the user's key into an attribute. */
            if (result < 0 && text_equal(name, key->attribute))
                name = *key->name ? key->name : key->macro;
            if (result < 0)
                return error_prefix(err, "the info key %s=%s", name,
                                    text_excerpt(bytes_of(value)).text);
        }
        strings_free(&app->info);
    }
    if (strings_pair_value(settings, "bind-to")) {
        strings_add_pair(settings, "spawn-binds", "");
    }
    return 0;
}
