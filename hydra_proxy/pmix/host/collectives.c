/* Upcalls that are fences underneath: fence, connect, disconnect and groups. libpmix makes one
 * call for a node, once all of its members have entered. */
#include "hydra_proxy/pmix/host/host.h"

#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/pmix/host/loop_lock.h"
#include "job/fence.h"

#include <stdlib.h>

struct pmix_collective {
    const char *tag;
    const pmix_proc_t *members;
    size_t member_count;
    const pmix_info_t *directives;
    size_t directive_count;
    struct bytes data;
};

static pmix_status_t enter_fence(const struct pmix_collective *collective, struct pmix_call call)
{
    struct proc *members = memory_zeroed(collective->member_count, sizeof *members);
    bool known = true;
    for (size_t i = 0; i < collective->member_count; i++)
        known = known && host_proc_of(&collective->members[i], &members[i]);
    struct buffer id = {0};
    fence_id_pack(&id, members, fence_merge_members(members, collective->member_count),
                  collective->tag);
    free(members);

    long timeout =
        host_find_number(collective->directives, collective->directive_count, PMIX_TIMEOUT, 0);
    uint32_t number = calls_begin(call, timeout);
    bool entered =
        known && wireup_enter_for_node(host.wireup, number, buffer_bytes(&id), collective->data);
    buffer_free(&id);
    if (!entered)
        calls_cancel(number);
    return entered ? PMIX_SUCCESS : PMIX_ERR_BAD_PARAM;
}

/* Without PMIX_COLLECT_DATA nothing travels, and a rank's data is fetched when it is asked for. */
static pmix_status_t on_fence(const pmix_proc_t *members, size_t count, const pmix_info_t *info,
                              size_t info_count, char *blob, size_t size,
                              pmix_modex_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("fence", NULL);
    bool collects = host_find_flag(info, info_count, PMIX_COLLECT_DATA);
    struct pmix_collective collective = {"pmix", members,    count,
                                         info,   info_count, {blob, collects ? size : 0}};
    pmix_status_t status = enter_fence(
        &collective,
        (struct pmix_call){.finish = calls_finish_modex, .callback.modex = callback, .data = data});
    /* Of all that libpmix passes to its host, this alone is the host's to free. */
    free(blob);
    return upcall_return(status);
}

static pmix_status_t on_connect(const pmix_proc_t *members, size_t count, const pmix_info_t *info,
                                size_t info_count, pmix_op_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("connect", NULL);
    return upcall_return(enter_fence(
        &(struct pmix_collective){"pmix connect", members, count, info, info_count, {"", 0}},
        (struct pmix_call){.finish = calls_finish_op, .callback.op = callback, .data = data}));
}

static pmix_status_t on_disconnect(const pmix_proc_t *members, size_t count,
                                   const pmix_info_t *info, size_t info_count,
                                   pmix_op_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("disconnect", NULL);
    return upcall_return(enter_fence(
        &(struct pmix_collective){"pmix disconnect", members, count, info, info_count, {"", 0}},
        (struct pmix_call){.finish = calls_finish_op, .callback.op = callback, .data = data}));
}

/* Each node proposes a context id that no other could, and all take the first to arrive. */
static void propose_context_id(struct buffer *proposal)
{
    static uint32_t proposals;
    pack_u32(proposal, ++proposals);
    pack_u32(proposal, host.node->id);
}

static void finish_group(const struct pmix_call *call, pmix_status_t status, struct bytes proposals)
{
    struct pmix_call complete = *call;
    if (proposals.len > 0) {
        struct unpack first = {.rest = proposals};
        size_t id = (size_t)unpack_u32(&first) * NODES_MAX;
        id += unpack_u32(&first);
        infos_add(&complete.results, PMIX_GROUP_CONTEXT_ID, &id, PMIX_SIZE);
    }
    calls_finish_info(&complete, status, proposals);
}

static pmix_status_t on_group(pmix_group_operation_t operation, char *name,
                              const pmix_proc_t *members, size_t count, const pmix_info_t *info,
                              size_t info_count, pmix_info_cbfunc_t callback, void *data)
{
    TAKE_LOOP_LOCK();
    upcall_begin("group", NULL);
    bool constructs = operation == PMIX_GROUP_CONSTRUCT;
    if ((!constructs && operation != PMIX_GROUP_DESTRUCT) ||
        host_find(info, info_count, PMIX_GROUP_ADD_MEMBERS))
        return upcall_return(PMIX_ERR_NOT_SUPPORTED);
    /* libpmix 5 deadlocks if this one is answered through the callback. */
    if (!constructs && host_find_flag(info, info_count, PMIX_GROUP_LOCAL_ONLY))
        return upcall_return(PMIX_OPERATION_SUCCEEDED);

    struct pmix_call call = {.finish = finish_group, .callback.info = callback, .data = data};
    struct buffer proposal = {0};
    if (constructs)
        infos_add_array(&call.results, PMIX_GROUP_MEMBERSHIP, members, count, PMIX_PROC);
    if (constructs && host_find_flag(info, info_count, PMIX_GROUP_ASSIGN_CONTEXT_ID))
        propose_context_id(&proposal);
    char *tag = text_format("pmix group %d %s", operation, name);
    struct pmix_collective collective = {tag,  members,    count,
                                         info, info_count, buffer_bytes(&proposal)};
    pmix_status_t status = enter_fence(&collective, call);
    if (status != PMIX_SUCCESS)
        infos_free(&call.results);
    buffer_free(&proposal);
    free(tag);
    return upcall_return(status);
}

void collectives_fill(pmix_server_module_t *table)
{
    table->fence_nb = on_fence;
    table->connect = on_connect;
    table->disconnect = on_disconnect;
    table->group = on_group;
}
