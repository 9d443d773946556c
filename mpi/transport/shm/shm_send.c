/* The sender's side of shm.h. A long payload goes in pieces, which both sides copy at once. */
#include "mpi/transport/shm/ring_lease.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Linux has it from 5.14 on. */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

enum {
    LINE = 64,
    PAGE = 4096,
    RING_PACKET_MAX = 2 << 10,
    PIECE_MIN = 8 << 10,
};

_Static_assert((int)SLOT_PAYLOAD <= (int)SMALL_COPY_MAX, "copy_small fills a slot");
_Static_assert((int)LINE >= (int)PACKET_FIRST_PIECE, "pieces are cut at lines");

/* Room for a piece. */
struct reservation {
    uint32_t start;
    uint32_t length;
    uint32_t buffer; /* a reply buffer in place of `start`, or 0 */
    struct queue_position end;
};

/* Places a piece at AT, and shortens it at the end of the circle or of the free bytes. */
HOT bool place_piece(const struct shm_queue *queue, struct queue_position at,
                     struct queue_position taken, uint32_t length, struct reservation *room)
{
    if (at.slots - taken.slots >= queue->slot_count)
        return false;
    *room = (struct reservation){.length = length, .end = {at.slots + 1, at.bytes}};
    if (length <= SLOT_PAYLOAD)
        return true;
    /* Block copies are fastest from and to whole pages. */
    room->start = length < PAGE ? at.bytes : roundup(at.bytes, PAGE);
    uint32_t used = room->start - taken.bytes;
    length = MIN(length, queue->byte_count - (room->start & (queue->byte_count - 1)));
    if (used > queue->byte_count - MIN(length, PAGE))
        return false;
    room->length = MIN(length, queue->byte_count - used);
    room->end.bytes = queue_end_of_piece(room->start, room->length);
    return true;
}

static struct queue_position last_seen_taken(const struct shm_queue *queue)
{
    return atomic_load_explicit(&queue->counts->last_seen_taken, memory_order_acquire);
}

static struct queue_position look_at_taken(const struct shm_queue *queue)
{
    struct queue_position taken = atomic_load_explicit(&queue->counts->taken, memory_order_acquire);
    atomic_store_explicit(&queue->counts->last_seen_taken, taken, memory_order_release);
    return taken;
}

static bool reserve_in_ring(struct shm_wire *wire, uint32_t length, struct reservation *room)
{
    const struct shm_queue *ring = &wire->ring;
    if (wire->ring_at.slots == wire->slot_limit ||
        !place_piece(ring, wire->ring_at, last_seen_taken(ring), length, room)) {
        struct queue_position taken = look_at_taken(ring);
        uint32_t freed = taken.slots + RING_SLOTS - wire->slot_limit;
        wire->slot_limit += freed;
        ring_lease_count(wire->port, freed);
        if (!ring->slots || !place_piece(ring, wire->ring_at, taken, length, room))
            return false;
    }
    wire->ring_at = room->end;
    return true;
}

/* We name the slot before it is ours, so that the receiver can tell it from a dead sender's. */
static bool reserve_in_inbox(struct shm_wire *wire, uint32_t length, struct reservation *room)
{
    const struct shm_queue *inbox = &wire->inbox;
    _Atomic uint64_t *writing = &wire->port->memory->writing;
    uint32_t receiver = port_id(wire->local_rank, wire->wire.peer_vci);
    struct queue_position taken = last_seen_taken(inbox);
    for (bool has_looked = false;;) {
        struct queue_position at = atomic_load(&inbox->counts->reserved);
        if (place_piece(inbox, at, taken, length, room)) {
            atomic_store_explicit(writing, inbox_slot_name(receiver, at.slots),
                                  memory_order_release);
            if (atomic_compare_exchange_strong(&inbox->counts->reserved, &at, room->end))
                return true;
            atomic_store_explicit(writing, 0, memory_order_release);
        } else if (has_looked) {
            return false;
        } else {
            taken = look_at_taken(inbox);
            has_looked = true;
        }
    }
}

/* A page fault for each page would make the whole first lap several times slower. So a wire that
 * has carried a small part of the inbox maps all of it in one call. */
static void map_inbox(struct shm_wire *wire, size_t length)
{
    wire->bytes_until_mapped -= MIN(length, wire->bytes_until_mapped);
    if (wire->bytes_until_mapped > 0)
        return;
    char *start = (char *)wire->memory - (uintptr_t)wire->memory % getpagesize();
    madvise(start, wire->inbox.bytes + wire->inbox.byte_count - start, MADV_POPULATE_READ);
}

/* A sender polls once more after it has armed its doorbell, so it comes here before it sleeps. */
static void ask_for_room(struct shm_wire *wire)
{
    const struct shm_port *port = wire->port;
    if (!atomic_load_explicit(&port->mailbox->doorbell, memory_order_relaxed))
        return;
    atomic_fetch_or(&wire->memory->waiters[port_local_rank(port->id)],
                    (uint64_t)1 << port_vci(port->id));
    atomic_store(&wire->memory->has_waiters, true);
}

/* A processor's block copy writes whole lines without fetching them from the other core first,
 * which is twice as fast between distant cores. Whether memcpy uses it depends on the C library. */
