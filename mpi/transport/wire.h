/* wire: an ordered stream of packets to and from one VCI of one peer. This is all that the
 * transports and p2p/ know of each other. Every call is made under the VCI's lock. */
#pragma once

#include "mpi/datatype/datatype.h"

enum {
    VCIS_MAX = 64,
    /* The first piece of a packet that arrives has at least this much of its payload. */
    PACKET_FIRST_PIECE = 64,
    /* The kinds from here on are the transports' own. */
    PACKET_KIND_RESERVED = 250,
};

/* The header, whose fields but `size` mean nothing to a transport. */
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
    size_t sent; /* of the header and the payload together */
};

/* What a process has said of its end. Once it has said anything, its exit is no death. */
enum finalize_state {
    FINALIZE_STATE_NONE,
    FINALIZE_STATE_FOR_NOW,  /* it has closed its last session */
    FINALIZE_STATE_FOR_GOOD, /* it has called MPI_Finalize */
};

struct wire {
    const struct transport *transport;
    struct vci *vci; /* ours */
    int peer;
    int peer_vci;
    size_t awaited; /* payload of the current incoming packet that has yet to come */
};

struct transport {
    /* Sends what it can at once. True when the rest needs no further call of ours to arrive. */
    bool (*push)(struct wire *wire, struct outgoing *outgoing);

    /* Makes sure that wire_lost is called if the peer has gone or goes. */
    void (*watch)(struct wire *wire);

    enum finalize_state (*finalize_state)(const struct wire *wire);
};

/* The rest is what the transports call, only while they are polled, and p2p/ provides. */

/* Makes the wire if there is none yet. */
struct wire *wire_for(struct vci *vci, int peer, int peer_vci);

/* A packet's first piece, and each later one. `awaited` already leaves the piece out. True if the
 * caller of the poll may have what it waits for, so that the poll should end soon. */
bool wire_begin(struct wire *wire, const struct packet *header, const void *piece, size_t length);
bool wire_continue(struct wire *wire, const void *piece, size_t length);

/* Where all the awaited bytes can be put directly, or NULL. wire_continue then gets no piece. */
void *wire_destination(struct wire *wire);

/* Nothing more will arrive. */
void wire_lost(struct wire *wire);
