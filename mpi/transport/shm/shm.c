#include "mpi/transport/shm/shm.h"

#include "base/list.h"
#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/peers.h"

#include <sys/param.h>

enum {
    PIECE_SMALL = 8 << 10,
    PIECE_LARGE = 16 << 10,
    PREFETCH_MAX = 2 << 10,
    PIECE_ALIGNMENT = 64,
    RING_BYTES_MIN = 32 << 10,
    RING_BYTES_MAX = 256 << 10,
    RING_BYTES_PER_RANK = 4 << 20,
};

_Static_assert((int)SLOT_PAYLOAD <= (int)SMALL_COPY_MAX, "copy_small fills a slot");
_Static_assert(sizeof(struct ring_slot) == 64, "a slot is one cache line");
_Static_assert((int)PIECE_ALIGNMENT >= (int)PACKET_FIRST_PIECE, "the ring's end cuts pieces");

/* The size of every byte ring: a power of two, smaller on nodes with many ranks. */
static uint32_t ring_bytes;

static uint32_t aligned(size_t length)
{
    return (length + PIECE_ALIGNMENT - 1) / PIECE_ALIGNMENT * PIECE_ALIGNMENT;
}

/* Block copies are fastest from and to whole pages. */
static uint32_t start_of_piece(const struct ring_end *end, size_t length)
{
    return length < RING_PAGE ? end->bytes : (end->bytes + RING_PAGE - 1) / RING_PAGE * RING_PAGE;
}

void shm_port_init(struct shm_port *port, struct vci *vci, int index)
{
    if (!ring_bytes) {
        ring_bytes = RING_BYTES_MAX;
        while (ring_bytes > RING_BYTES_MIN &&
               ring_bytes > (uint32_t)RING_BYTES_PER_RANK / job.local_size)
            ring_bytes /= 2;
    }
    *port = (struct shm_port){
        .vci = vci, .index = index, .mailbox = &node->ranks[job.local_rank].mailboxes[index]};
}

void shm_wire_init(struct shm_wire *wire, struct shm_port *port, int local_rank)
{
    wire->port = port;
    wire->local_rank = local_rank;
    wire->mailbox = &node->ranks[local_rank].mailboxes[wire->wire.peer_vci];
}

static struct ring *map_ring(uint64_t offset)
{
    struct error err;
    struct ring *ring = shm_segment_map(offset, sizeof *ring + ring_bytes, &err);
    if (!ring)
        error_fatal("%s", err.text);
    return ring;
}

static void create_ring(struct shm_wire *wire)
{
    struct error err;
    uint64_t offset = shm_segment_allocate(sizeof(struct ring) + ring_bytes, &err);
    if (!offset)
        error_fatal("%s", err.text);
    struct ring *ring = wire->out.ring = map_ring(offset);
    ring->sender = job.self.rank;
    ring->sender_vci = wire->port->index;
    uint64_t top = atomic_load(&wire->mailbox->new_rings);
    do
        ring->next = top;
    while (!atomic_compare_exchange_weak(&wire->mailbox->new_rings, &top, offset));
}

bool shm_attach_new_rings(struct shm_port *port)
{
    for (uint64_t offset = atomic_exchange(&port->mailbox->new_rings, 0); offset;) {
        struct ring *ring = map_ring(offset);
        struct wire *plain = wire_for(port->vci, ring->sender, ring->sender_vci);
        struct shm_wire *wire = CONTAINER_OF(plain, struct shm_wire, wire);
        wire->in.ring = ring;
        port->senders = memory_grow(port->senders, port->sender_count, sizeof *port->senders);
        port->senders[port->sender_count++] = wire;
        offset = ring->next;
    }
    return true;
}

/* Looks at the receiver's counts only when it must, since that takes their cache line from it. */
static bool has_room(struct shm_wire *wire, uint32_t bytes)
{
    if (wire->out.slots != wire->slot_limit && wire->byte_limit - wire->out.bytes >= bytes)
        return true;
    if (!wire->out.ring)
        create_ring(wire);
    struct ring *ring = wire->out.ring;
    wire->slot_limit = atomic_load_explicit(&ring->slots_taken, memory_order_acquire) + RING_SLOTS;
    wire->byte_limit = atomic_load_explicit(&ring->bytes_taken, memory_order_acquire) + ring_bytes;
    return wire->out.slots != wire->slot_limit && wire->byte_limit - wire->out.bytes >= bytes;
}

bool shm_open_claim(struct shm_wire *wire, uint64_t number)
{
    if (!wire->out.ring)
        create_ring(wire);
    uint64_t vacant = 0;
    return atomic_compare_exchange_strong(&wire->out.ring->claims[number % RING_CLAIMS], &vacant,
                                          number);
}

bool shm_claim(const struct ring_end *end, uint64_t number)
{
    return atomic_compare_exchange_strong(&end->ring->claims[number % RING_CLAIMS], &number, 0);
}

/* A processor's block copy writes whole lines without fetching them from the other core first,
 * which the small stores of a pack loop cannot. So those go to memory of our own. */
