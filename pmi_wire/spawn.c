#include "pmi_wire/spawn.h"

#include "base/memory.h"
#include "base/text.h"
#include "pmi_wire/codec.h"

#include <stdlib.h>

/* What each version calls the fields. */
struct vocabulary {
    const char *program, *size, *arg_count, *info_count;
    const char *arg, *info_key, *info_value, *preput_key, *preput_value; /* numbered */
};

static const struct vocabulary pmi1_words = {
    "execname",  "nprocs",    "argcnt",      "info_num",    "arg",
    "info_key_", "info_val_", "preput_key_", "preput_val_",
};

static const struct vocabulary pmi2_words = {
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

static int take_field(struct pmi_spawn *spawn, struct partial_spawn *draft,
                      const struct vocabulary *words, struct pmi_field field, struct error *err)
{
    struct bytes key = bytes_of(field.key);
    bool is_info_key = pmi_key_is_numbered(key, words->info_key);
    bool is_preput_key = pmi_key_is_numbered(key, words->preput_key);
    if (is_info_key || pmi_key_is_numbered(key, words->info_value))
        return add_half(&draft->info, is_info_key, field, err);
    if (is_preput_key || pmi_key_is_numbered(key, words->preput_value))
        return add_half(&spawn->preput, is_preput_key, field, err);

    if (pmi_key_is_numbered(key, words->arg))
        strings_add(&draft->args, field.value);
    else if (text_equal(field.key, words->program))
        draft->program = field.value;
    else if (text_equal(field.key, words->size))
        draft->size = field.value;
    else if (text_equal(field.key, words->arg_count))
        draft->arg_count = field.value;
    else if (text_equal(field.key, words->info_count))
        draft->info_count = field.value;
    return 0;
}

static bool count_is(const char *announced, size_t actual)
{
    uint32_t count = 0;
    return (!announced || text_to_number(announced, UINT32_MAX, &count)) && count == actual;
}

static void free_draft(struct partial_spawn *draft)
{
    strings_free(&draft->args);
    strings_free(&draft->info);
    *draft = (struct partial_spawn){0};
}

static int add_app(struct pmi_spawn *spawn, struct partial_spawn *draft, struct error *err)
{
    struct pmi_spawn_app app = {0};
    if (!draft->program || !*draft->program)
        return error_set(err, "spawn names no program");
    if (!text_to_number(draft->size, INT32_MAX, &app.size))
        return error_set(err, "spawn has no number of processes");
    if (!count_is(draft->arg_count, draft->args.count))
        return error_set(err, "spawn has a wrong number of arguments");
    if (draft->info.count % 2 || spawn->preput.count % 2 ||
        !count_is(draft->info_count, draft->info.count / 2))
        return error_set(err, "spawn has a wrong number of keys or values");

    strings_add(&app.argv, draft->program);
    strings_add_all(&app.argv, &draft->args);
    strings_add_all(&app.info, &draft->info);
    spawn->apps = memory_grow(spawn->apps, spawn->app_count, sizeof app);
    spawn->apps[spawn->app_count++] = app;
    free_draft(draft);
    return 0;
}

/* A second program begins the next app. */
static int add_apps(struct pmi_spawn *spawn, const struct pmi_command *command,
                    const struct vocabulary *words, struct error *err)
{
    struct partial_spawn draft = {0};
    int result = 0;
    for (struct pmi_field field = {0}; result == 0 && pmi_command_next(command, &field);) {
        if (draft.program && text_equal(field.key, words->program))
            result = add_app(spawn, &draft, err);
        if (result == 0)
            result = take_field(spawn, &draft, words, field, err);
    }
    if (result == 0)
        result = add_app(spawn, &draft, err);
    free_draft(&draft);
    return result;
}

int pmi_spawn_add_block(struct pmi_spawn *spawn, const struct pmi_command *block, struct error *err)
{
    spawn->request_size += block->fields.len;
    if (spawn->request_size > PMI_REQUEST_MAX)
        return error_set(err, "spawn is longer than %d MiB, which is the limit",
                         PMI_REQUEST_MAX >> 20);
    if (add_apps(spawn, block, &pmi1_words, err) < 0)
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
    if (add_apps(spawn, request, &pmi2_words, err) < 0)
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
