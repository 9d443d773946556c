/* shm: wires inside a node. Neither a port's memory nor the cost of its poll grows with the ranks.
 *
 * All senders share the port's inbox, a queue in which they reserve room by compare-and-swap. That
 * instruction waits for the sender's earlier stores, which halves the rate of small messages or
 * worse. So a port also has a few rings: queues that a busy sender leases, and then has to itself.
 * Each piece may take either way. Pieces are numbered, and the receiver leaves a queue alone while
 * its first piece is out of turn.
 *
 * The memory is the receiver's, so one that stays outside MPI holds up only its own messages.
 *
 *   shm.c            sets up ports and wires; claims
 *   shm_send.c       cuts packets into pieces, and finds room for them
 *   shm_receive.c    reads the queues, and gets past the slots of senders that have died
 *   ring_lease.c     decides who has a ring
 *   reply_buffers.c  memory outside the queues, which is faster for traffic in both directions */
#pragma once

#include "mpi/datatype/small_copy.h"
#include "mpi/transport/shm/doorbell.h"
#include "mpi/transport/shm/reply_buffers.h"

struct shm_wire {
    struct wire wire;

    /* Without a lease, all three are zero. */
    struct shm_queue ring;
    struct queue_position ring_at;
    uint32_t slot_limit; /* how far `ring_at` may go, when we last looked */

    uint16_t pieces_sent;
    uint16_t pieces_read;
    uint16_t sent_at_last_read;
    int local_rank;
    struct shm_port *port;

    /* These three are the peer's. */
    struct mailbox *mailbox;
    struct port_memory *memory;
    struct shm_queue inbox;
    uint32_t bytes_until_mapped; /* see shm_send.c */

    /* ring_lease.c */
    int ring_index;
    uint32_t period;
    uint32_t packets_in_period; /* the small ones, while it had no ring */
    uint32_t period_start;      /* ring_at.slots then */
    struct list_link in_leases;
};

/* The receiver's side of a queue. */
struct queue_reader {
    const struct queue_slot *next;
    struct queue_position at;
    uint32_t sender; /* of the last piece */
    struct shm_wire *wire;
    struct shm_queue queue;
};

struct shm_port {
    struct vci *vci;
    uint32_t id;
    struct mailbox *mailbox;
    struct port_memory *memory;
    uint64_t *open_claims; /* by place: a number that may not have been claimed yet, or 0 */

    /* ring_lease.c */
    struct list leases;
    uint32_t period;
    uint32_t sent_in_period;

    struct queue_reader readers[1 + PORT_RINGS]; /* the inbox comes first */
    struct reply_buffers buffers[BUFFER_CLASSES];
};

extern HIDDEN const struct transport shm_transport;

void shm_port_init(struct shm_port *port, struct vci *vci, int index);

/* The common fields of the wire are set. */
void shm_wire_init(struct shm_wire *wire, struct shm_port *port, int local_rank);

/* The transport's `send`. */
bool shm_send(struct wire *wire, struct outgoing *outgoing);

/* For a queue whose next slot is filled. Returns whether it was that piece's turn. */
bool shm_read(struct shm_port *port, struct queue_reader *reader);

/* Frees the inbox of slots that senders reserved before they died. Returns whether it had any. */
bool shm_skip_abandoned(struct shm_port *port);

/* For a peer that has gone: hands on what it has left, and calls wire_lost. It has to be called
 * again later if another sender's unfinished slot is in the way. */
void shm_close_wire(struct shm_wire *wire);

/* Finds a place for NUMBER, which is higher than any before, so that exactly one of the port and
 * the peer that learns of it can claim it. False if an earlier number still has its place. */
bool shm_open_claim(struct shm_port *port, uint64_t number);

/* Whether we are first. OWNER is the `memory` of our port, or of the wire. */
bool shm_claim(struct port_memory *owner, uint64_t number);

static inline bool queue_has_incoming(const struct queue_reader *reader)
{
    return atomic_load_explicit(&reader->next->stamp, memory_order_acquire) == reader->at.slots + 1;
}

static inline bool shm_poll(struct shm_port *port)
{
    bool moved = false;
    int rings = atomic_load_explicit(&port->mailbox->rings_used, memory_order_relaxed);
    for (struct queue_reader *reader = port->readers; reader <= &port->readers[rings]; reader++)
        if (queue_has_incoming(reader))
            moved |= shm_read(port, reader);
    return moved;
}

/* Only writes to the slot: a read would fetch its line twice from the core that polls it. */
static inline void shm_publish(struct shm_wire *wire, struct queue_slot *slot, uint32_t stamp,
                               const struct packet *header, size_t length)
{
    slot->context = header->context;
    slot->source = header->source;
    slot->tag = header->tag;
    slot->kind = header->kind;
    slot->sequence = wire->pieces_sent++;
    slot->sender = wire->port->id;
    slot->length = length;
    atomic_store_explicit(&slot->stamp, stamp, memory_order_release);
    doorbell_ring(wire->mailbox);
}

/* The shortest way for a packet that fits in a slot. False: it may need `send`. */
static inline bool shm_try_small(struct shm_wire *wire, struct packet header, const void *payload)
{
    if (UNLIKELY(wire->ring_at.slots == wire->slot_limit))
        return false;
    struct queue_slot *slot = &wire->ring.slots[wire->ring_at.slots % RING_SLOTS];
    copy_small(slot->payload, payload, header.size);
    shm_publish(wire, slot, ++wire->ring_at.slots, &header, header.size);
    return true;
}
