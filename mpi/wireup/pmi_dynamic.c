#include "mpi/wireup/pmi_dynamic.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/wireup/pmi.h"
#include "pmi_wire/codec.h"
#include "pmi_wire/extensions.h"
#include "pmi_wire/spawn_keys.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PARENT_PORT_KEY "volley-parent"
#define PENDING_SPAWN_FORMAT PENDING_SPAWN_PREFIX "%" PRIx64

enum {
    /* What other servers take in one value, and in one command of a spawn. */
    OTHER_SERVER_VALUE_MAX = 1000,
    OTHER_SERVER_ARGUMENTS_MAX = 990,
};

/* A request that is being written. After a failure, later steps may still run. */
struct spawn_request {
    struct buffer lines;
    struct error *err;
    bool failed;
};

/* PMI-1 has no escapes, but Hydra acts as if it had, and cuts what is long. */
static const char *why_unsendable(const char *value)
{
    if (strchr(value, '\n'))
        return "a newline";
    if (pmi_server_is_ours())
        return NULL;
    if (strchr(value, '\\'))
        return "a backslash";
    if (!*value)
        return "no characters";
    return strlen(value) > OTHER_SERVER_VALUE_MAX ? "so many characters" : NULL;
}

/* Ends the line that has been begun. */
static void add_value(struct spawn_request *request, const char *value)
{
    const char *problem = why_unsendable(value);
    if (problem && !request->failed)
        error_set(request->err, "the launcher's protocol cannot carry a text with %s: \"%s\"",
                  problem, text_excerpt(bytes_of(value)).text);
    request->failed |= problem != NULL;
    buffer_printf(&request->lines, "=%s\n", value);
}

static void add_arguments(struct spawn_request *request, char *const *arguments)
{
    int count = 0;
    while (arguments && arguments[count])
        count++;
    if (count > OTHER_SERVER_ARGUMENTS_MAX && !pmi_server_is_ours()) {
        error_set(request->err, "the launcher takes at most %d arguments",
                  OTHER_SERVER_ARGUMENTS_MAX);
        request->failed = true;
    }
    buffer_printf(&request->lines, "argcnt=%d\n", count);
    for (int i = 0; i < count; i++) {
        buffer_printf(&request->lines, "arg%d", i + 1);
        add_value(request, arguments[i]);
    }
}

static void add_preput(struct spawn_request *request, const struct spawn *spawn)
{
    buffer_printf(&request->lines, "preput_num=2\n");
    buffer_printf(&request->lines, "preput_key_0=" PARENT_PORT_KEY "\npreput_val_0=%s\n",
                  spawn->port);
    buffer_printf(&request->lines,
                  "preput_key_1=" PENDING_SPAWN_KEY "\npreput_val_1=" PENDING_SPAWN_FORMAT "\n",
                  spawn->id);
}

/* NULL if Hydra has no such key. */
static const char *hydras_name_for(const struct spawn_key *key)
{
    switch (key->use) {
    case SPAWN_KEY_HOSTS:
    case SPAWN_KEY_ADDED_HOSTS:
        return "hosts";
    case SPAWN_KEY_HOST_FILE:
    case SPAWN_KEY_ADDED_HOST_FILE:
        return "hostfile";
    case SPAWN_KEY_WDIR:
    case SPAWN_KEY_PATH:
    case SPAWN_KEY_MEMORY_KINDS:
        return key->name;
    default:
        return NULL;
    }
}

static void translate_for_hydra(struct spawn_request *request, const struct strings *info,
                                struct strings *out)
{
    for (size_t i = 0; i < info->count; i += 2) {
        const char *name = hydras_name_for(spawn_key_named(info->items[i]));
        if (!name) {
            error_set(request->err, "this launcher has nothing for the info key %s",
                      info->items[i]);
            request->failed = true;
        } else if (!strings_pair_value(out, name)) {
            strings_add(out, name);
            strings_add(out, info->items[i + 1]);
        }
    }
    /* Hydra would start the children in its own directory, and not in their parent's. */
    char *here = strings_pair_value(out, "wdir") ? NULL : getcwd(NULL, 0);
    if (here) {
        strings_add(out, "wdir");
        strings_adopt(out, here);
    }
}

