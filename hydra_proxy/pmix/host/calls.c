#include "hydra_proxy/pmix/host/host.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/table.h"
#include "control/trace.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

#include <stdlib.h>

struct pending_upcall {
    struct list_link next;
    struct pmix_call call;
    struct upcall upcall;
    uint32_t number;
    struct event *timeout;
    pmix_status_t status;
    struct buffer value;
};

static struct table pending_calls;
static uint32_t last_number;
static struct list answered;

static struct upcall current;

void upcall_begin(const char *name, const pmix_proc_t *about)
{
    static uint32_t count;
    if (!trace_wants(TRACE_PMIX))
        return;
    current = (struct upcall){.name = name, .number = ++count};
    if (!about || !host_proc_of(about, &current.proc))
        current.proc.rank = RANK_ALL;
    trace(TRACE_PMIX, &current.proc, "upcall %u %s", current.number, name);
}

pmix_status_t upcall_answer(pmix_status_t status)
{
    pmix_status_t shown = status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status;
    if (trace_wants(TRACE_PMIX))
        trace(TRACE_PMIX, &current.proc, "answer %u %s: %s", current.number, current.name,
              PMIx_Error_string(shown));
    return status;
}

pmix_status_t upcall_return(pmix_status_t status)
{
    return status == PMIX_SUCCESS ? status : upcall_answer(status);
}

static struct pending_upcall *take(uint32_t number)
{
    struct pending_upcall *pending = table_remove(&pending_calls, KEY_OF(number));
    loop_forget(&pending->timeout);
    return pending;
}

void calls_cancel(uint32_t number)
{
    free(take(number));
}

void calls_run_finishers(void *arg UNUSED)
{
    while (answered.first) {
        struct pending_upcall *pending = LIST_ITEM(answered.first, struct pending_upcall, next);
        list_remove(&answered, answered.first);
        current = pending->upcall;
        pending->call.finish(&pending->call, pending->status, buffer_bytes(&pending->value));
        buffer_free(&pending->value);
        free(pending);
    }
}

static void calls_end(uint32_t number, pmix_status_t status, struct bytes value)
{
    static struct event *soon;
    if (!soon)
        soon = loop_timer(host.node->loop, calls_run_finishers, NULL);
    struct pending_upcall *pending = take(number);
    pending->status = status;
    buffer_append(&pending->value, value);
    list_append(&answered, &pending->next);
    loop_soon(soon);
}

static void on_timeout(void *arg)
{
    const struct pending_upcall *pending = arg;
    calls_end(pending->number, PMIX_ERR_TIMEOUT, bytes_of(""));
}

uint32_t calls_begin(struct pmix_call call, long timeout)
{
    struct pending_upcall *pending = memory_zeroed(1, sizeof *pending);
    *pending = (struct pending_upcall){
        .call = call, .upcall = current, .number = ++last_number | PMIX_HOST_CALL};
    if (timeout > 0) {
        pending->timeout = loop_timer(host.node->loop, on_timeout, pending);
        loop_after(pending->timeout, (double)timeout);
    }
    table_put(&pending_calls, KEY_OF(pending->number), pending);
    return pending->number;
}

void calls_finish_soon(struct pmix_call call, pmix_status_t status)
{
    calls_end(calls_begin(call, 0), status, bytes_of(""));
}

void calls_answer(uint32_t number, bool ok, struct bytes value)
{
    const struct pending_upcall *pending = table_get(&pending_calls, KEY_OF(number));
    if (pending)
        calls_end(number, ok ? PMIX_SUCCESS : pending->call.refusal, value);
}

void calls_fail(uint32_t number, pmix_status_t status)
{
    if (table_get(&pending_calls, KEY_OF(number)))
        calls_end(number, status, bytes_of(""));
}

bool calls_pending(void)
{
    return pending_calls.count > 0;
}

void calls_finish_op(const struct pmix_call *call, pmix_status_t status, struct bytes value UNUSED)
{
    upcall_answer(status);
    LEND_LOOP_LOCK();
    call->callback.op(status, call->data);
}

void calls_finish_modex(const struct pmix_call *call, pmix_status_t status, struct bytes value)
{
    struct buffer copy = {0};
    buffer_append(&copy, value);
    upcall_answer(status);
    LEND_LOOP_LOCK();
    call->callback.modex(status, copy.data, copy.len, call->data, free, copy.data);
}

static void release_results(void *results)
{
    infos_free(results);
    free(results);
}

void calls_finish_info(const struct pmix_call *call, pmix_status_t status,
                       struct bytes value UNUSED)
{
    struct infos *results = memory_zeroed(1, sizeof *results);
    *results = call->results;
    upcall_answer(status);
    LEND_LOOP_LOCK();
    call->callback.info(status, results->items, results->count, call->data, release_results,
                        results);
}
