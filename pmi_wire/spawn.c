#include "pmi_wire/spawn.h"

#include "base/memory.h"
#include "base/text.h"
#include "pmi_wire/codec.h"

#include <stdlib.h>

/* What each version calls the fields. */
struct field_names {
    const char *program, *size, *arg_count, *info_count;
    const char *arg, *info_key, *info_value, *preput_key, *preput_value; /* numbered */
};

static const struct field_names pmi1_names = {
    "execname",  "nprocs",    "argcnt",      "info_num",    "arg",
    "info_key_", "info_val_", "preput_key_", "preput_val_",
};

static const struct field_names pmi2_names = {
    "subcmd", "maxprocs", "argc", "infokeycount", "argv", "infokey", "infoval", "ppkey", "ppval",
};

/* One app while its fields arrive, in whatever order. */
struct partial_spawn {
    const char *program, *size, *arg_count, *info_count;
    struct strings args;
    struct strings info;
};

/* Keys and values must alternate. */
static int add_half(struct strings *pairs, bool is_key, struct pmi_field field, struct error *err)
{
    if ((pairs->count % 2 == 0) != is_key)
        return error_set(err, "spawn has %s out of place", field.key);
    strings_add(pairs, field.value);
    return 0;
}

static int take_field(struct pmi_spawn *spawn, struct partial_spawn *partial,
                      const struct field_names *names, struct pmi_field field, struct error *err)
{
    struct bytes key = bytes_of(field.key);
    bool is_info_key = pmi_key_is_numbered(key, names->info_key);
    bool is_preput_key = pmi_key_is_numbered(key, names->preput_key);
    if (is_info_key || pmi_key_is_numbered(key, names->info_value))
        return add_half(&partial->info, is_info_key, field, err);
    if (is_preput_key || pmi_key_is_numbered(key, names->preput_value))
        return add_half(&spawn->preput, is_preput_key, field, err);

    if (pmi_key_is_numbered(key, names->arg))
        strings_add(&partial->args, field.value);
    else if (text_equal(field.key, names->program))
        partial->program = field.value;
    else if (text_equal(field.key, names->size))
        partial->size = field.value;
    else if (text_equal(field.key, names->arg_count))
        partial->arg_count = field.value;
    else if (text_equal(field.key, names->info_count))
        partial->info_count = field.value;
    return 0;
}

static bool count_is(const char *announced, size_t actual)
{
    uint32_t count = 0;
    return (!announced || text_to_number(announced, UINT32_MAX, &count)) && count == actual;
}

static void free_partial(struct partial_spawn *partial)
{
    strings_free(&partial->args);
    strings_free(&partial->info);
    *partial = (struct partial_spawn){0};
}

static int add_app(struct pmi_spawn *spawn, struct partial_spawn *partial, struct error *err)
{
    struct pmi_spawn_app app = {0};
    if (!partial->program || !*partial->program)
        return error_set(err, "spawn names no program");
    if (!text_to_number(partial->size, INT32_MAX, &app.size))
        return error_set(err, "spawn has no number of processes");
    if (!count_is(partial->arg_count, partial->args.count))
        return error_set(err, "spawn has a wrong number of arguments");
    if (partial->info.count % 2 || spawn->preput.count % 2 ||
        !count_is(partial->info_count, partial->info.count / 2))
        return error_set(err, "spawn has a wrong number of keys or values");

    strings_add(&app.argv, partial->program);
    strings_add_all(&app.argv, &partial->args);
    strings_add_all(&app.info, &partial->info);
    spawn->apps = memory_grow(spawn->apps, spawn->app_count, sizeof app);
    spawn->apps[spawn->app_count++] = app;
    free_partial(partial);
    return 0;
}

/* A second program begins the next app. */
static int add_apps(struct pmi_spawn *spawn, const struct pmi_command *command,
                    const struct field_names *names, struct error *err)
{
    struct partial_spawn partial = {0};
    int result = 0;
    for (struct pmi_field field = {0}; result == 0 && pmi_command_next(command, &field);) {
        if (partial.program && text_equal(field.key, names->program))
            result = add_app(spawn, &partial, err);
        if (result == 0)
            result = take_field(spawn, &partial, names, field, err);
    }
    if (result == 0)
        result = add_app(spawn, &partial, err);
    free_partial(&partial);
    return result;
}

int pmi_spawn_add_block(struct pmi_spawn *spawn, const struct pmi_command *block, struct error *err)
{
    spawn->request_size += block->fields.len;
    if (spawn->request_size > PMI_REQUEST_MAX)
        return error_set(err, "spawn is longer than %d MiB, which is the limit",
                         PMI_REQUEST_MAX >> 20);
    if (add_apps(spawn, block, &pmi1_names, err) < 0)
        return -1;
    uint32_t total;
    if (!text_to_number(pmi_command_get(block, "totspawns"), UINT32_MAX, &total) ||
        !count_is(pmi_command_get(block, "spawnssofar"), spawn->app_count) ||
        spawn->app_count > total)
        return error_set(err, "spawn has a wrong totspawns or spawnssofar");
    return spawn->app_count == total;
}

int pmi_spawn_from_pmi2(struct pmi_spawn *spawn, const struct pmi_command *request,
                        struct error *err)
{
    if (add_apps(spawn, request, &pmi2_names, err) < 0)
        return -1;
    if (!count_is(pmi_command_get(request, "ncmds"), spawn->app_count))
        return error_set(err, "spawn has a wrong number of commands");
    return 0;
}

void pmi_spawn_free(struct pmi_spawn *spawn)
{
    for (size_t i = 0; i < spawn->app_count; i++) {
        strings_free(&spawn->apps[i].argv);
        strings_free(&spawn->apps[i].info);
    }
    free(spawn->apps);
    strings_free(&spawn->preput);
    *spawn = (struct pmi_spawn){0};
}
