/* shm: wires inside a node. Each direction is a ring, which its sender makes on first use.
 *
 * A ring has slots of one cache line. A slot's stamp, which says that it is filled, shares that
 * line with the header and a small payload, so such a message costs one transfer between cores.
 * Longer payloads go through a second ring, of bytes, in pieces that the two sides copy at the same
 * time. */
#pragma once

#include "mpi/datatype/small_copy.h"
#include "mpi/transport/shm/doorbell.h"

enum {
    RING_SLOTS = 256,
    SLOT_PAYLOAD = 32,
    RING_PAGE = 4096,
    RING_CLAIMS = 256,
};

/* The header's fields are those of a packet, packed closer. */
struct ring_slot {
    uint64_t context;
    int32_t source;
    int32_t tag;
    uint64_t size;
    uint16_t kind;
    uint16_t length;        /* of this piece, which is in the byte ring unless it fits here */
    _Atomic uint32_t stamp; /* how many slots had been filled, with this one */
    char payload[SLOT_PAYLOAD];
};

struct ring {
    uint64_t next; /* on the stack of new rings */
    int sender;
    int sender_vci;
    _Alignas(CACHE_LINE) _Atomic uint32_t slots_taken;
    _Atomic uint32_t bytes_taken;
    _Alignas(CACHE_LINE) _Atomic uint64_t shared_copy; /* for cma.c */
    _Alignas(CACHE_LINE) _Atomic uint64_t withdrawn;   /* likewise */
    _Alignas(CACHE_LINE) struct ring_slot slots[RING_SLOTS];
    _Atomic uint64_t claims[RING_CLAIMS]; /* the number that can be claimed there, or 0 */
    _Alignas(RING_PAGE) char bytes[];
};

/* One side's position in a ring. Both count up, and wrap. */
struct ring_end {
    struct ring *ring;
    uint32_t slots;
    uint32_t bytes;
};

struct shm_wire {
    struct wire wire;
    struct ring_end out;
    uint32_t slot_limit; /* how far `out` may go, when we last looked */
    uint32_t byte_limit;
    uint32_t sent_at_last_read;
    struct mailbox *mailbox; /* the peer's */
    struct ring_end in;
    struct shm_port *port;
    int local_rank;
};

/* The rings that lead to one VCI. */
struct shm_port {
    struct vci *vci;
    int index;
    struct mailbox *mailbox;
    struct shm_wire **senders;
    size_t sender_count;
};

extern HIDDEN const struct transport shm_transport;

void shm_port_init(struct shm_port *port, struct vci *vci, int index);

/* The common fields of the wire are set. */
void shm_wire_init(struct shm_wire *wire, struct shm_port *port, int local_rank);

/* Both return whether anything came. */
bool shm_attach_new_rings(struct shm_port *port);
bool shm_read(struct shm_wire *wire);

/* Calls wire_lost if the peer has ended, after it has handed on what the peer left in the ring. */
void shm_check_peer(struct shm_wire *wire);

/* Publishes NUMBER, which is not 0 and new on this wire, so that exactly one of the two sides can
 * claim it. False if there is no room, since too many are unclaimed. */
bool shm_open_claim(struct shm_wire *wire, uint64_t number);

/* Whether we are first. END is `out` at the side that has published it, and `in` at the other. */
bool shm_claim(const struct ring_end *end, uint64_t number);

static inline struct ring_slot *ring_next_slot(const struct ring_end *end)
{
    return &end->ring->slots[end->slots % RING_SLOTS];
}

static inline bool shm_has_incoming(const struct shm_wire *wire)
{
    struct ring_slot *slot = ring_next_slot(&wire->in);
    return atomic_load_explicit(&slot->stamp, memory_order_acquire) == wire->in.slots + 1;
}

static inline bool shm_poll(struct shm_port *port)
{
    bool moved = false;
    if (UNLIKELY(atomic_load_explicit(&port->mailbox->new_rings, memory_order_relaxed)))
        moved = shm_attach_new_rings(port);
    for (size_t i = 0; i < port->sender_count; i++)
        if (shm_has_incoming(port->senders[i]))
            moved |= shm_read(port->senders[i]);
    return moved;
}

/* Only writes to the slot: a read would fetch its line twice from the core that polls it. */
static inline void shm_publish(struct shm_wire *wire, struct ring_slot *slot,
                               const struct packet *header, size_t length)
{
    slot->context = header->context;
    slot->source = header->source;
    slot->tag = header->tag;
    slot->size = header->size;
    slot->kind = header->kind;
    slot->length = length;
    atomic_store_explicit(&slot->stamp, ++wire->out.slots, memory_order_release);
    doorbell_ring(wire->mailbox);
}

/* The shortest way for a packet that fits in a slot. False: it may need `send`. */
static inline bool shm_try_small(struct shm_wire *wire, struct packet header, const void *payload)
{
    if (UNLIKELY(wire->out.slots == wire->slot_limit))
        return false;
    struct ring_slot *slot = ring_next_slot(&wire->out);
    copy_small(slot->payload, payload, header.size);
    shm_publish(wire, slot, &header, header.size);
    return true;
}
