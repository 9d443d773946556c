/* endpoint: a VCI's state for one VCI of one peer: the wire, the transfers that are under way on
 * it, and the credit for eager messages. */
#pragma once

#include "mpi/p2p/pipeline.h"
#include "mpi/p2p/vci.h"
#include "mpi/transport/shm/copy_tuner.h"

/* What gets the rest of the packet that is coming in. If neither, it is dropped. */
struct receive_sink {
    struct transfer *transfer;
    struct unexpected_message *unexpected;
    size_t offset;
    bool is_rendezvous;
    struct packet answer; /* to send after the last piece, if its kind is PACKET_FIN */
};

/* A sender's request for more credit; see credit.h. */
struct borrowing {
    bool is_asking;
    bool is_refused;   /* no credit has come since it last asked */
    int64_t set_aside; /* the credit while it asks, which no send may spend out of turn */
    int64_t limit;     /* by the last answer */
};

struct endpoint {
    bool is_local;
    bool is_self; /* it leads to this very VCI, so its messages need not take the wire */
    bool lost;
    enum finalize_state finalize_state; /* by a remote peer's last PACKET_FINALIZE */
    int notices_sent;
    int64_t credit; /* for eager messages; the receiver returns it as they are received */
    int64_t owed;   /* credit that we have yet to return */
    struct list
        held; /* sends that wait for the answer to our request for a loan, or are deferred */
    struct task deferral; /* starts the deferred sends; has no function while it is in no list */
    struct receive_sink sink;
    bool is_nontemporal;         /* for the current or last rendezvous; see nontemporal.h */
    bool follows_direct_copy;    /* the data that is arriving had to wait for one of its sender */
    struct copy_tuner tuners[2]; /* by is_nontemporal */
    int rendezvous_count;        /* that have had a CTS, and await DATA */
    int64_t rendezvous_since;    /* when the oldest of them became the oldest */
    struct list transfers;       /* those in TRANSFER_RTS_SENT or a later state */
    int detached;                /* sends that go on from a copy */
    struct pipelines pipelines;
    struct borrowing borrowing;
    int64_t lent; /* to the peer, beyond its first credit */
    struct gathered gathered;
    struct list_link in_backlogged;
    struct list_link in_vci;
    struct endpoint *sibling; /* to the same peer's next VCI */
    /* It comes last, since the transport says how long it is. */
    union {
        struct wire wire;
        struct shm_wire shm;
    };
};

/* Makes it on first use. */
struct endpoint *endpoint_find(struct vci *vci, int peer, int peer_vci);

/* To the peer's default VCI, or NULL. */
static inline struct endpoint *endpoint_if_made(const struct vci *vci, int peer)
{
    return LIKELY(peer < vci->endpoint_count) ? vci->endpoints[peer] : NULL;
}

static inline struct endpoint *endpoint_for(struct vci *vci, int peer)
{
    struct endpoint *endpoint = endpoint_if_made(vci, peer);
    return LIKELY(endpoint) ? endpoint : endpoint_find(vci, peer, VCI_DEFAULT);
}

static inline struct endpoint *endpoint_of_rank(const struct comm *comm, int rank)
{
    int peer = group_peer(comm->peers, rank);
    int peer_vci = comm_peer_vci(comm, rank);
    struct endpoint *endpoint = endpoint_if_made(comm->vci, peer);
    while (endpoint && endpoint->wire.peer_vci != peer_vci)
        endpoint = endpoint->sibling;
    return LIKELY(endpoint) ? endpoint : endpoint_find(comm->vci, peer, peer_vci);
}

static inline enum finalize_state endpoint_finalize_state(const struct endpoint *endpoint)
{
    return endpoint->is_local ? node->ranks[endpoint->shm.local_rank].finalize_state
                              : endpoint->finalize_state;
}

static inline bool endpoint_is_connected(const struct endpoint *endpoint)
{
    return endpoint->wire.transport->is_connected(&endpoint->wire);
}

static inline bool endpoint_is_delivered(const struct endpoint *endpoint)
{
    return endpoint->wire.transport->is_delivered(&endpoint->wire);
}

/* Sends a packet with a small payload, which it copies if it must. */
void endpoint_send_control(struct endpoint *endpoint, struct packet header, const void *payload);

/* For a peer that is lost. The sends that were held join `transfers`. */
void endpoint_drop_backlog(struct endpoint *endpoint);

/* Puts COPY, which has another payload with the same bytes, in the place of a send that is not
 * done. */
void endpoint_replace(struct endpoint *endpoint, struct transfer *send, struct transfer *copy);

/* Puts a transfer among those that fail if the peer is lost. */
void endpoint_adopt(struct endpoint *endpoint, struct transfer *transfer,
                    enum transfer_state state);

/* Ends a transfer that no list holds. Returns whether a thread may be waiting for just this. */
static inline bool transfer_finish(struct transfer *transfer)
{
    transfer->state = TRANSFER_DONE;
    if (!transfer->finished)
        return true;
    transfer->finished(transfer);
    return false;
}

/* The same for one that was adopted. */
static inline bool transfer_finish_adopted(struct transfer *transfer)
{
    list_remove(&transfer->endpoint->transfers, &transfer->link);
    return transfer_finish(transfer);
}

bool endpoint_send_slowly(struct endpoint *endpoint, struct outgoing *outgoing,
                          struct transfer *transfer);

/* Sends a packet whose payload is that of TRANSFER, and finishes TRANSFER when it has gone.
 * Returns as transfer_finish does. Copies field by field, for the reason in Makefile.inc. */
HOT bool endpoint_send_transfer(struct endpoint *endpoint, struct packet header,
                                struct transfer *transfer)
{
    const struct payload *payload = &transfer->payload;
    struct outgoing outgoing = {
        .header = {header.context, header.source, header.tag, header.size, header.kind},
        .payload = {payload->base, payload->type, payload->size},
    };
    if (endpoint->is_local && !endpoint->wire.backlog.first && shm_send(&endpoint->wire, &outgoing))
        return transfer_finish(transfer);
    return endpoint_send_slowly(endpoint, &outgoing, transfer);
}
