/* protocol: the packets by which a message moves.
 *
 *   eager       EAGER ->                           while it is small and the sender has credit
 *   rendezvous  OFFER ->, <- ACCEPT, DATA ->       otherwise
 *   direct      OFFER ->, <- SHARE, <- TAKEN       if the receiver can copy it by itself
 *
 * Credit bounds what a receiver holds for receives that are not yet posted, so it never has to stop
 * reading. A ticket is the address of a transfer in the process that owns it. */
#pragma once

#include "mpi/p2p/endpoint.h"

enum packet_kind {
    /* These have the message's envelope. */
    PACKET_EAGER,
    PACKET_OFFER,   /* struct offer */
    PACKET_RETRACT, /* the ticket of an offer, to cancel it */
    /* These have the addressee's ticket in place of a context. */
    PACKET_ACCEPT, /* struct acceptance */
    PACKET_DATA,
    PACKET_TAKEN,
    PACKET_RETRACTED,
    /* And these neither. */
    PACKET_SHARE,  /* struct direct_share */
    PACKET_RUMOUR, /* the struct peer_name of one who has died */
    PACKET_CREDIT, /* the amount is in place of a context */
};

struct offer {
    uint64_t size;
    uint64_t ticket;
    uint64_t address; /* 0 unless it is one run of bytes */
};

struct acceptance {
    uint64_t size; /* less than was offered, if the buffer is too small */
    uint64_t ticket;
};

/* About what the receiver needs to keep it. */
static inline int64_t eager_cost(size_t size)
{
    return (int64_t)(size + sizeof(struct arrival) + 16);
}

static inline uint64_t ticket_of(const struct transfer *transfer)
{
    return (uintptr_t)transfer;
}

static inline struct transfer *ticket_holder(uint64_t ticket)
{
    return (struct transfer *)(uintptr_t)ticket; /* NOLINT(*-no-int-to-ptr) */
}

/* Sends a message of the user's that fits in a slot, if nothing is in the way. */
static inline bool send_try_small(struct comm *comm, int dest, int tag,
                                  const struct payload *payload)
{
    if (payload->size > SLOT_PAYLOAD || payload->type || dest < 0)
        return false;
    struct endpoint *endpoint = endpoint_of_rank(comm, dest);
    int64_t cost = eager_cost(payload->size);
    if (!endpoint->is_local || endpoint->backlog.first || endpoint->credit < cost)
        return false;
    struct packet header = {comm->context + CONTEXT_USER, comm->rank, tag, payload->size,
                            PACKET_EAGER};
    if (!shm_try_small(&endpoint->shm, header, payload->base))
        return false;
    endpoint->credit -= cost;
    return true;
}

/* sending.c: a packet that answers one of our sends. Returns as wire_begin does. */
bool sending_hear(struct endpoint *endpoint, const struct packet *header, const void *payload);
void sending_retract(struct transfer *send);

/* receiving.c: gives RECEIVE a message that has been taken out of matching, and frees that. */
void receiving_claim(struct transfer *receive, struct arrival *arrival);
