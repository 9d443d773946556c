#include "mpi/rma/origin.h"

#include "base/memory.h"
#include "mpi/core/errors.h"
#include "mpi/datatype/parcel.h"
#include "mpi/datatype/predefined.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/dispatch.h"

#include <stdlib.h>
#include <sys/param.h>

/* A lock of MPI_Win_lock_all is asked for only when its target is first used. */
static void lock_if_due(struct link *link)
{
    struct win *win = link->win;
    if (link->is_locked || window_epoch(win) != EPOCH_ALL_LOCKED || win->targets[link->rank].guard)
        return;
    link->is_locked = true;
    dispatch_send(dispatch_create(link, (struct order){.kind = ORDER_LOCK_SHARED}, 0));
}

/* The order for LENGTH bytes of ACCESS from OFFSET on, but for its body. */
static struct order order_for(const struct target *target, const struct access *access,
                              size_t offset, size_t length)
{
    return (struct order){
        .kind = ORDER_ACCESS,
        .action = access->action,
        .fetches = access->result.size > 0,
        .has_type = access->area.type != NULL,
        .operand_is_apart = access->action == ACTION_PUT && length > SMALL_BODY_MAX,
        .op = access->op ? access->op->object.handle : 0,
        .element = access->element ? predefined_named_like(access->element)->object.handle : 0,
        .offset = (uintptr_t)access->area.base - (uintptr_t)target->base,
        .area_size = access->area.size,
        .start = offset,
        .size = length,
    };
}

static size_t operand_in_body(const struct access *access, const struct order *order)
{
    if (access->action == ACTION_SWAP)
        return access->operand.size;
    if (order->operand_is_apart || order->start >= access->operand.size)
        return 0;
    return MIN(order->size, access->operand.size - order->start);
}

static struct dispatch *prepare(struct link *link, const struct access *access, size_t offset,
                                size_t length)
{
    struct buffer parcel = {0};
    if (access->area.type && access->area.type != link->type) {
        parcel_append(&parcel, access->area.type);
        object_release(link->type);
        link->type = object_retain(access->area.type);
    }
    struct order order = order_for(&link->win->targets[link->rank], access, offset, length);
    size_t operand_size = operand_in_body(access, &order);
    order.parcel_size = parcel.len;
    order.body_size = parcel.len + operand_size;

    /* A receive cannot begin in the middle of a derived type. */
    bool needs_staging = order.fetches && access->result.type && offset > 0;
    struct dispatch *dispatch = dispatch_create(link, order, needs_staging ? length : 0);
    if (parcel.len > 0)
        memcpy(dispatch->body, parcel.data, parcel.len);
    if (operand_size > 0)
        payload_read(&access->operand, offset, dispatch->body + parcel.len, operand_size);
    buffer_free(&parcel);

    if (order.operand_is_apart || order.fetches) {
        dispatch->user = order.fetches ? access->result : access->operand;
        dispatch->user.size = length;
        if (!object_retain(dispatch->user.type))
            dispatch->user.base += offset;
    }
    return dispatch;
}

/* Answers come in order, and an accumulate's operand is copied. So the end of the last piece of an
 * access is the end of all. */
int origin_access(struct win *win, int rank, const struct access *access, struct request **request)
{
    size_t most = access->size;
    if (access->action == ACTION_ACCUMULATE)
        most = ACCUMULATE_MAX - ACCUMULATE_MAX % (size_t)access->element->size;
    int code = MPI_SUCCESS;
    channel_lock(channel_default);
    struct link *link = link_to(win, rank);
    for (size_t offset = 0; offset < access->size && !(code = link_wait_for_room(link));
         offset += most) {
        lock_if_due(link);
        size_t length = MIN(access->size - offset, most);
        struct dispatch *dispatch = prepare(link, access, offset, length);
        if (request && offset + length == access->size)
            *request = dispatch_make_request(dispatch);
        dispatch_send(dispatch);
    }
    channel_unlock(channel_default);
    return code;
}

int origin_lock(struct win *win, int rank, bool exclusive)
{
    struct order order = {
        .kind = exclusive ? ORDER_LOCK_EXCLUSIVE : ORDER_LOCK_SHARED,
        .confirmed = true,
    };
    channel_lock(channel_default);
    struct link *link = link_to(win, rank);
    link->is_locked = true;
    dispatch_send(dispatch_create(link, order, 0));
    int code = link_wait_for_all(link);
    channel_unlock(channel_default);
    return code;
}

static void ask_to_complete(struct link *link, enum completion completion)
{
    struct order order = {.kind = ORDER_FLUSH, .confirmed = true};
    if (completion == COMPLETE_AND_UNLOCK && link->is_locked) {
        order.kind = ORDER_UNLOCK;
        link->is_locked = false;
    } else if (completion == COMPLETE_HERE || !link->is_unconfirmed) {
        return;
    }
    dispatch_send(dispatch_create(link, order, 0));
}

int origin_complete(struct win *win, int rank, enum completion completion)
{
    int code = MPI_SUCCESS;
    channel_lock(channel_default);
    struct link *link = win->targets[rank].link;
    if (link) {
        ask_to_complete(link, completion);
        code = link_wait_for_all(link);
    }
    channel_unlock(channel_default);
    return code;
}

/* Other threads change the list while we wait, so this works on a copy. */
int origin_complete_all(struct win *win, enum completion completion)
{
    if (!win->to_services)
        return MPI_SUCCESS;
    struct link **links = NULL;
    size_t count = 0;
    channel_lock(channel_default);
    for (struct list_link *item = win->busy_links.first; item; item = item->next) {
        links = memory_grow(links, count, sizeof *links);
        links[count++] = CONTAINER_OF(item, struct link, in_busy);
    }
    for (size_t i = 0; i < count; i++)
        ask_to_complete(links[i], completion);
    int code = MPI_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        int result = link_wait_for_all(links[i]);
        code = result ? result : code;
    }
    channel_unlock(channel_default);
    free(links);
    return code;
}
