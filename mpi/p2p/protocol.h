/* protocol: the packets by which a message moves.
 *
 *   eager       EAGER ->                           while it is small and the sender has credit
 *   rendezvous  OFFER ->, <- ACCEPT, DATA ->       otherwise
 *   direct      OFFER ->, <- SHARE, <- TAKEN       if the receiver can copy it by itself
 *
 * credit.h says how much may go unasked, and revocable.h how an offer is taken back. A cookie is
 * the address of a transfer in the process that owns it. */
#pragma once

#include "mpi/p2p/credit.h"

enum packet_kind {
    /* These have the message's envelope. */
    PACKET_EAGER,
    PACKET_RTS,     /* struct offer */
    PACKET_CONFIRM, /* the serial number of an offer */
    PACKET_RETRACT, /* likewise */
    /* These answer an offer; see answer_to. */
    PACKET_ASK,
    PACKET_CTS, /* struct cts */
    PACKET_FIN,
    /* And the rest. */
    PACKET_DATA,           /* the receive's cookie is in place of a context */
    PACKET_SHARE,          /* struct cma_share */
    PACKET_FAILURE_NOTICE, /* the struct peer_name of one who has died */
    PACKET_CREDIT,         /* the amount is in place of a context */
    PACKET_BORROW,
    PACKET_LOAN, /* struct loan */
};

struct rts {
    uint64_t size;
    uint64_t cookie;
    uint64_t address;     /* 0 unless it is one run of bytes */
    uint64_t serial : 61; /* from 1, on its wire */
    uint64_t terms : 2;   /* an enum terms */
    uint64_t is_synchronous : 1;
};

_Static_assert(sizeof(struct rts) <= SLOT_PAYLOAD, "an offer fits in a slot");

/* Of an arrival whose kind is PACKET_RTS. */
static inline struct rts *rts_in(struct unexpected_message *unexpected)
{
    return (void *)unexpected->payload;
}

/* The serial number tells the send if it has left the cookie's address. */
static inline struct packet answer_to(const struct rts *rts, enum packet_kind kind, size_t size)
{
    return (struct packet){rts->cookie, .tag = (int32_t)rts->serial, size, kind};
}

static inline struct packet envelope_of(const struct transfer *send, enum packet_kind kind,
                                        size_t size)
{
    return (struct packet){send->context, send->comm->rank, send->tag, size, kind};
}

struct cts {
    uint64_t size; /* less than was offered, if the buffer is too small */
    uint64_t cookie;
};

static inline uint64_t cookie_of(const struct transfer *transfer)
{
    return (uintptr_t)transfer;
}

static inline struct transfer *cookie_holder(uint64_t cookie)
{
    return (struct transfer *)(uintptr_t)cookie; /* NOLINT(*-no-int-to-ptr) */
}

/* Sends a message of the user's that fits in a slot, if nothing is in the way. */
HOT bool send_try_small(struct comm *comm, int dest, int tag, const struct payload *payload)
{
    if (payload->size > SLOT_PAYLOAD || payload->type || dest < 0)
        return false;
    struct endpoint *endpoint = endpoint_of_rank(comm, dest);
    int64_t cost = eager_cost(payload->size);
    if (!endpoint->is_local || endpoint->wire.backlog.first || endpoint->credit < cost)
        return false;
    struct packet header = {comm->context + CONTEXT_USER, comm->rank, tag, payload->size,
                            PACKET_EAGER};
    if (!shm_try_small(&endpoint->shm, header, payload->base))
        return false;
    endpoint->credit -= cost;
    return true;
}

/* protocol_send.c: a packet that answers one of our sends. Returns as wire_begin does. */
bool protocol_handle_answer(struct endpoint *endpoint, const struct packet *header,
                            const void *payload);

/* send_cancel.c */
void send_cancel(struct transfer *send);

/* protocol_receive.c: gives RECEIVE a message that has been taken out of matching, and frees that.
 * Returns as transfer_finish does. */
bool protocol_take_unexpected(struct transfer *receive, struct unexpected_message *unexpected);
