/* events: that a rank has ended, and those that a client raises for other nodes. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/memory.h"
#include "hydra_proxy/pmix/host/loop_lock.h"

#include <stdlib.h>

/* libpmix may pass an event that we gave it back to us, and it must not go round again. */
#define FROM_HOST "volley.from-host"

static void on_notified(pmix_status_t status UNUSED, void *infos)
{
    infos_free(infos);
    free(infos);
}

/* Takes over INFOS. */
static void notify(pmix_status_t code, const pmix_proc_t *source, pmix_data_range_t range,
                   struct infos infos)
{
    struct infos *kept = memory_zeroed(1, sizeof *kept);
    *kept = infos;
    infos_add_flag(kept, FROM_HOST);
    pmix_status_t status =
        PMIx_Notify_event(code, source, range, kept->items, kept->count, on_notified, kept);
    if (status != PMIX_SUCCESS)
        on_notified(status, kept);
}

static void notify_of_end(pmix_status_t code, const struct message *left, bool is_error)
{
    pmix_proc_t ended = host_name_of(left->proc);
    pmix_proc_t server = host_name_of((struct proc){JOB_SERVERS, host.node->id});
    int exit_code = (int)left->ended.code + (left->ended.fate == RANK_KILLED ? 128 : 0);
    struct infos infos = {0};
    infos_add(&infos, PMIX_EVENT_AFFECTED_PROC, &ended, PMIX_PROC);
    infos_add(&infos, PMIX_EXIT_CODE, &exit_code, PMIX_INT);
    /* An MPI library's default handler takes any event for fatal. */
    if (!is_error)
        infos_add_flag(&infos, PMIX_EVENT_NON_DEFAULT);
    notify(code, &server, PMIX_RANGE_LOCAL, infos);
}

static void deliver_end(const struct message *left)
{
    notify_of_end(PMIX_EVENT_PROC_TERMINATED, left, false);
    if (left->ended.fate == RANK_KILLED)
        notify_of_end(PMIX_ERR_PROC_ABORTED_BY_SIG, left, true);
    else if (left->ended.in_mpi)
        notify_of_end(PMIX_ERR_PROC_TERM_WO_SYNC, left, true);
}

/* An event is its code, its range, and its count of infos, which are packed at the end. */
static pmix_status_t on_notify(pmix_status_t code, const pmix_proc_t *source,
                               pmix_data_range_t range, pmix_info_t *info, size_t count,
                               pmix_op_cbfunc_t callback UNUSED, void *data UNUSED)
{
    TAKE_LOOP_LOCK();
    upcall_begin("notify_event", source);
    struct message message = {.type = MESSAGE_EVENT_RAISED};
    bool leaves_node = range != PMIX_RANGE_LOCAL && range != PMIX_RANGE_PROC_LOCAL &&
                       range != PMIX_RANGE_RM && !host_find(info, count, FROM_HOST);
    if (!leaves_node || !host_proc_of(source, &message.proc) || message.proc.rank == RANK_ALL)
        return upcall_return(PMIX_OPERATION_SUCCEEDED);
    struct buffer packed = {0};
    pack_u32(&packed, (uint32_t)code);
    pack_u32(&packed, range);
    pack_u32(&packed, (uint32_t)count);
    pmix_status_t status = host_pack(&packed, info, count, PMIX_INFO);
    message.event.from = host.node->id;
    message.event.data = buffer_bytes(&packed);
    if (status == PMIX_SUCCESS)
        channel_send(&host.node->parent, &message);
    buffer_free(&packed);
    return upcall_return(status == PMIX_SUCCESS ? PMIX_OPERATION_SUCCEEDED : status);
}

static void deliver_raised(const struct message *message)
{
    struct unpack in = {.rest = message->event.data};
    pmix_status_t code = (pmix_status_t)unpack_u32(&in);
    pmix_data_range_t range = (pmix_data_range_t)unpack_at_most(&in, UINT8_MAX);
    uint32_t count = unpack_count(&in, 1);
    struct infos infos = {0};
    for (uint32_t i = 0; i < count; i++)
        infos_add_flag(&infos, "");
    if (in.failed || host_unpack(in.rest, infos.items, count, PMIX_INFO) != PMIX_SUCCESS) {
        infos_free(&infos);
        return;
    }
    pmix_proc_t source = host_name_of(message->proc);
    notify(code, &source, range, infos);
}

void events_deliver(const struct message *message)
{
    if (message->type == MESSAGE_RANK_EVENT)
        deliver_end(message);
    else if (message->event.from != host.node->id)
        deliver_raised(message);
}

void events_fill(pmix_server_module_t *table)
{
    table->notify_event = on_notify;
}
