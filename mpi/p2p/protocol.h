/* protocol: the packets by which a message moves.
 *
 *   eager       EAGER ->                    if it is small and the sender has credit
 *   synchronous RTS ->, <- FIN              the same for a synchronous send: the RTS has the data
 *   rendezvous  RTS ->, <- CTS, DATA ->     otherwise: "ready to send", "clear to send", the data
 *   RDMA        RTS ->, <- CTS, DATA ->     a rendezvous in which the sender writes to the memory
 *                                           that the CTS names, and DATA is empty
 *   direct      RTS ->, <- SHARE, <- FIN    a rendezvous in which the receiver copies the data
 *                                           from the sender's memory; see transport/shm/cma.h
 *   pipeline    RTS ->, <- OFFER, chunks -> a rendezvous for GPU memory; see pipeline.h
 *
 * credit.h says how much may be sent eagerly, and revocable.h how an RTS is cancelled. A cookie is
 * the address of a transfer in the process that owns it. */
#pragma once

#include "mpi/p2p/credit.h"
#include "mpi/transport/rdma.h"

enum packet_kind {
    /* These have the message's envelope. */
    PACKET_EAGER,
    PACKET_RTS,     /* struct rts */
    PACKET_CONFIRM, /* the serial number of an RTS */
    PACKET_RETRACT, /* likewise */
    /* These answer an RTS; see answer_to. */
    PACKET_ASK,
    PACKET_CTS, /* struct cts */
    PACKET_OFFER,
    PACKET_FIN,
    /* And the rest, but for those of transport.h. */
    PACKET_DATA,  /* the receive's cookie is in place of a context */
    PACKET_SHARE, /* struct cma_share */
    PACKET_BORROW,
    PACKET_LOAN, /* struct loan */
};

struct rts {
    uint64_t cookie;
    uint64_t serial : 58; /* from 1, at its VCI */
    uint64_t terms : 2;   /* an enum terms */
    uint64_t memory : 2;  /* an enum send_memory */
    uint64_t is_synchronous : 1;
    uint64_t has_data : 1; /* of any length, in place of the fields below */
    uint64_t size;
    uint64_t address; /* 0 unless the kernel or the network can take the data from there */
};

enum {
    RTS_DATA_OFFSET = offsetof(struct rts, size)
};

_Static_assert(sizeof(struct rts) <= SLOT_PAYLOAD, "an RTS fits in a slot");
_Static_assert(sizeof(struct rts) <= SPARE_STEP, "every unexpected message has room for one");

/* Of an unexpected message whose kind is PACKET_RTS. */
static inline struct rts *rts_in(struct unexpected_message *unexpected)
{
    return (void *)unexpected->payload;
}

/* The header of an answer to RTS. The serial number finds a send that has been detached. */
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
    uint64_t size; /* less than in the RTS, if the buffer is too small */
    uint64_t cookie;
    struct rdma_address buffer; /* left out unless it is registered */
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
    if (!endpoint->is_local || endpoint->is_self || endpoint->wire.backlog.first ||
        endpoint->credit < cost)
        return false;
    struct packet header = {comm->context + CONTEXT_USER, comm->rank, tag, payload->size,
                            PACKET_EAGER};
    if (!shm_try_small(&endpoint->shm, header, payload->base))
        return false;
    endpoint->credit -= cost;
    return true;
}

/* transfer.c: obeys `tag_stride`. */
void receive_skip_to_tag(struct transfer *receive, int tag);

/* For a receive that has matched a message of SIZE bytes. */
static inline void receive_set_outcome(struct transfer *receive, const struct packet *header,
                                       size_t size)
{
    if (UNLIKELY(receive->tag_stride))
        receive_skip_to_tag(receive, header->tag);
    receive->outcome = (struct outcome){.source = header->source, .tag = header->tag, .size = size};
    if (UNLIKELY(size > receive->payload.size)) {
        receive->outcome.error = MPI_ERR_TRUNCATE;
        receive->outcome.size = receive->payload.size;
        receive->outcome.detail = size;
    }
}

/* Whether the receiver wins an RTS with TERMS_CLAIM. One from ourselves is removed by its cancel.
 */
static inline bool rts_claim(struct endpoint *endpoint, const struct rts *rts)
{
    return endpoint->is_self || shm_claim(endpoint->shm.memory, rts->serial);
}

/* In place of the wire, for every packet to ourselves that matching sees. */
static inline void protocol_hand_to_self(struct endpoint *endpoint, const struct packet *header,
                                         const void *payload)
{
    wire_begin(&endpoint->wire, header, payload, header->size);
    vci_notify(endpoint->wire.vci);
}

/* protocol_send.c: tries the held sends again, after the answer to a request for a loan. */
void protocol_resume_held(struct endpoint *endpoint);

/* rendezvous.c, at the sender. The answers are ASK, CTS, OFFER, SHARE and FIN, for which it returns
 * as wire_begin does. */
void rendezvous_send_rts(struct endpoint *endpoint, struct transfer *send, bool lacks_credit);
bool rendezvous_handle_answer(struct endpoint *endpoint, const struct packet *header,
                              const void *payload);

/* rendezvous.c, at the receiver. The first answers an RTS without data that RECEIVE has matched,
 * and returns as transfer_finish does. The others are for the start and the end of DATA. */
bool rendezvous_accept(struct endpoint *endpoint, struct transfer *receive,
                       const struct packet *header, const struct rts *rts);
void rendezvous_begin_data(struct endpoint *endpoint, const struct packet *header);
void rendezvous_record_data(struct endpoint *endpoint, const struct transfer *receive);

/* rendezvous.c: the first SIZE bytes of PAYLOAD, or none if RDMA cannot take them as they lie. */
struct rdma_buffer rdma_buffer_of(const struct payload *payload, size_t size);

/* rendezvous.c: for a transfer that ends, whatever its state. */
void rendezvous_close_region(struct transfer *transfer);

/* send_cancel.c. A send with TERMS_CONFIRM goes into its index, so that an ASK can be answered. */
void send_cancel(struct transfer *send);
void send_index_add(struct transfer *send);
void send_confirm(struct endpoint *endpoint, const struct packet *ask);

/* send_cancel.c: the send that a CTS, an OFFER or a FIN is for. Call it once for each. */
struct transfer *send_take_answered(const struct endpoint *endpoint, const struct packet *answer);

/* protocol_receive.c: gives RECEIVE a message that has been taken out of matching, and frees that.
 * Returns as transfer_finish does. */
bool protocol_take_unexpected(struct transfer *receive, struct unexpected_message *unexpected);

/* protocol_receive.c: takes a message that nobody will receive out of matching, and frees it. */
void protocol_drop_unexpected(struct unexpected_message *unexpected);