static void write_lines(char *to, const char *from, size_t length)
{
#ifdef __x86_64__
    if (length >= PAGE && node->has_block_copy) {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
        return;
    }
#endif
    memcpy(to, from, length);
}

/* The small stores of a pack loop would fetch the lines, so those go to memory of our own. */
static void write_piece(const struct payload *payload, size_t offset, char *to, size_t length)
{
    _Alignas(LINE) char packed[PIECE_MIN];
    if (payload->type)
        payload_read(payload, offset, packed, length);
    write_lines(to, payload->type ? packed : payload->base + offset, length);
}

static size_t payload_sent(const struct outgoing *outgoing)
{
    return outgoing->sent ? outgoing->sent - sizeof outgoing->header : 0;
}

HOT void fill(struct shm_wire *wire, const struct shm_queue *queue, const struct reservation *room,
              struct outgoing *outgoing)
{
    size_t offset = payload_sent(outgoing);
    struct queue_slot *slot = queue_slot_at(queue, room->end.slots - 1);
    bool is_long = room->length > SLOT_PAYLOAD;
    char *to = slot->payload;
    if (room->buffer)
        to = port_buffer(room->buffer, buffer_class_for(room->length));
    else if (is_long)
        to = queue_bytes_at(queue, room->start);
    if (is_long && !(room->buffer && outgoing->payload.type))
        write_piece(&outgoing->payload, offset, to, room->length);
    else
        payload_read(&outgoing->payload, offset, to, room->length);
    if (is_long) {
        slot->size = outgoing->header.size;
        slot->start = room->start;
        slot->buffer = room->buffer;
    }
    shm_publish(wire, slot, room->end.slots, &outgoing->header, room->length);
    outgoing->sent = sizeof outgoing->header + offset + room->length;
}

/* Takes the cache lines for the next message of this size from the receiver's cache now, while
 * nobody waits for that. */
static void prefetch_lines(const struct shm_wire *wire, size_t size)
{
    const struct shm_queue *ring = &wire->ring;
    size = MIN(size, last_seen_taken(ring).bytes + ring->byte_count - wire->ring_at.bytes);
    for (uint32_t ahead = 0; ahead < size; ahead += LINE)
        prefetch_for_write(queue_bytes_at(ring, wire->ring_at.bytes + ahead));
}

static bool is_complete(const struct outgoing *outgoing)
{
    return outgoing->sent == sizeof outgoing->header + outgoing->header.size;
}

/* A piece in a reply buffer needs only a slot. BUFFERS is NULL if it is to go in none. */
HOT bool send_piece(struct shm_wire *wire, struct outgoing *outgoing, uint32_t length,
                    struct reply_buffers *buffers)
{
    uint32_t bytes = buffers ? 0 : length;
    bool suits_ring = buffers || outgoing->header.size <= RING_PACKET_MAX;
    struct reservation room;
    bool is_in_ring = suits_ring && wire->ring.slots && reserve_in_ring(wire, bytes, &room);
    if (!is_in_ring && !reserve_in_inbox(wire, bytes, &room))
        return false;
    if (buffers) {
        room.buffer = reply_buffers_take(buffers);
        room.length = length;
    }
    fill(wire, is_in_ring ? &wire->ring : &wire->inbox, &room, outgoing);
    if (is_in_ring && bytes > SLOT_PAYLOAD)
        prefetch_lines(wire, bytes);
    else if (!is_in_ring && suits_ring)
        ring_lease_consider(wire);
    return true;
}

/* Those that have one for a piece of a packet of SIZE bytes, or NULL. A packet that needs more than
 * a port can hold gains little from them. */
HOT struct reply_buffers *buffers_for(struct shm_port *port, size_t size, uint32_t length)
{
    if (length <= SLOT_PAYLOAD || size > (size_t)PORT_BUFFERS * PIECE_MAX)
        return NULL;
    int size_class = buffer_class_for(length);
    struct reply_buffers *buffers = &port->buffers[size_class];
    return reply_buffers_have_one(buffers, port->id, size_class) ? buffers : NULL;
}

/* The receiver starts sooner with small pieces, and both copy faster with large ones. The sum of
 * the two losses is least if the pieces grow as the square root of the size. */
static size_t piece_size(const struct outgoing *outgoing)
{
    size_t piece = PIECE_MIN;
    while (outgoing->header.size > piece * piece / PIECE_MIN && !outgoing->payload.type &&
           piece < port_longest_piece())
        piece *= 2;
    return piece;
}

bool shm_send(struct wire *plain, struct outgoing *outgoing)
{
    struct shm_wire *wire = CONTAINER_OF(plain, struct shm_wire, wire);
    size_t size = outgoing->header.size;
    size_t piece = piece_size(outgoing);
    if (UNLIKELY(wire->bytes_until_mapped) && (size > RING_PACKET_MAX || !wire->ring.slots))
        map_inbox(wire, size);
    do {
        uint32_t length = MIN(size - payload_sent(outgoing), piece);
        if (!send_piece(wire, outgoing, length, buffers_for(wire->port, size, length))) {
            ask_for_room(wire);
            return false;
        }
    } while (!is_complete(outgoing));
    return true;
}
