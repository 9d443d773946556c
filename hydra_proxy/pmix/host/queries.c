/* queries: what the job table can tell of jobs and process sets. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

#include <stdlib.h>

struct query_handler {
    const char *key;
    /* Adds nothing if there is no answer. */
    void (*answer)(const pmix_query_t *query, const char *key, struct infos *results);
};

/* Frees LIST. */
static void add_joined(struct infos *results, const char *key, struct strings *list)
{
    struct buffer text = {0};
    strings_join(list, ',', &text);
    infos_add(results, key, buffer_text(&text), PMIX_STRING);
    buffer_free(&text);
    strings_free(list);
}

static struct strings list_psets(void)
{
    struct strings names = {0};
    struct table seen = {0};
    for (uint32_t job = 0; job < host.node->job_table.count; job++) {
        const struct job_spec *spec = job_table_job(&host.node->job_table, job);
        for (const struct app *app = spec->apps; app < spec->apps + spec->app_count; app++) {
            for (size_t i = 0; i < app->psets.count; i++) {
                if (!table_put(&seen, bytes_of(app->psets.items[i]), &seen))
                    strings_add(&names, app->psets.items[i]);
            }
        }
    }
    table_free(&seen, NULL);
    return names;
}

static pmix_proc_t *find_members(const char *pset, size_t *count)
{
    pmix_proc_t *members = NULL;
    *count = 0;
    for (uint32_t job = 0; job < host.node->job_table.count; job++) {
        const struct job_spec *spec = job_table_job(&host.node->job_table, job);
        uint32_t first = 0;
        for (const struct app *app = spec->apps; app < spec->apps + spec->app_count; app++) {
            bool is_member = text_is_among(pset, (const char *const *)app->psets.items);
            for (uint32_t i = 0; is_member && i < app->size; i++) {
                members = memory_grow(members, *count, sizeof *members);
                members[(*count)++] = host_name_of((struct proc){job, first + i});
            }
            first += app->size;
        }
    }
    return members;
}

static void count_psets(const pmix_query_t *query UNUSED, const char *key, struct infos *results)
{
    struct strings names = list_psets();
    infos_add(results, key, &names.count, PMIX_SIZE);
    strings_free(&names);
}

static void name_psets(const pmix_query_t *query UNUSED, const char *key, struct infos *results)
{
    struct strings names = list_psets();
    add_joined(results, key, &names);
}

static void list_members(const pmix_query_t *query, const char *key, struct infos *results)
{
    const char *pset = host_find_text(query->qualifiers, query->nqual, PMIX_PSET_NAME);
    size_t count = 0;
    pmix_proc_t *members = pset ? find_members(pset, &count) : NULL;
    if (count > 0)
        infos_add_array(results, key, members, count, PMIX_PROC);
    free(members);
}

static void name_jobs(const pmix_query_t *query UNUSED, const char *key, struct infos *results)
{
    struct strings names = {0};
    for (uint32_t job = 0; job < host.node->job_table.count; job++) {
        if (!job_table_is_retired(&host.node->job_table, job))
            strings_add(&names, job_namespace(job_table_job(&host.node->job_table, job), job).text);
    }
    add_joined(results, key, &names);
}

static void name_keys(const pmix_query_t *query, const char *key, struct infos *results);

static const struct query_handler handlers[] = {
    {PMIX_QUERY_NUM_PSETS, count_psets},        {PMIX_QUERY_PSET_NAMES, name_psets},
    {PMIX_QUERY_PSET_MEMBERSHIP, list_members}, {PMIX_QUERY_NAMESPACES, name_jobs},
    {PMIX_QUERY_SUPPORTED_KEYS, name_keys},
};

static void name_keys(const pmix_query_t *query UNUSED, const char *key, struct infos *results)
{
    struct strings keys = {0};
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        strings_add(&keys, handlers[i].key);
    add_joined(results, key, &keys);
}

/* False if we do not know the key. */
static bool answer(const pmix_query_t *query, const char *key, struct infos *results)
{
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        if (text_equal(handlers[i].key, key)) {
            handlers[i].answer(query, key, results);
            return true;
        }
    }
    return false;
}

static pmix_status_t on_query(pmix_proc_t *name, pmix_query_t *queries, size_t count,
                              pmix_info_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("query", name);
    struct infos results = {0};
    size_t asked = 0;
    bool any_known = false;
    for (const pmix_query_t *query = queries; query < queries + count; query++) {
        for (char **key = query->keys; key && *key; key++, asked++)
            any_known |= answer(query, *key, &results);
    }
    pmix_status_t status = results.count == asked ? PMIX_SUCCESS : PMIX_ERR_PARTIAL_SUCCESS;
    if (results.count == 0)
        status = any_known ? PMIX_ERR_NOT_FOUND : PMIX_ERR_NOT_SUPPORTED;
    struct pmix_call call = {
        .finish = calls_finish_info, .callback.info = callback, .data = data, .results = results};
    calls_finish_soon(call, status);
    return PMIX_SUCCESS;
}

void queries_fill(pmix_server_module_t *table)
{
    table->query = on_query;
}
