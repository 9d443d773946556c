/* Direct modex: one rank's data, fetched from its node when a rank elsewhere asks for it. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/list.h"
#include "base/memory.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

#include <stdlib.h>

/* Another node's request, which libpmix holds until the rank has committed its data. */
struct modex_fetch {
    struct list_link others;
    struct proc proc;
    uint32_t from;
    uint32_t call;
    bool answered;
};

static struct list fetches;

static pmix_status_t on_modex(const pmix_proc_t *name, const pmix_info_t *info, size_t count,
                              pmix_modex_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("direct_modex", name);
    struct message request = {.type = MESSAGE_MODEX_REQUEST};
    /* Every job is registered here, so another node knows no more of a whole job than we do. */
    if (!host_proc_of(name, &request.proc) || request.proc.rank == RANK_ALL)
        return upcall_return(PMIX_ERR_NOT_FOUND);
    request.modex.to = job_table_node_of(&host.node->job_table, request.proc);
    request.modex.from = host.node->id;
    if (request.modex.to == request.modex.from)
        return upcall_return(PMIX_ERR_NOT_FOUND);
    struct pmix_call call = {.finish = calls_finish_modex,
                             .callback.modex = callback,
                             .data = data,
                             .refusal = PMIX_ERR_NOT_FOUND};
    request.modex.call = calls_begin(call, host_find_number(info, count, PMIX_TIMEOUT, 0));
    node_route_modex(host.node, host.children, &request);
    return PMIX_SUCCESS;
}

static void answer(struct modex_fetch *fetch, bool ok, struct bytes data)
{
    if (fetch->answered)
        return;
    fetch->answered = true;
    struct message reply = {.type = MESSAGE_MODEX_REPLY};
    reply.modex.to = fetch->from;
    reply.modex.call = fetch->call;
    reply.modex.ok = ok;
    reply.modex.data = data;
    node_route_modex(host.node, host.children, &reply);
}

static void on_fetched(pmix_status_t status, char *data, size_t size, void *arg)
{
    TAKE_LOOP_LOCK();
    struct modex_fetch *fetch = arg;
    answer(fetch, status == PMIX_SUCCESS, (struct bytes){data, status == PMIX_SUCCESS ? size : 0});
    list_remove(&fetches, &fetch->others);
    free(fetch);
}

/* A rank that has left may have committed long ago, and libpmix then answers at once. */
static void give_up_on_those_that_left(void *arg UNUSED)
{
    LIST_EACH (fetch, &fetches, struct modex_fetch, others) {
        if (job_table_find_left(&host.node->job_table, &fetch->proc))
            answer(fetch, false, bytes_of(""));
    }
}

void modex_note_exit(void)
{
    static const double time_to_answer = 2.0;
    static struct event *timer;
    if (!timer)
        timer = loop_timer(host.node->loop, give_up_on_those_that_left, NULL);
    if (fetches.first)
        loop_after(timer, time_to_answer);
}

void modex_deliver(const struct message *message)
{
    if (message->type == MESSAGE_MODEX_REPLY) {
        calls_answer(message->modex.call, message->modex.ok, message->modex.data);
        return;
    }
    struct modex_fetch *fetch = memory_zeroed(1, sizeof *fetch);
    fetch->proc = message->proc;
    fetch->from = message->modex.from;
    fetch->call = message->modex.call;
    list_prepend(&fetches, &fetch->others);
    if (job_table_find_left(&host.node->job_table, &fetch->proc))
        modex_note_exit();
    pmix_proc_t name = host_name_of(fetch->proc);
    pmix_status_t status = PMIx_server_dmodex_request(&name, on_fetched, fetch);
    if (status != PMIX_SUCCESS)
        on_fetched(status, NULL, 0, fetch);
}

void modex_fill(pmix_server_module_t *table)
{
    table->direct_modex = on_modex;
}
