/* Upcalls about one client: it connects, finalises, aborts, or has something to say. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/table.h"
#include "base/text.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

static struct table uses; /* of each rank that has connected; values point to the next two */
static enum rank_use is_open = USE_OPEN;
static enum rank_use is_finalized = USE_FINALIZED;

enum rank_use clients_use(struct proc proc)
{
    const enum rank_use *use = table_get(&uses, KEY_OF(proc));
    return use ? *use : USE_NONE;
}

void clients_forget(struct proc proc)
{
    table_remove(&uses, KEY_OF(proc));
}

static pmix_status_t note_use(const char *upcall, const pmix_proc_t *name, enum rank_use *use)
{
    TAKE_LOOP_LOCK();
    upcall_begin(upcall, name);
    struct proc proc;
    if (!host_proc_of(name, &proc))
        return upcall_return(PMIX_ERR_NOT_FOUND);
    table_put(&uses, KEY_OF(proc), use);
    return upcall_return(PMIX_OPERATION_SUCCEEDED);
}

static pmix_status_t on_connected(const pmix_proc_t *name, void *object UNUSED,
                                  pmix_op_cbfunc_t callback UNUSED, void *data UNUSED)
{
    return note_use("client_connected", name, &is_open);
}

static pmix_status_t on_finalized(const pmix_proc_t *name, void *object UNUSED,
                                  pmix_op_cbfunc_t callback UNUSED, void *data UNUSED)
{
    return note_use("client_finalized", name, &is_finalized);
}

/* Whichever processes are named, we can only end them all. */
static pmix_status_t on_abort(const pmix_proc_t *name, void *object UNUSED, int code,
                              const char *text, pmix_proc_t *targets UNUSED, size_t count UNUSED,
                              pmix_op_cbfunc_t callback UNUSED, void *data UNUSED)
{
    TAKE_LOOP_LOCK();
    upcall_begin("abort", name);
    struct excerpt said = text_excerpt(bytes_of(text ? text : ""));
    struct message message = {
        .type = MESSAGE_ABORT,
        .failure = {.code = (uint32_t)code, .text = said.text, .by_pmix = true}};
    if (!host_proc_of(name, &message.proc))
        return upcall_return(PMIX_ERR_NOT_FOUND);
    channel_send(&host.node->parent, &message);
    /* No answer: the client waits to be killed, so its peers see nothing break first. */
    return PMIX_SUCCESS;
}

static bool log_to(struct proc proc, enum stdio_stream stream, const char *text)
{
    if (!text)
        return false;
    struct buffer line = {0};
    buffer_append(&line, bytes_of(text));
    if (line.len == 0 || line.data[line.len - 1] != '\n')
        buffer_append_char(&line, '\n');
    struct message message = {.type = MESSAGE_OUTPUT, .proc = proc};
    message.output.stream = stream;
    message.output.data = buffer_bytes(&line);
    output_pass_on(host.output, &message);
    buffer_free(&line);
    return true;
}

/* Open MPI 5 sends its error texts this way. */
static void on_log(const pmix_proc_t *name, const pmix_info_t *entries, size_t count,
                   const pmix_info_t *directives UNUSED, size_t directive_count UNUSED,
                   pmix_op_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("log", name);
    struct proc proc;
    pmix_status_t status = PMIX_ERR_NOT_SUPPORTED;
    if (!host_proc_of(name, &proc) || proc.rank == RANK_ALL)
        proc = (struct proc){0, 0}; /* libpmix itself */
    for (size_t i = 0; i < count; i++) {
        if (log_to(proc, STREAM_STDERR, host_find_text(&entries[i], 1, PMIX_LOG_STDERR)) ||
            log_to(proc, STREAM_STDOUT, host_find_text(&entries[i], 1, PMIX_LOG_STDOUT)))
            status = PMIX_SUCCESS;
    }
    if (callback)
        calls_finish_soon(
            (struct pmix_call){.finish = calls_finish_op, .callback.op = callback, .data = data},
            status);
}

/* libpmix itself removes the files that clients register, but only if this upcall exists. */
static pmix_status_t on_job_control(const pmix_proc_t *name, const pmix_proc_t *targets UNUSED,
                                    size_t count UNUSED, const pmix_info_t *directives UNUSED,
                                    size_t directive_count UNUSED,
                                    pmix_info_cbfunc_t callback UNUSED, void *data UNUSED)
{
    TAKE_LOOP_LOCK();
    upcall_begin("job_control", name);
    return upcall_return(PMIX_ERR_NOT_SUPPORTED);
}

void clients_fill(pmix_server_module_t *table)
{
    table->client_connected = on_connected;
    table->client_finalized = on_finalized;
    table->abort = on_abort;
    table->log = on_log;
    table->job_control = on_job_control;
}