static void add_info(struct spawn_request *request, const struct spawn_command *command)
{
    struct strings pairs = {0};
    if (pmi_server_is_ours())
        strings_add_all(&pairs, &command->info);
    else
        translate_for_hydra(request, &command->info, &pairs);
    buffer_printf(&request->lines, "info_num=%zu\n", pairs.count / 2);
    for (size_t i = 0; i < pairs.count / 2; i++) {
        buffer_printf(&request->lines, "info_key_%zu=%s\ninfo_val_%zu", i, pairs.items[2 * i], i);
        add_value(request, pairs.items[2 * i + 1]);
    }
    strings_free(&pairs);
}

static void add_command(struct spawn_request *request, const struct spawn *spawn, int index)
{
    const struct spawn_command *command = &spawn->commands[index];
    buffer_printf(&request->lines, "%smcmd=spawn\nnprocs=%d\nexecname", index ? "\n" : "",
                  command->size);
    add_value(request, command->program);
    buffer_printf(&request->lines, "totspawns=%d\nspawnssofar=%d\n", spawn->command_count,
                  index + 1);
    add_arguments(request, command->arguments);
    if (index == 0)
        add_preput(request, spawn);
    else
        buffer_printf(&request->lines, "preput_num=0\n");
    add_info(request, command);
    buffer_printf(&request->lines, "endcmd");
}

int pmi_spawn(const struct spawn *spawn, struct error *err)
{
    struct spawn_request request = {.err = err};
    for (int i = 0; i < spawn->command_count; i++)
        add_command(&request, spawn, i);
    int result = request.failed ? -1 : 0;
    if (request.lines.len >= PMI_REQUEST_MAX)
        result = error_set(err, "the commands take more than %d MiB", PMI_REQUEST_MAX >> 20);
    struct error reason;
    if (result == 0 && (result = pmi_ask("spawn_result", err, "%s", request.lines.data)) < 0 &&
        pmi_follow_spawn(spawn, SPAWN_CHECK, &reason) < 0)
        *err = reason;
    buffer_free(&request.lines);
    return result;
}

static int check_pending_spawn(const char *service, struct error *err)
{
    char *word = pmi_lookup(service, err);
    if (!word)
        return 0;
    char *why = pmi_unescape(bytes_of(word));
    error_set(err, "%s", why);
    free(why);
    free(word);
    return -1;
}

int pmi_follow_spawn(const struct spawn *spawn, enum spawn_step step, struct error *err)
{
    if (!pmi_server_is_ours())
        return 0;
    char *service = text_format(PENDING_SPAWN_FORMAT, spawn->id);
    int result = 0;
    if (step == SPAWN_ABANDON)
        result = pmi_unpublish(service, err);
    else if (step == SPAWN_CHECK || pmi_publish(service, "over", err) < 0)
        result = check_pending_spawn(service, err);
    free(service);
    return result;
}

char *pmi_parent_port(void)
{
    const char *spawned = getenv("PMI_SPAWNED");
    struct error ignored;
    return spawned && text_is_true(spawned) ? pmi_get_key(PARENT_PORT_KEY, &ignored) : NULL;
}

static int check_length(const char *service, const char *port, struct error *err)
{
    if (strlen(service) + strlen(port) > OTHER_SERVER_VALUE_MAX && !pmi_server_is_ours())
        return error_set(err, "the names are too long for the launcher");
    return 0;
}

int pmi_publish(const char *service, const char *port, struct error *err)
{
    if (check_length(service, port, err) < 0)
        return -1;
    return pmi_ask("publish_result", err, "cmd=publish_name service=%s port=%s", service, port);
}

int pmi_unpublish(const char *service, struct error *err)
{
    if (check_length(service, "", err) < 0)
        return -1;
    return pmi_ask("unpublish_result", err, "cmd=unpublish_name service=%s", service);
}

char *pmi_lookup(const char *service, struct error *err)
{
    if (check_length(service, "", err) < 0 ||
        pmi_ask("lookup_result", err, "cmd=lookup_name service=%s", service) < 0)
        return NULL;
    const char *port = pmi_reply_field("port");
    if (!port)
        error_set(err, "the launcher's reply has no port");
    return port ? text_copy(port) : NULL;
}
