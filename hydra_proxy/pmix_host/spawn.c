/* PMIx_Spawn, as a request to mpiexec. */
#include "hydra_proxy/pmix_host/host.h"

#include "base/text.h"
#include "hydra_proxy/pmix_host/turn.h"

#include <stdlib.h>

static const char *const directives[] = {
    PMIX_HOST, PMIX_ADD_HOST,  PMIX_HOSTFILE,  PMIX_ADD_HOSTFILE,
    PMIX_WDIR, PMIX_PSET_NAME, PMIX_SET_ENVAR, NULL,
};

static void copy_text(char **slot, const pmix_info_t *info, size_t count, const char *key)
{
    const char *text = host_find_text(info, count, key);
    if (text && *text)
        text_replace(slot, text);
}

static void apply(struct app *app, const pmix_info_t *info, size_t count)
{
    copy_text(&app->hosts, info, count, PMIX_ADD_HOST);
    copy_text(&app->hosts, info, count, PMIX_HOST);
    copy_text(&app->host_file, info, count, PMIX_ADD_HOSTFILE);
    copy_text(&app->host_file, info, count, PMIX_HOSTFILE);
    copy_text(&app->wdir, info, count, PMIX_WDIR);
    for (size_t i = 0; i < count; i++) {
        const pmix_value_t *value = &info[i].value;
        const char *pset = host_find_text(&info[i], 1, PMIX_PSET_NAME);
        if (pset)
            strings_add(&app->psets, pset);
        if (text_equal(info[i].key, PMIX_SET_ENVAR) && value->type == PMIX_ENVAR)
            strings_adopt(&app->env,
                          text_format("%s=%s", value->data.envar.envar, value->data.envar.value));
    }
}

static pmix_status_t add_app(struct job_spec *spec, const pmix_app_t *from,
                             const pmix_info_t *job_info, size_t job_count)
{
    if (host_lacks_required(from->info, from->ninfo, directives))
        return PMIX_ERR_NOT_SUPPORTED;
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
    apply(app, job_info, job_count);
    apply(app, from->info, from->ninfo);
    return PMIX_SUCCESS;
}

/* mpiexec answers with the PMI name of the job, which has reached us by then. */
static void finish_spawn(const struct call *call, pmix_status_t status, struct bytes job_name)
{
    const struct roster *roster = &host.node->roster;
    pmix_proc_t name = {0};
    for (uint32_t job = roster->count; job-- > 0 && !name.nspace[0];) {
        if (bytes_equal(job_name, bytes_of(roster_job(roster, job)->name)))
            name = host_name_of((struct proc){job, 0});
    }
    LEND_TURN();
    call->callback.spawn(status, name.nspace, call->data);
}

static pmix_status_t on_spawn(const pmix_proc_t *name, const pmix_info_t *info, size_t count,
                              const pmix_app_t *apps, size_t app_count,
                              pmix_spawn_cbfunc_t callback, void *data)
{
    TAKE_TURN();
    struct proc parent;
    if (!host_proc_of(name, &parent) || app_count == 0)
        return PMIX_ERR_BAD_PARAM;
    if (host_lacks_required(info, count, directives))
        return PMIX_ERR_NOT_SUPPORTED;
    struct job_spec *spec = job_spec_create();
    pmix_status_t status = PMIX_SUCCESS;
    for (size_t i = 0; i < app_count && status == PMIX_SUCCESS; i++)
        status = add_app(spec, &apps[i], info, count);
    if (status == PMIX_SUCCESS) {
        struct call call = {.finish = finish_spawn,
                            .callback.spawn = callback,
                            .data = data,
                            .refusal = PMIX_ERR_JOB_FAILED_TO_MAP};
        node_ask_to_spawn(host.node, parent, calls_begin(call, 0), spec);
    }
    job_spec_destroy(spec);
    return status;
}

void spawn_fill(pmix_server_module_t *table)
{
    table->spawn = on_spawn;
}
