/* The receiver's side of shm.h. */
#include "mpi/transport/shm/shm.h"
#include "mpi/wireup/peers.h"

enum {
    PORT_SLOTS = INBOX_SLOTS + PORT_RINGS * RING_SLOTS
};

_Static_assert(PORT_SLOTS <= UINT16_MAX, "a sequence number names one of the unread pieces");

NOT_INLINED static void find_sender(struct shm_port *port, struct queue_reader *reader)
{
    uint32_t id = reader->sender = reader->next->sender;
    struct wire *wire = wire_for(port->vci, job.local_peers[port_local_rank(id)], port_vci(id));
    reader->wire = CONTAINER_OF(wire, struct shm_wire, wire);
}

/* The oldest unread piece of the port is always first in its queue, and in turn. */
HOT bool is_in_turn(struct shm_port *port, struct queue_reader *reader)
{
    if (UNLIKELY(reader->next->sender != reader->sender))
        find_sender(port, reader);
    return reader->next->sequence == reader->wire->pieces_read;
}

HOT void release_slot(struct queue_reader *reader)
{
    struct queue_position at = {reader->at.slots + 1, reader->at.bytes};
    reader->at.slots = at.slots;
    reader->next = queue_slot_at(&reader->queue, at.slots);
    atomic_store_explicit(&reader->queue.counts->taken, at, memory_order_release);
}

/* Returns as wire_begin does. */
HOT bool read_piece(struct shm_port *port, struct queue_reader *reader)
{
    const struct queue_slot *slot = reader->next;
    struct wire *wire = &reader->wire->wire;
    size_t length = slot->length;
    size_t size = length;
    const char *piece = slot->payload;
    if (length > SLOT_PAYLOAD) {
        size = slot->size;
        if (slot->buffer) {
            piece = port_buffer(slot->buffer, buffer_class_for(length));
        } else {
            piece = queue_bytes_at(&reader->queue, slot->start);
            reader->at.bytes = queue_end_of_piece(slot->start, length);
        }
    }
    reader->wire->pieces_read++;
    bool enough;
    if (wire->awaited == 0) {
        struct packet header = {slot->context, slot->source, slot->tag, size, slot->kind};
        wire->awaited = size - length;
        enough = wire_begin(wire, &header, piece, length);
    } else {
        wire->awaited -= length;
        enough = wire_continue(wire, piece, length);
    }
    if (length > SLOT_PAYLOAD) {
        int size_class = buffer_class_for(length);
        reply_buffers_keep(&port->buffers[size_class], slot->buffer, size_class);
    }
    release_slot(reader);
    return enough;
}

/* In a ping-pong, fetching the slot for our answer can overlap with everything that precedes it. */
static void expect_answer(struct shm_wire *wire)
{
    if (wire->pieces_sent == wire->sent_at_last_read || !wire->ring.slots)
        return;
    wire->sent_at_last_read = wire->pieces_sent;
    prefetch_for_write((const char *)queue_slot_at(&wire->ring, wire->ring_at.slots));
}

NOT_INLINED static void wake_waiters(struct port_memory *memory)
{
    atomic_store(&memory->has_waiters, false);
    for (int rank = 0; rank < job.local_size; rank++) {
        uint64_t vcis = memory->waiters[rank] ? atomic_exchange(&memory->waiters[rank], 0) : 0;
        for (; vcis; vcis &= vcis - 1)
            doorbell_ring(&node->ranks[rank].mailboxes[__builtin_ctzll(vcis)]);
    }
}

bool shm_read(struct shm_port *port, struct queue_reader *reader)
{
    if (!is_in_turn(port, reader))
        return false;
    expect_answer(reader->wire);
    /* At most to the end of the lap, so that a fast sender cannot keep us from the others. */
    while (!read_piece(port, reader) && reader->next != reader->queue.slots &&
           queue_has_incoming(reader) && is_in_turn(port, reader))
        continue;
    if (reader == port->readers) {
        if (UNLIKELY(atomic_load_explicit(&port->memory->has_waiters, memory_order_relaxed)))
            wake_waiters(port->memory);
    } else if (UNLIKELY(reader->next == reader->queue.slots) && node->any_has_gone) {
        /* A rank that its rings keep busy never waits long enough to check for failures. */
        shm_skip_abandoned(port);
    }
    return true;
}

/* A writer names its next slot only after it has filled this one, so the stamp is checked again. */
static bool is_abandoned(const struct shm_port *port, const struct queue_reader *inbox)
{
    return !queue_has_incoming(inbox) && !port_has_writer(port->id, inbox->at.slots) &&
           !queue_has_incoming(inbox);
}

bool shm_skip_abandoned(struct shm_port *port)
{
    struct queue_reader *inbox = port->readers;
    struct queue_position reserved = atomic_load(&inbox->queue.counts->reserved);
    uint32_t before = inbox->at.slots;
    while (inbox->at.slots != reserved.slots && is_abandoned(port, inbox))
        release_slot(inbox);
    /* Nothing says which bytes such a slot had. They are freed with the next ones, or here. */
    if (inbox->at.slots == reserved.slots) {
        inbox->at = reserved;
        atomic_store(&inbox->queue.counts->taken, reserved);
    }
    return inbox->at.slots != before;
}

void shm_close_wire(struct shm_wire *wire)
{
    struct shm_port *port = wire->port;
    struct queue_reader *inbox = port->readers;
    struct queue_position reserved = atomic_load(&inbox->queue.counts->reserved);
    /* Each round takes the oldest piece at least. Other senders may never stop. */
    for (int round = 0; round < PORT_SLOTS && (shm_skip_abandoned(port) || shm_poll(port)); round++)
        continue;
    if ((int32_t)(inbox->at.slots - reserved.slots) >= 0)
        wire_lost(&wire->wire, NULL);
}
