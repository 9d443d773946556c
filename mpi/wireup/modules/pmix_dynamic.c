#include "mpi/wireup/modules/pmix_dynamic.h"

#include "base/memory.h"
#include "base/strings.h"
#include "base/text.h"
#include "pmi_wire/extensions.h"
#include "pmi_wire/spawn_keys.h"

#include <pmix.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int client_check(pmix_status_t status, const char *call, struct error *err)
{
    if (status == PMIX_SUCCESS)
        return 0;
    return error_set(err, "%s failed: %s", call, PMIx_Error_string(status));
}

static bool server_is_ours(void)
{
    const char *namespace = getenv("PMIX_NAMESPACE");
    return namespace && text_after(namespace, OWN_NAMESPACE_PREFIX);
}

struct directives {
    pmix_info_t *items;
    size_t count;
};

static void add_directive(struct directives *list, const char *key, const char *text)
{
    list->items = memory_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count] = (pmix_info_t){0};
    PMIx_Info_load(&list->items[list->count++], key, text, PMIX_STRING);
}

/* Our own mpiexec takes every key under its MPI name. For others, it must have an attribute. */
static int check_keys(const struct spawn *spawn, struct error *err)
{
    for (int i = 0; i < spawn->command_count && !server_is_ours(); i++) {
        const struct strings *info = &spawn->commands[i].info;
        for (size_t k = 0; k < info->count; k += 2) {
            const struct spawn_key *key = spawn_key_named(info->items[k]);
            bool needs_none = key->use == SPAWN_KEY_VARIABLE || key->use == SPAWN_KEY_MEMORY_KINDS;
            if (key->use == SPAWN_KEY_REFUSED || (!*key->attribute && !needs_none))
                return error_set(err, "this launcher has nothing for the info key %s",
                                 info->items[k]);
        }
    }
    return 0;
}

static pmix_app_t app_of(const struct spawn_command *command, const char *port,
                         struct directives *of_job)
{
    struct strings words = {0};
    strings_add(&words, command->program);
    for (size_t i = 0; command->arguments && command->arguments[i]; i++)
        strings_add(&words, command->arguments[i]);
    struct strings env = {0};
    strings_adopt(&env, text_format(PARENT_PORT_VARIABLE "=%s", port));
    struct directives of_app = {0};
    char *wdir = getcwd(NULL, 0);
    for (size_t i = 0; i < command->info.count; i += 2) {
        const struct spawn_key *key = spawn_key_named(command->info.items[i]);
        const char *name = server_is_ours() ? command->info.items[i] : key->attribute;
        const char *value = command->info.items[i + 1];
        if (key->use == SPAWN_KEY_VARIABLE)
            strings_add(&env, value);
        else if (key->use == SPAWN_KEY_WDIR)
            text_replace(&wdir, value);
        else if (*name)
            add_directive(spawn_key_is_for_job(key) ? of_job : &of_app, name, value);
    }
    return (pmix_app_t){
        .cmd = text_copy(command->program),
        .argv = words.items,
        .env = env.items,
        .cwd = wdir,
        .maxprocs = command->size,
        .info = of_app.items,
        .ninfo = of_app.count,
    };
}

static void free_words(char **words)
{
    for (size_t i = 0; words[i]; i++)
        free(words[i]);
    free(words);
}

static void free_infos(pmix_info_t *infos, size_t count)
{
    for (size_t i = 0; i < count; i++)
        PMIx_Value_destruct(&infos[i].value);
    free(infos);
}

int client_spawn(const struct spawn *spawn, struct error *err)
{
    if (check_keys(spawn, err) < 0)
        return -1;
    struct directives of_job = {0};
    pmix_app_t *apps = memory_zeroed(spawn->command_count, sizeof *apps);
    for (int i = 0; i < spawn->command_count; i++)
        apps[i] = app_of(&spawn->commands[i], spawn->port, &of_job);
    pmix_nspace_t children;
    pmix_status_t status =
        PMIx_Spawn(of_job.items, of_job.count, apps, spawn->command_count, children);
    for (int i = 0; i < spawn->command_count; i++) {
        free(apps[i].cmd);
        free(apps[i].cwd);
        free_words(apps[i].argv);
        free_words(apps[i].env);
        free_infos(apps[i].info, apps[i].ninfo);
    }
    free(apps);
    free_infos(of_job.items, of_job.count);
    return client_check(status, "PMIx_Spawn", err);
}

