/* The sender's half of the protocol. */
#include "mpi/core/cvars.h"
#include "mpi/p2p/losses.h"
#include "mpi/p2p/protocol.h"
#include "mpi/transport/direct.h"

static struct packet envelope_of(const struct transfer *send, enum packet_kind kind, size_t size)
{
    return (struct packet){send->context, send->comm->rank, send->tag, size, kind};
}

static bool spend_credit(struct endpoint *endpoint, int64_t cost)
{
    /* A rank whose sends all finish at once never polls, so the credit may be lying unread. */
    while (UNLIKELY(endpoint->credit < cost))
        if (!channel_poll_wires(endpoint->wire.channel, true))
            return false;
    endpoint->credit -= cost;
    return true;
}

static void offer(struct endpoint *endpoint, struct transfer *send)
{
    struct offer body = {
        .size = send->payload.size,
        .ticket = ticket_of(send),
        .address = send->payload.type ? 0 : (uintptr_t)send->payload.base,
    };
    endpoint_adopt(endpoint, send, TRANSFER_OFFERED);
    endpoint_send_note(endpoint, envelope_of(send, PACKET_OFFER, sizeof body), &body);
}

static void start(struct transfer *send, bool may_be_eager)
{
    send->outcome = OUTCOME_EMPTY;
    if (UNLIKELY(send->rank == MPI_PROC_NULL)) {
        transfer_finish(send);
        return;
    }
    struct endpoint *endpoint = endpoint_of_rank(send->comm, send->rank);
    size_t size = send->payload.size;
    size_t limit = endpoint->is_local ? cvars.shm_eager_limit : cvars.tcp_eager_limit;
    bool eager = may_be_eager && size <= limit && spend_credit(endpoint, eager_cost(size));
    if (UNLIKELY(endpoint->lost))
        losses_fail(send, endpoint->wire.peer);
    else if (eager)
        endpoint_send_transfer(endpoint, envelope_of(send, PACKET_EAGER, size), send);
    else
        offer(endpoint, send);
}

void transfer_send(struct transfer *transfer)
{
    start(transfer, true);
}

void transfer_send_synchronously(struct transfer *transfer)
{
    start(transfer, false);
}

void sending_retract(struct transfer *send)
{
    uint64_t ticket = ticket_of(send);
    endpoint_send_note(send->endpoint, envelope_of(send, PACKET_RETRACT, sizeof ticket), &ticket);
}

static void send_data(struct endpoint *endpoint, struct transfer *send, const void *payload)
{
    struct acceptance acceptance;
    memcpy(&acceptance, payload, sizeof acceptance);
    list_remove(&endpoint->transfers, &send->link);
    struct packet header = {
        .context = acceptance.ticket, .size = acceptance.size, .kind = PACKET_DATA};
    endpoint_send_transfer(endpoint, header, send);
}

bool sending_hear(struct endpoint *endpoint, const struct packet *header, const void *payload)
{
    struct transfer *send = ticket_holder(header->context);
    struct direct_share share;
    switch (header->kind) {
    case PACKET_ACCEPT:
        send_data(endpoint, send, payload);
        return false;
    case PACKET_SHARE:
        memcpy(&share, payload, sizeof share);
        direct_help(&endpoint->shm, &share);
        return false;
    case PACKET_RETRACTED:
        send->outcome.cancelled = true;
        return transfer_finish_adopted(send);
    case PACKET_TAKEN:
        return transfer_finish_adopted(send);
    default:
        endpoint->credit += (int64_t)header->context;
        return false;
    }
}
