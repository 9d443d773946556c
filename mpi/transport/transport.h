/* transport: what p2p/ and the transports know of each other.
 *
 * A transport gives each VCI a port, and each port a wire to any VCI of any peer. A wire is an
 * ordered, reliable stream of packets in both directions. Matching and the protocols stay in p2p/.
 * No call here blocks, and each but `create_port` is made under the VCI's lock.
 *
 * network.c chooses among the transports that reach other nodes. Shared memory has wires like
 * theirs, but p2p/ sets those up and polls them through shm/shm.h, so that the calls can be
 * inlined. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "mpi/datatype/datatype.h"

enum {
    VCIS_MAX = 64,
    /* Beyond so many times the eager limit, a rendezvous adds less than a tenth to a message. */
    SPARE_EAGER_FACTOR = 4,
    /* The first piece of a packet that arrives has at least this much of its payload. */
    PACKET_FIRST_PIECE = 64,
    /* A process that exits need not wait until these two kinds have arrived. */
    PACKET_CREDIT = 247,         /* the amount is in place of a context */
    PACKET_FAILURE_NOTICE = 248, /* the struct peer_name of a process that has died */
    /* A process sends this kind before it exits, and waits until it `is_delivered`. So the
     * receiving transport should acknowledge it at once. */
    PACKET_FINALIZE = 249,
    /* The kinds from here on are the transports' own. */
    PACKET_KIND_RESERVED = 250,
};

/* A packet's header. A transport carries `context`, `source` and `tag` without reading them. */
struct packet {
    uint64_t context;
    int32_t source;
    int32_t tag;
    uint64_t size; /* of the payload that follows */
    uint64_t kind; /* below 65,536 */
};

struct outgoing {
    struct packet header;
    struct payload payload;
    size_t sent; /* bytes of the header and the payload together; the transport counts them */
};

static inline size_t outgoing_unsent_size(const struct outgoing *outgoing)
{
    return sizeof outgoing->header + outgoing->header.size - outgoing->sent;
}

struct queued_packet {
    struct list_link link;
    struct outgoing outgoing;
};

/* What a process has announced about leaving MPI. Once it has finalised, its exit is no failure. */
enum finalize_state {
    FINALIZE_STATE_NONE,
    FINALIZE_STATE_FOR_NOW,  /* it has closed its last session */
    FINALIZE_STATE_FOR_GOOD, /* it has called MPI_Finalize */
};

/* The first member of a transport's own struct for a wire. */
struct wire {
    const struct transport *transport;
    struct vci *vci; /* ours */
    int peer;
    int peer_vci;
    size_t spare_eager_limit; /* the transport's eager limit while there is credit to spare */
    size_t awaited;           /* payload of the current incoming packet that has yet to come */
    struct list backlog;      /* the queued packets that are not complete, oldest first */
    bool was_heard;           /* a network sets it once the peer has answered or sent anything */
    /* The TCP wire over which another transport's wire is set up, or NULL. */
    struct wire *control;
};

/* The first member of a transport's own struct for a VCI. */
struct transport_port {
    const struct transport *transport;
    struct vci *vci;
    int vci_index;
    int polls_to_skip; /* while all is quiet, a loop that spins may leave out so many */
    bool needs_polls;  /* to finish the packets that it has taken, even if the program computes */
    /* Where the wires to other jobs belong. It is this port, or one that this port polls. */
    struct transport_port *for_other_jobs;
};

struct transport {
    size_t wire_size;       /* of its own struct for a wire */
    const int *eager_limit; /* a longer message waits for its receive */

    const struct rdma_calls *rdma; /* NULL if it has none; see rdma.h */

    struct transport_port *(*create_port)(struct vci *vci, int vci_index);

    /* MPI has been finalised for good, and nothing more will be sent. May be NULL. */
    void (*close_port)(struct transport_port *port);

    /* WIRE has `wire_size` bytes, which are zero beyond the common fields. */
    void (*init_wire)(struct wire *wire, struct transport_port *port);

    /* Starts to connect, unless that has happened; `send` does so too. Polls do the rest. From then
     * on wire_lost is called if the peer cannot be reached, or goes. */
    void (*connect)(struct wire *wire);

    /* Whether there is a connection, or one is under way. */
    bool (*is_connected)(const struct wire *wire);

    /* For a wire with no backlog. Sends what it can at once, and keeps no pointer. True if the
     * packet is complete, which means that the rest needs neither its memory nor a call of the
     * program's. Otherwise the caller puts it in the backlog. */
    bool (*send)(struct wire *wire, struct outgoing *outgoing);

    /* Called in each poll while there is a backlog. Works on that, and calls wire_sent for each
     * packet that it completes. Returns whether anything moved. */
    bool (*flush)(struct wire *wire);

    /* Whether the complete packets have reached the peer's node, so that our exit loses none. It
     * may have to ask the peer, and is then false until a poll has brought the answer. */
    bool (*is_delivered)(const struct wire *wire);

    /* Where `is_delivered` has to ask, and otherwise NULL. Tells the peers what has come, for a
     * port that may not be polled for long. */
    void (*acknowledge)(struct transport_port *port);

    /* Hands on what has arrived, and returns whether anything moved. Unless THOROUGH it may
     * do nothing for a few microseconds after it has found nothing, for the sake of messages inside
     * the node. */
    bool (*poll)(struct transport_port *port, bool thorough);

    /* Returns a descriptor that is readable when `poll` or `flush` has work. That holds until a
     * poll moves something. For work that no descriptor shows, it shortens *DURATION. */
    int (*prepare_to_sleep)(struct transport_port *port, int64_t *duration);
};

/* The `flush` of a transport that needs only further calls of `send`. */
bool wire_flush_by_sending(struct wire *wire);

/* p2p/ provides the rest. */

/* Changes the port's `needs_polls`. */
void port_set_needs_polls(struct transport_port *port, bool needs_polls);

/* The next poll has work that the descriptor does not show. */
void port_has_news(struct transport_port *port);

/* Transports call these only from `poll` and `flush`. */

/* Makes the wire if there is none yet. */
struct wire *wire_for(struct vci *vci, int peer, int peer_vci);

/* A packet of the backlog is complete. This takes it out and frees it. */
void wire_sent(struct wire *wire, struct queued_packet *packet);

/* A packet's first piece, and each later one. `awaited` already leaves the piece out. True if the
 * caller of the poll may have what it waits for, so that the poll should end soon. */
bool wire_begin(struct wire *wire, const struct packet *header, const void *piece, size_t length);
bool wire_continue(struct wire *wire, const void *piece, size_t length);

/* Where all the awaited bytes can be put directly, or NULL. wire_continue then gets no piece. */
void *wire_destination(struct wire *wire);

/* Nothing more will arrive or leave. TROUBLE says why the peer cannot be reached, and is NULL if
 * the peer has simply gone. */
void wire_lost(struct wire *wire, const char *trouble);
