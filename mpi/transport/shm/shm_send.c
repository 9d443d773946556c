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
    PIECE_MAX = 64 << 10,
    PIECES_PER_INBOX_MIN = 8,
};

_Static_assert((int)SLOT_PAYLOAD <= (int)SMALL_COPY_MAX, "copy_small fills a slot");
_Static_assert((int)LINE >= (int)PACKET_FIRST_PIECE, "pieces are cut at lines");

/* Room for a piece. */
struct reservation {
    uint32_t start;
    uint32_t length;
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
 * which the small stores of a pack loop cannot. So those go to memory of our own. */
static void pack_piece(const struct payload *payload, size_t offset, char *to, size_t length)
{
    _Alignas(LINE) char packed[PIECE_MIN];
    payload_read(payload, offset, packed, length);
    memcpy(to, packed, length);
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
    char *to = is_long ? queue_bytes_at(queue, room->start) : slot->payload;
    if (outgoing->payload.type)
        pack_piece(&outgoing->payload, offset, to, room->length);
    else
        payload_read(&outgoing->payload, offset, to, room->length);
    if (is_long) {
        slot->size = outgoing->header.size;
        slot->start = room->start;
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

static bool send_through_ring(struct shm_wire *wire, struct outgoing *outgoing)
{
    size_t size = outgoing->header.size;
    struct reservation room;
    do {
        if (!reserve_in_ring(wire, size - payload_sent(outgoing), &room))
            return false;
        fill(wire, &wire->ring, &room, outgoing);
    } while (!is_complete(outgoing));
    if (size > SLOT_PAYLOAD)
        prefetch_lines(wire, size);
    return true;
}

/* The receiver starts sooner with small pieces, and both copy faster with large ones. The sum of
 * the two losses is least if the pieces grow as the square root of the size. */
static size_t piece_size(const struct shm_wire *wire, const struct outgoing *outgoing)
{
    size_t most = MIN(PIECE_MAX, wire->inbox.byte_count / PIECES_PER_INBOX_MIN);
    size_t piece = PIECE_MIN;
    while (!outgoing->payload.type && piece < most &&
           outgoing->header.size > piece * piece / (PIECE_MIN / 2))
        piece *= 2;
    return piece;
}

static bool send_through_inbox(struct shm_wire *wire, struct outgoing *outgoing)
{
    size_t size = outgoing->header.size;
    size_t piece = piece_size(wire, outgoing);
    if (UNLIKELY(wire->bytes_until_mapped))
        map_inbox(wire, size);
    struct reservation room;
    do {
        if (!reserve_in_inbox(wire, MIN(size - payload_sent(outgoing), piece), &room)) {
            ask_for_room(wire);
            return false;
        }
        fill(wire, &wire->inbox, &room, outgoing);
    } while (!is_complete(outgoing));
    return true;
}

bool shm_send(struct wire *plain, struct outgoing *outgoing)
{
    struct shm_wire *wire = CONTAINER_OF(plain, struct shm_wire, wire);
    bool is_small = outgoing->header.size <= RING_PACKET_MAX;
    if (is_small && wire->ring.slots && send_through_ring(wire, outgoing))
        return true;
    if (!send_through_inbox(wire, outgoing))
        return false;
    if (is_small)
        ring_lease_consider(wire);
    return true;
}