static int check_service(const char *service, struct error *err)
{
    return strlen(service) > PMIX_MAX_KEYLEN ? error_set(err, "the name is too long for PMIx") : 0;
}

int client_publish(const char *service, const char *port, struct error *err)
{
    if (check_service(service, err) < 0)
        return -1;
    /* Open MPI's launchers would keep both. */
    char *earlier = client_lookup(service, err);
    bool is_taken = earlier != NULL;
    free(earlier);
    if (is_taken)
        return error_set(err, "PMIx_Lookup finds it");
    pmix_info_t pair = {0};
    PMIx_Info_load(&pair, service, port, PMIX_STRING);
    pmix_status_t status = PMIx_Publish(&pair, 1);
    PMIx_Value_destruct(&pair.value);
    return client_check(status, "PMIx_Publish", err);
}

int client_unpublish(const char *service, struct error *err)
{
    char *keys[] = {(char *)service, NULL};
    return client_check(PMIx_Unpublish(keys, NULL, 0), "PMIx_Unpublish", err);
}

char *client_lookup(const char *service, struct error *err)
{
    if (check_service(service, err) < 0)
        return NULL;
    pmix_pdata_t found = {0};
    memcpy(found.key, service, strlen(service) + 1);
    char *port = NULL;
    if (client_check(PMIx_Lookup(&found, 1, NULL, 0), "PMIx_Lookup", err) < 0)
        return NULL;
    if (found.value.type == PMIX_STRING && found.value.data.string)
        port = text_copy(found.value.data.string);
    else
        error_set(err, "PMIx_Lookup found no text");
    PMIx_Value_destruct(&found.value);
    return port;
}

/* The answer to a query. */
struct answer {
    pmix_info_t *infos;
    size_t count;
    const pmix_value_t *value; /* NULL if there is none of the type that was wanted */
};

static struct answer ask(const char *key, const char *set, pmix_data_type_t type)
{
    char *keys[] = {(char *)key, NULL};
    pmix_info_t qualifier = {0};
    if (set)
        PMIx_Info_load(&qualifier, PMIX_PSET_NAME, set, PMIX_STRING);
    pmix_query_t query = {
        .keys = keys, .qualifiers = set ? &qualifier : NULL, .nqual = set ? 1 : 0};
    struct answer answer = {0};
    PMIx_Query_info(&query, 1, &answer.infos, &answer.count);
    PMIx_Value_destruct(&qualifier.value);
    for (size_t i = 0; i < answer.count; i++)
        if (text_equal(answer.infos[i].key, key) && answer.infos[i].value.type == type)
            answer.value = &answer.infos[i].value;
    return answer;
}

static int compare_ranks(const void *a, const void *b)
{
    pmix_rank_t left = ((const pmix_proc_t *)a)->rank;
    pmix_rank_t right = ((const pmix_proc_t *)b)->rank;
    return (left > right) - (left < right);
}

static void describe_set(const char *name, const char *namespace, struct buffer *out)
{
    struct answer answer = ask(PMIX_QUERY_PSET_MEMBERSHIP, name, PMIX_DATA_ARRAY);
    const pmix_data_array_t *array = answer.value ? answer.value->data.darray : NULL;
    if (array && array->type == PMIX_PROC && array->size > 0) {
        pmix_proc_t *members = array->array;
        qsort(members, array->size, sizeof *members, compare_ranks);
        char *word = pmi_escape(name);
        for (size_t i = 0; i < array->size; i++)
            if (text_equal(members[i].nspace, namespace))
                buffer_printf(out, "%s%s:%u", out->len ? "," : "", word, members[i].rank);
        free(word);
    }
    free_infos(answer.infos, answer.count);
}

char *client_process_sets(const char *namespace)
{
    struct buffer sets = {0};
    struct answer answer = ask(PMIX_QUERY_PSET_NAMES, NULL, PMIX_STRING);
    const char *names = answer.value ? answer.value->data.string : NULL;
    for (struct bytes rest = bytes_of(names ? names : ""); rest.len > 0;) {
        char *name = text_from_bytes(bytes_split(&rest, ','));
        if (!text_after(name, "mpi://"))
            describe_set(name, namespace, &sets);
        free(name);
    }
    free_infos(answer.infos, answer.count);
    return buffer_take(&sets);
}
