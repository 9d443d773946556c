#include "mpi/rma/dispatch.h"

#include "base/memory.h"
#include "mpi/core/errors.h"
#include "mpi/core/request.h"
#include "mpi/p2p/waiting.h"

#include <stdlib.h>

/* What may be under way to one target. What waits there is bounded by the credit for messages. */
enum {
    DISPATCHES_MAX = 128,
    HELD_MAX = 1 << 20,
};

_Static_assert(offsetof(struct dispatch, body) ==
                   offsetof(struct dispatch, order) + sizeof(struct order),
               "an order and a small body are one message");

static int explain(const struct outcome *failure)
{
    if (failure->error == MPI_ERR_RMA_RANGE)
        return fail(MPI_ERR_RMA_RANGE, "an operation on rank %d lay outside the window's memory",
                    failure->source);
    return outcome_result(failure);
}

struct link *link_to(struct win *win, int rank)
{
    struct target *target = &win->targets[rank];
    if (!target->link) {
        target->link = memory_zeroed(1, sizeof *target->link);
        target->link->win = win;
        target->link->rank = rank;
    }
    return target->link;
}

void link_destroy(struct link *link)
{
    if (link)
        object_release(link->type);
    free(link);
}

int link_wait_for_room(struct link *link)
{
    struct patience patience = {0};
    while (link->dispatch_count >= DISPATCHES_MAX || link->held >= HELD_MAX) {
        int code = window_check_members(link->win);
        if (code)
            return code;
        channel_wait(channel_default, &patience);
    }
    return MPI_SUCCESS;
}

static bool has_dispatch_before(const struct link *link, uint64_t number)
{
    struct list_link *oldest = link->dispatches.first;
    return oldest && CONTAINER_OF(oldest, struct dispatch, in_link)->number < number;
}

int link_wait_for_all(struct link *link)
{
    struct patience patience = {0};
    for (uint64_t issued = link->issued; has_dispatch_before(link, issued);) {
        int code = window_check_members(link->win);
        if (code)
            return code;
        channel_wait(channel_default, &patience);
    }
    if (link->is_busy && !link->dispatches.first && !link->is_locked && !link->is_unconfirmed) {
        link->is_busy = false;
        list_remove(&link->win->busy_links, &link->in_busy);
    }
    int code = explain(&link->failure);
    link->failure.error = MPI_SUCCESS;
    return code;
}

struct dispatch *dispatch_create(struct link *link, struct order order, size_t staged_size)
{
    size_t extra = order.body_size + staged_size;
    struct dispatch *dispatch = memory_check(malloc(sizeof *dispatch + extra));
    *dispatch = (struct dispatch){
        .link = link,
        .number = link->issued++,
        .staged_size = staged_size,
        .order = order,
    };
    list_append(&link->dispatches, &dispatch->in_link);
    link->dispatch_count++;
    link->held += extra;
    if (!link->is_busy)
        list_append(&link->win->busy_links, &link->in_busy);
    link->is_busy = true;
    return dispatch;
}

/* The request has no communicator, so that its errors go to the window's handler. */
static int report(struct request *request, MPI_Status *status)
{
    status_store(status, &OUTCOME_EMPTY);
    if (request->outcome.error)
        error_blame(request->state);
    return explain(&request->outcome);
}

static void release_window(struct request *request)
{
    object_release(request->state);
}

struct request *dispatch_make_request(struct dispatch *dispatch)
{
    static const struct request_class class = {.report = report, .destroy = release_window};
    dispatch->request = request_create(&class, channel_default, NULL);
    dispatch->request->state = object_retain(dispatch->link->win);
    return dispatch->request;
}

static char *staging_of(struct dispatch *dispatch)
{
    return dispatch->body + dispatch->order.body_size;
}

static void take_answer(struct dispatch *dispatch)
{
    const struct order *order = &dispatch->order;
    int error = dispatch->confirmation;
    if (order->fetches && dispatch->parts[PART_DATA].transfer.outcome.size < order->size)
        error = MPI_ERR_RMA_RANGE;
    if (error)
        dispatch->failure = (struct outcome){.source = dispatch->link->rank, .error = error};
    else if (dispatch->staged_size > 0)
        payload_write(&dispatch->user, order->start, staging_of(dispatch), dispatch->staged_size);
}

static void count_down(struct dispatch *dispatch)
{
    if (--dispatch->unfinished > 0)
        return;
    struct link *link = dispatch->link;
    if (!dispatch->failure.error)
        take_answer(dispatch);
    list_remove(&link->dispatches, &dispatch->in_link);
    link->dispatch_count--;
    link->held -= dispatch->order.body_size + dispatch->staged_size;
    if (dispatch->request) {
        dispatch->request->outcome = dispatch->failure;
        request_complete(dispatch->request);
    } else if (!link->failure.error) {
        link->failure = dispatch->failure;
    }
    object_release(dispatch->user.type);
    free(dispatch);
    channel_stir(channel_default);
}

static void part_finished(struct transfer *transfer)
{
    struct dispatch *dispatch = CONTAINER_OF(transfer, struct part, transfer)->dispatch;
    if (transfer->outcome.error)
        dispatch->failure = transfer->outcome;
    count_down(dispatch);
}

static struct transfer *add_part(struct dispatch *dispatch, enum dispatch_part which,
                                 enum order_tag tag, struct payload payload)
{
    struct part *part = &dispatch->parts[which];
    const struct link *link = dispatch->link;
    transfer_init(&part->transfer, link->win->to_services, CONTEXT_USER, link->rank, (int)tag,
                  payload);
    part->transfer.finished = part_finished;
    part->dispatch = dispatch;
    dispatch->unfinished++;
    return &part->transfer;
}

static struct payload room_for_answer(struct dispatch *dispatch)
{
    if (dispatch->order.confirmed)
        return payload_bytes(&dispatch->confirmation, sizeof dispatch->confirmation);
    if (dispatch->staged_size > 0)
        return payload_bytes(staging_of(dispatch), dispatch->staged_size);
    return dispatch->user;
}

void dispatch_send(struct dispatch *dispatch)
{
    struct link *link = dispatch->link;
    const struct order *order = &dispatch->order;
    /* Any answer shows that the earlier orders have been obeyed. In a dynamic window those may
     * have been out of range, which only a confirmation tells. */
    if (order->confirmed || (order->fetches && link->win->flavor != MPI_WIN_FLAVOR_DYNAMIC))
        link->is_unconfirmed = false;
    else if (!order->fetches)
        link->is_unconfirmed = true;

    dispatch->unfinished = 1;
    if (order->confirmed || order->fetches)
        transfer_receive(add_part(dispatch, PART_DATA, TAG_ANSWER, room_for_answer(dispatch)));
    if (!link->has_greeted)
        transfer_send(add_part(dispatch, PART_HELLO, TAG_HELLO, payload_bytes(NULL, 0)));
    link->has_greeted = true;

    bool is_small = order->body_size <= SMALL_BODY_MAX;
    struct payload message =
        payload_bytes(order, sizeof *order + (is_small ? order->body_size : 0));
    struct payload body = payload_bytes(dispatch->body, order->body_size);
    transfer_send(add_part(dispatch, PART_ORDER, TAG_ORDER, message));
    if (!is_small)
        transfer_send(add_part(dispatch, PART_BODY, TAG_BODY, body));
    if (order->operand_is_apart)
        transfer_send(add_part(dispatch, PART_DATA, TAG_OPERAND, dispatch->user));
    count_down(dispatch);
}
