/* PMIx_Spawn, as a request to mpiexec. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/text.h"
#include "hydra_proxy/pmix/host/loop_lock.h"
#include "pmi_wire/spawn_keys.h"

/* Other types than these belong to directives that are refused, whatever their value. */
static char *text_of(const pmix_info_t *info)
{
    const pmix_value_t *value = &info->value;
    if (value->type == PMIX_STRING)
        return text_copy(value->data.string ? value->data.string : "");
    if (value->type == PMIX_ENVAR && value->data.envar.envar && value->data.envar.value)
        return text_format("%s=%s", value->data.envar.envar, value->data.envar.value);
    if (value->type == PMIX_BOOL)
        return text_copy(value->data.flag ? "true" : "false");
    if (value->type != PMIX_PROC_RANK && value->type != PMIX_UINT32)
        return text_copy("...");
    if (value->data.uint32 <= PMIX_RANK_VALID)
        return text_format("%u", value->data.uint32);
    return text_copy(value->data.rank == PMIX_RANK_WILDCARD ? "all" : "none");
}

/* mpiexec obeys or refuses the directives that it knows. False if another one is required. */
static bool add_info(struct app *app, const pmix_info_t *info, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!spawn_key_named(info[i].key) && info[i].flags & PMIX_INFO_REQD)
            return false;
        strings_add(&app->info, info[i].key);
        strings_adopt(&app->info, text_of(&info[i]));
    }
    return true;
}

static pmix_status_t add_app(struct job_spec *spec, const pmix_app_t *from,
                             const pmix_info_t *job_info, size_t job_count)
{
    bool has_argv = from->argv && from->argv[0];
    if ((!from->cmd && !has_argv) || from->maxprocs < 0)
        return PMIX_ERR_BAD_PARAM;
    struct app *app = job_spec_add_app(spec);
    app->size = (uint32_t)from->maxprocs;
    strings_add(&app->argv, from->cmd ? from->cmd : from->argv[0]);
    for (size_t i = 1; has_argv && from->argv[i]; i++)
        strings_add(&app->argv, from->argv[i]);
    for (size_t i = 0; from->env && from->env[i]; i++)
        strings_add(&app->env, from->env[i]);
    if (from->cwd && *from->cwd)
        app->wdir = text_copy(from->cwd);
    bool is_known = add_info(app, job_info, job_count) && add_info(app, from->info, from->ninfo);
    return is_known ? PMIX_SUCCESS : PMIX_ERR_NOT_SUPPORTED;
}

/* mpiexec answers with the PMI name of the job, which has reached us by then. */
static void finish_spawn(const struct pmix_call *call, pmix_status_t status, struct bytes job_name)
{
    const struct job_table *job_table = &host.node->job_table;
    pmix_proc_t name = {0};
    for (uint32_t job = job_table->count; job-- > 0 && !name.nspace[0];) {
        if (!job_table_is_retired(job_table, job) &&
            bytes_equal(job_name, bytes_of(job_table_job(job_table, job)->name)))
            name = host_name_of((struct proc){job, 0});
    }
    upcall_answer(status);
    LEND_LOOP_LOCK();
    call->callback.spawn(status, name.nspace, call->data);
}

static pmix_status_t on_spawn(const pmix_proc_t *name, const pmix_info_t *info, size_t count,
                              const pmix_app_t *apps, size_t app_count,
                              pmix_spawn_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("spawn", name);
    struct proc parent;
    if (!host_proc_of(name, &parent) || app_count == 0)
        return upcall_return(PMIX_ERR_BAD_PARAM);
    struct job_spec *spec = job_spec_create();
    pmix_status_t status = PMIX_SUCCESS;
    for (size_t i = 0; i < app_count && status == PMIX_SUCCESS; i++)
        status = add_app(spec, &apps[i], info, count);
    if (status == PMIX_SUCCESS) {
        struct pmix_call call = {.finish = finish_spawn,
                                 .callback.spawn = callback,
                                 .data = data,
                                 .refusal = PMIX_ERR_JOB_FAILED_TO_MAP};
        node_ask_to_spawn(host.node, parent, calls_begin(call, 0), spec);
    }
    job_spec_destroy(spec);
    return upcall_return(status);
}

void spawn_fill(pmix_server_module_t *table)
{
    table->spawn = on_spawn;
}