static void pack_piece(const struct payload *payload, size_t offset, char *to, size_t length)
{
    _Alignas(PIECE_ALIGNMENT) char packed[PIECE_SMALL];
    payload_read(payload, offset, packed, length);
    memcpy(to, packed, length);
}

static bool push_piece(struct shm_wire *wire, struct outgoing *outgoing, size_t most)
{
    size_t offset = outgoing->sent ? outgoing->sent - sizeof outgoing->header : 0;
    size_t length = MIN(outgoing->header.size - offset, most);
    uint32_t start = start_of_piece(&wire->out, length);
    uint32_t place = start & (ring_bytes - 1);
    length = MIN(length, ring_bytes - place);
    uint32_t bytes = length > SLOT_PAYLOAD ? start + aligned(length) - wire->out.bytes : 0;
    if (!has_room(wire, bytes))
        return false;
    struct ring_slot *slot = ring_next_slot(&wire->out);
    char *to = bytes ? wire->out.ring->bytes + place : slot->payload;
    if (outgoing->payload.type)
        pack_piece(&outgoing->payload, offset, to, length);
    else
        payload_read(&outgoing->payload, offset, to, length);
    wire->out.bytes += bytes;
    shm_publish(wire, slot, &outgoing->header, length);
    outgoing->sent = sizeof outgoing->header + offset + length;
    return true;
}

/* Takes the cache lines for the next message of this size from the receiver's cache now, while
 * nobody waits for that. */
static void prefetch_lines(const struct shm_wire *wire, size_t size)
{
    size = MIN(size, wire->byte_limit - wire->out.bytes);
    for (uint32_t ahead = 0; ahead < size; ahead += PIECE_ALIGNMENT)
        prefetch_for_write(wire->out.ring->bytes + ((wire->out.bytes + ahead) & (ring_bytes - 1)));
}

static bool send_packet(struct wire *plain, struct outgoing *outgoing)
{
    struct shm_wire *wire = CONTAINER_OF(plain, struct shm_wire, wire);
    size_t size = outgoing->header.size;
    /* The receiver starts sooner with small pieces, and both copy faster with large ones. */
    bool is_long = size > PIECE_LARGE && ring_bytes > RING_BYTES_MIN && !outgoing->payload.type;
    size_t most = is_long ? PIECE_LARGE : PIECE_SMALL;
    while (outgoing->sent < sizeof outgoing->header + size)
        if (!push_piece(wire, outgoing, most))
            return false;
    if (size > SLOT_PAYLOAD && size <= PREFETCH_MAX)
        prefetch_lines(wire, size);
    return true;
}

/* Returns as wire_begin does. */
HOT bool read_piece(struct shm_wire *wire)
{
    struct ring *ring = wire->in.ring;
    const struct ring_slot *slot = ring_next_slot(&wire->in);
    size_t length = slot->length;
    const char *piece = slot->payload;
    if (length > SLOT_PAYLOAD) {
        uint32_t start = start_of_piece(&wire->in, length);
        piece = ring->bytes + (start & (ring_bytes - 1));
        wire->in.bytes = start + aligned(length);
    }
    bool enough;
    if (wire->wire.awaited == 0) {
        struct packet header = {slot->context, slot->source, slot->tag, slot->size, slot->kind};
        wire->wire.awaited = header.size - length;
        enough = wire_begin(&wire->wire, &header, piece, length);
    } else {
        wire->wire.awaited -= length;
        enough = wire_continue(&wire->wire, piece, length);
    }
    atomic_store_explicit(&ring->bytes_taken, wire->in.bytes, memory_order_release);
    atomic_store_explicit(&ring->slots_taken, ++wire->in.slots, memory_order_release);
    return enough;
}

/* In a ping-pong, fetching the slot for our answer can overlap with everything that precedes it. */
static void expect_answer(struct shm_wire *wire)
{
    if (wire->out.slots == wire->sent_at_last_read)
        return;
    wire->sent_at_last_read = wire->out.slots;
    prefetch_for_write((const char *)ring_next_slot(&wire->out));
}

bool shm_read(struct shm_wire *wire)
{
    expect_answer(wire);
    /* At most one lap, so that a fast sender cannot keep us from the others. */
    for (int count = 1; !read_piece(wire) && count < RING_SLOTS && shm_has_incoming(wire); count++)
        continue;
    doorbell_ring(wire->mailbox);
    return true;
}

void shm_check_peer(struct shm_wire *wire)
{
    if (!shm_segment_has_gone(wire->local_rank))
        return;
    shm_attach_new_rings(wire->port);
    while (wire->in.ring && shm_has_incoming(wire))
        read_piece(wire);
    wire_lost(&wire->wire, NULL);
}

static bool always(const struct wire *wire UNUSED)
{
    return true;
}

const struct transport shm_transport = {
    .wire_size = sizeof(struct shm_wire),
    .eager_limit = &cvars.shm_eager_limit,
    .is_connected = always,
    .send = send_packet,
    .flush = wire_flush_by_sending,
    .is_delivered = always,
};
