/* Publish, lookup and unpublish. mpiexec keeps the names; each key is a request of its own. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

#include <stdlib.h>

/* One upcall, which is answered when all of its keys have been. */
struct name_batch {
    struct proc proc;
    size_t pending;
    pmix_status_t status;
    pmix_op_cbfunc_t done;
    pmix_lookup_cbfunc_t found;
    void *data;
    pmix_pdata_t *values;
    size_t value_count;
};

static const char *const directives[] = {
    PMIX_USERID, PMIX_GRPID, PMIX_RANGE, PMIX_PERSISTENCE, PMIX_TIMEOUT, PMIX_WAIT, NULL,
};

static void end_one(struct name_batch *batch)
{
    if (--batch->pending > 0)
        return;
    if (batch->found && batch->value_count > 0 && batch->status != PMIX_SUCCESS)
        batch->status = PMIX_ERR_PARTIAL_SUCCESS;
    upcall_answer(batch->status);
    LEND_LOOP_LOCK();
    if (batch->found)
        batch->found(batch->status, batch->values, batch->value_count, batch->data);
    else
        batch->done(batch->status, batch->data);
    for (size_t i = 0; i < batch->value_count; i++)
        PMIx_Value_destruct(&batch->values[i].value);
    free(batch->values);
    free(batch);
}

static void finish_key(const struct pmix_call *call, pmix_status_t status, struct bytes value)
{
    struct name_batch *batch = call->data;
    if (status == PMIX_SUCCESS && batch->found) {
        batch->values = memory_grow(batch->values, batch->value_count, sizeof *batch->values);
        pmix_pdata_t *next = memset(&batch->values[batch->value_count], 0, sizeof *next);
        status = host_unpack(value, next, 1, PMIX_PDATA);
        batch->value_count += status == PMIX_SUCCESS;
    }
    if (status != PMIX_SUCCESS)
        batch->status = status;
    end_one(batch);
}

static void finish_asking(const struct pmix_call *call, pmix_status_t status UNUSED,
                          struct bytes value UNUSED)
{
    end_one(call->data);
}

/* The batch counts as pending itself, so that it also ends if there is no key to ask about. */
static struct name_batch *begin(const pmix_proc_t *name, struct name_batch initial)
{
    if (!host_proc_of(name, &initial.proc))
        return NULL;
    struct name_batch *batch = memory_zeroed(1, sizeof *batch);
    *batch = initial;
    batch->pending = 1;
    calls_finish_soon((struct pmix_call){.finish = finish_asking, .data = batch}, PMIX_SUCCESS);
    return batch;
}

/* A prefix keeps these apart from the plain text that PMI publishes. */
static void ask(struct name_batch *batch, const char *key, struct name_request request)
{
    pmix_status_t refusal =
        request.operation == NAME_PUBLISH ? PMIX_ERR_DUPLICATE_KEY : PMIX_ERR_NOT_FOUND;
    char *service = text_format("pmix\n%s", key);
    batch->pending++;
    request.service = service;
    request.call =
        calls_begin((struct pmix_call){.finish = finish_key, .data = batch, .refusal = refusal},
                    request.timeout);
    channel_send(&host.node->parent,
                 &(struct message){.type = MESSAGE_NAME, .proc = batch->proc, .name = request});
    free(service);
}

static pmix_status_t on_publish(const pmix_proc_t *name, const pmix_info_t *info, size_t count,
                                pmix_op_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("publish", name);
    struct name_batch *batch = begin(name, (struct name_batch){.done = callback, .data = data});
    if (!batch)
        return upcall_return(PMIX_ERR_BAD_PARAM);
    bool once = host_find_number(info, count, PMIX_PERSISTENCE, -1) == PMIX_PERSIST_FIRST_READ;
    for (size_t i = 0; i < count; i++) {
        if (text_is_among(info[i].key, directives))
            continue;
        pmix_pdata_t entry = {.proc = *name, .value = info[i].value};
        memcpy(entry.key, info[i].key, sizeof entry.key);
        struct buffer packed = {0};
        pmix_status_t status = host_pack(&packed, &entry, 1, PMIX_PDATA);
        if (status == PMIX_SUCCESS)
            ask(batch, entry.key,
                (struct name_request){
                    .operation = NAME_PUBLISH, .once = once, .value = buffer_bytes(&packed)});
        else
            batch->status = status;
        buffer_free(&packed);
    }
    return PMIX_SUCCESS;
}

static pmix_status_t on_lookup(const pmix_proc_t *name, char **keys, const pmix_info_t *info,
                               size_t count, pmix_lookup_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("lookup", name);
    struct name_batch *batch =
        keys ? begin(name, (struct name_batch){.found = callback, .data = data}) : NULL;
    if (!batch)
        return upcall_return(PMIX_ERR_BAD_PARAM);
    long timeout = host_find_number(info, count, PMIX_TIMEOUT, 0);
    struct name_request request = {
        .operation = NAME_LOOKUP,
        .wait = host_find_flag(info, count, PMIX_WAIT),
        .timeout = timeout > 0 ? (uint32_t)timeout : 0,
    };
    for (; *keys; keys++)
        ask(batch, *keys, request);
    return PMIX_SUCCESS;
}

static pmix_status_t on_unpublish(const pmix_proc_t *name, char **keys,
                                  const pmix_info_t *info UNUSED, size_t count UNUSED,
                                  pmix_op_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("unpublish", name);
    struct name_batch *batch = begin(name, (struct name_batch){.done = callback, .data = data});
    if (!batch)
        return upcall_return(PMIX_ERR_BAD_PARAM);
    if (!keys)
        ask(batch, "", (struct name_request){.operation = NAME_UNPUBLISH_ALL});
    for (; keys && *keys; keys++)
        ask(batch, *keys, (struct name_request){.operation = NAME_UNPUBLISH});
    return PMIX_SUCCESS;
}

void names_fill(pmix_server_module_t *table)
{
    table->publish = on_publish;
    table->lookup = on_lookup;
    table->unpublish = on_unpublish;
}
