/* The sender's half of the protocol. send_cancel.c ends a send early. */
#include "mpi/p2p/failures.h"
#include "mpi/p2p/protocol.h"
#include "mpi/transport/shm/cma.h"

enum send_protocol {
    SEND_EAGER,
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

/* Spends the credit for an eager one. */
HOT enum send_protocol choose_protocol(struct endpoint *endpoint, const struct transfer *send)
{
    size_t size = send->payload.size;
    size_t limit = *endpoint->wire.transport->eager_limit;
    bool is_small = !send->is_synchronous && size <= limit;
    bool is_paid = is_small && spend_credit(endpoint, eager_cost(size));
    if (UNLIKELY(endpoint->lost))
        return SEND_FAIL;
    if (is_paid)
        return SEND_EAGER;
    if (!is_small)
        return SEND_RENDEZVOUS;
    return credit_borrow(endpoint) ? SEND_HOLD : SEND_RENDEZVOUS_FOR_LACK_OF_CREDIT;
}

/* A standard send may end before its receive, so it does not have to be revocable. */
static enum terms choose_terms(struct endpoint *endpoint, const struct transfer *send)
{
    if (send->revocation == REVOKE_NEVER)
        return TERMS_FIRM;
    if (endpoint->is_local && shm_open_claim(&endpoint->shm, send->serial))
        return TERMS_CLAIM;
    return send->revocation == REVOKE_ALWAYS || send->is_synchronous ? TERMS_CONFIRM : TERMS_FIRM;
}

/* Another thread of ours would read the buffer itself, and fault if a cancel had let it go. */
static bool may_be_read_directly(const struct endpoint *endpoint, const struct transfer *send)
{
    const struct wire *wire = &endpoint->wire;
    bool is_other_thread = wire->peer == job.self.rank && wire->peer_vci != wire->vci->index;
    return !send->payload.type && !(is_other_thread && send->revocation != REVOKE_NEVER);
}

static void send_rts(struct endpoint *endpoint, struct transfer *send, bool lacks_credit)
{
    send->lacks_credit = lacks_credit;
    send->serial = ++endpoint->last_serial;
    send->terms = choose_terms(endpoint, send);
    struct rts body = {
        .size = send->payload.size,
        .cookie = cookie_of(send),
        .address = may_be_read_directly(endpoint, send) ? (uintptr_t)send->payload.base : 0,
        .serial = send->serial,
        .terms = send->terms,
        .is_synchronous = send->is_synchronous,
    };
    endpoint_adopt(endpoint, send, TRANSFER_RTS_SENT);
    endpoint_send_control(endpoint, envelope_of(send, PACKET_RTS, sizeof body), &body);
}

static void hold(struct endpoint *endpoint, struct transfer *send)
{
    send->state = TRANSFER_HELD;
    send->endpoint = endpoint;
    list_append(&endpoint->held, &send->link);
}

HOT void dispatch(struct endpoint *endpoint, struct transfer *send, enum send_protocol protocol)
{
    if (LIKELY(protocol == SEND_EAGER))
        endpoint_send_transfer(endpoint, envelope_of(send, PACKET_EAGER, send->payload.size), send);
    else if (protocol == SEND_FAIL)
        failures_fail(send, endpoint->wire.peer);
    else if (protocol == SEND_HOLD)
        hold(endpoint, send);
    else
        send_rts(endpoint, send, protocol == SEND_RENDEZVOUS_FOR_LACK_OF_CREDIT);
}

static void start(struct transfer *send, bool is_synchronous)
{
    send->outcome = OUTCOME_EMPTY;
    send->is_send = true;
    send->is_synchronous = is_synchronous;
    if (UNLIKELY(send->rank == MPI_PROC_NULL)) {
        transfer_finish(send);
        return;
    }
    struct endpoint *endpoint = endpoint_of_rank(send->comm, send->rank);
    /* Messages must not overtake. */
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

static void resume_held(struct endpoint *endpoint)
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

/* NULL if it has been taken back. */
static struct transfer *find_rts_sent(const struct endpoint *endpoint, const struct packet *answer)
{
    for (struct list_link *link = endpoint->transfers.first; link; link = link->next) {
        struct transfer *send = CONTAINER_OF(link, struct transfer, link);
        if (send->state == TRANSFER_RTS_SENT && (int32_t)send->serial == answer->tag)
            return send;
    }
    return NULL;
}

/* For an answer to an offer that binds us. */
static struct transfer *send_for(const struct endpoint *endpoint, const struct packet *answer)
{
    return UNLIKELY(endpoint->detached) ? find_rts_sent(endpoint, answer)
                                        : cookie_holder(answer->context);
}

static void confirm(struct endpoint *endpoint, struct transfer *send)
{
    if (!send)
        return;
    send->terms = TERMS_FIRM;
    endpoint_send_control(endpoint, envelope_of(send, PACKET_CONFIRM, sizeof send->serial),
                          &send->serial);
}

static void send_data(struct endpoint *endpoint, struct transfer *send, const void *payload)
{
    struct cts cts;
    memcpy(&cts, payload, sizeof cts);
    list_remove(&endpoint->transfers, &send->link);
    struct packet header = {.context = cts.cookie, .size = cts.size, .kind = PACKET_DATA};
    endpoint_send_transfer(endpoint, header, send);
}

bool protocol_handle_answer(struct endpoint *endpoint, const struct packet *header,
                            const void *payload)
{
    struct cma_share share;
    struct loan loan;
    switch (header->kind) {
    case PACKET_ASK:
        confirm(endpoint, find_rts_sent(endpoint, header));
        return false;
    case PACKET_CTS:
        send_data(endpoint, send_for(endpoint, header), payload);
        return false;
    case PACKET_SHARE:
        memcpy(&share, payload, sizeof share);
        /* It may be of a buffer that is the user's again. */
        if (!endpoint->detached)
            cma_help(&endpoint->shm, &share);
        return false;
    case PACKET_FIN:
        return transfer_finish_adopted(send_for(endpoint, header));
    case PACKET_LOAN:
        memcpy(&loan, payload, sizeof loan);
        credit_handle_loan(endpoint, &loan);
        resume_held(endpoint);
        return false;
    default:
        credit_handle_return(endpoint, (int64_t)header->context);
        return false;
    }
}
