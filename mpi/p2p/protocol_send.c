/* Starts a send: eagerly if it is small and there is credit, and otherwise by rendezvous.c. */
#include "base/memory.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/device/pinned.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/protocol.h"

#include <stdlib.h>

enum send_protocol {
    SEND_EAGER,
    SEND_EAGER_TO_SELF,
    SEND_RENDEZVOUS,
    SEND_RENDEZVOUS_FOR_LACK_OF_CREDIT,
    SEND_HOLD,
    SEND_FAIL,
};

static bool spend_credit(struct endpoint *endpoint, int64_t cost)
{
    /* A rank whose sends all finish at once never polls, so the credit may be lying unread. */
    while (UNLIKELY(endpoint->credit < cost))
        if (!vci_poll_wires(endpoint->wire.vci, true))
            return false;
    endpoint->credit -= cost;
    return true;
}

/* Such a message gets no loan, so many senders cannot fill their receiver's memory with them. One
 * from a GPU is faster in a pipeline. */
static bool fits_spare_credit(const struct endpoint *endpoint, const struct payload *payload)
{
    return payload->size <= endpoint->wire.spare_eager_limit &&
           credit_can_spare(endpoint, payload->size) && !payload_is_on_device(payload);
}

HOT bool may_be_eager(const struct endpoint *endpoint, const struct payload *payload)
{
    return LIKELY(payload->size <= (size_t)*endpoint->wire.transport->eager_limit) ||
           fits_spare_credit(endpoint, payload);
}

/* Spends the credit if the choice is an eager one. */
HOT enum send_protocol choose_protocol(struct endpoint *endpoint, const struct transfer *send)
{
    size_t size = send->payload.size;
    bool is_small = !send->is_synchronous && may_be_eager(endpoint, &send->payload);
    bool is_paid = is_small && spend_credit(endpoint, eager_cost(size));
    if (UNLIKELY(endpoint->lost))
        return SEND_FAIL;
    if (is_paid)
        return UNLIKELY(endpoint->is_self) ? SEND_EAGER_TO_SELF : SEND_EAGER;
    if (!is_small)
        return SEND_RENDEZVOUS;
    return credit_borrow(endpoint) ? SEND_HOLD : SEND_RENDEZVOUS_FOR_LACK_OF_CREDIT;
}

static void hold(struct endpoint *endpoint, struct transfer *send)
{
    send->state = TRANSFER_HELD;
    send->endpoint = endpoint;
    list_append(&endpoint->held, &send->link);
    background_send_add(send);
}

static void send_eagerly_to_self(struct endpoint *endpoint, struct transfer *send)
{
    const struct payload *payload = &send->payload;
    struct packet header = envelope_of(send, PACKET_EAGER, payload->size);
    if (payload->type) {
        char *packed = memory_resize(NULL, payload->size, 1);
        payload_read(payload, 0, packed, payload->size);
        protocol_hand_to_self(endpoint, &header, packed);
        free(packed);
    } else {
        protocol_hand_to_self(endpoint, &header, payload->size > 0 ? payload->base : "");
    }
    transfer_finish(send);
}

/* A wire would make a copy for each of its pieces, and wait for each. */
NOT_INLINED static void send_eagerly_from_device(struct endpoint *endpoint, struct transfer *send)
{
    size_t size = send->payload.size;
    struct pinned *block = payload_pack_pinned(&send->payload);
    struct transfer staged = *send;
    staged.payload = payload_bytes(block->memory, size);
    staged.finished = NULL;
    staged.revocation = REVOKE_NEVER;
    endpoint_send_transfer(endpoint, envelope_of(send, PACKET_EAGER, size), &staged);
    transfer_detach(&staged);
    pinned_give(block);
    transfer_finish(send);
}

HOT void dispatch(struct endpoint *endpoint, struct transfer *send, enum send_protocol protocol)
{
    if (protocol == SEND_EAGER && payload_is_on_device(&send->payload))
        send_eagerly_from_device(endpoint, send);
    else if (LIKELY(protocol == SEND_EAGER))
        endpoint_send_transfer(endpoint, envelope_of(send, PACKET_EAGER, send->payload.size), send);
    else if (protocol == SEND_EAGER_TO_SELF)
        send_eagerly_to_self(endpoint, send);
    else if (protocol == SEND_FAIL)
        failures_fail(send, endpoint->wire.peer);
    else if (protocol == SEND_HOLD)
        hold(endpoint, send);
    else
        rendezvous_send_rts(endpoint, send, protocol == SEND_RENDEZVOUS_FOR_LACK_OF_CREDIT);
}

/* While no loan is asked for, those are all that is held. */
static void start_deferred(struct endpoint *endpoint)
{
    if (!endpoint->borrowing.is_asking)
        protocol_resume_held(endpoint);
}

static bool end_deferral(struct task *task)
{
    struct endpoint *endpoint = CONTAINER_OF(task, struct endpoint, deferral);
    vci_remove_task(endpoint->wire.vci, task);
    task->advance = NULL;
    start_deferred(endpoint);
    return true;
}

/* Between nodes, a synchronous send that may be cancelled costs a round trip more, and cannot
 * arrive before our next poll; see revocable.h. So it loses nothing by starting only then, when
 * its owner may already be waiting for it, and so unable to cancel it. */
static bool is_worth_deferring(const struct endpoint *endpoint, const struct transfer *send)
{
    return send->is_synchronous && send->revocation != REVOKE_NEVER && !endpoint->is_local &&
           !endpoint->lost && !threads_are_multiple;
}

static void defer(struct endpoint *endpoint, struct transfer *send)
{
    hold(endpoint, send);
    if (!endpoint->deferral.advance) {
        endpoint->deferral.advance = end_deferral;
        vci_add_task(endpoint->wire.vci, &endpoint->deferral);
    }
}

HOT void start(struct transfer *send, bool is_synchronous)
{
    send->outcome = OUTCOME_EMPTY;
    send->is_send = true;
    send->is_synchronous = is_synchronous;
    if (UNLIKELY(send->rank == MPI_PROC_NULL)) {
        transfer_finish(send);
        return;
    }
    struct endpoint *endpoint = endpoint_of_rank(send->comm, send->rank);
    if (is_worth_deferring(endpoint, send)) {
        defer(endpoint, send);
        return;
    }
    /* Messages must not overtake. */
    if (UNLIKELY(endpoint->held.first))
        start_deferred(endpoint);
    dispatch(endpoint, send,
             UNLIKELY(endpoint->held.first) ? SEND_HOLD : choose_protocol(endpoint, send));
}

void transfer_send(struct transfer *transfer)
{
    start(transfer, false);
}

void transfer_send_synchronously(struct transfer *transfer)
{
    start(transfer, true);
}

/* Whether it would be eager, and first in line on its wire. */
static bool would_go_at_once(const struct transfer *send)
{
    if (send->rank == MPI_PROC_NULL)
        return true;
    const struct endpoint *endpoint = endpoint_of_rank(send->comm, send->rank);
    size_t size = send->payload.size;
    return may_be_eager(endpoint, &send->payload) && endpoint->credit >= eager_cost(size) &&
           !endpoint->held.first && !endpoint->wire.backlog.first;
}

static void switch_to_copy(struct transfer *send, char *room)
{
    payload_read(&send->payload, 0, room, send->payload.size);
    send->payload = payload_bytes(room, send->payload.size);
}

void transfer_send_buffered(struct transfer *transfer, char *room)
{
    if (!would_go_at_once(transfer)) {
        switch_to_copy(transfer, room);
        transfer_send(transfer);
        return;
    }
    /* That function could free it. */
    void (*finished)(struct transfer *) = transfer->finished;
    transfer->finished = NULL;
    transfer_send(transfer);
    transfer->finished = finished;
    if (transfer_is_done(transfer)) {
        transfer_finish(transfer);
        return;
    }
    switch_to_copy(transfer, room);
    endpoint_replace(transfer->endpoint, transfer, transfer);
    background_send_add(transfer);
}

void protocol_resume_held(struct endpoint *endpoint)
{
    for (struct list_link *link; (link = endpoint->held.first);) {
        struct transfer *send = CONTAINER_OF(link, struct transfer, link);
        enum send_protocol protocol = choose_protocol(endpoint, send);
        if (protocol == SEND_HOLD)
            return;
        list_remove(&endpoint->held, link);
        dispatch(endpoint, send, protocol);
    }
}
