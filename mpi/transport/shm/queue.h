/* queue: pieces of packets on their way to one VCI, in shared memory.
 *
 * A queue has slots of one cache line. A slot's stamp, which says that it is filled, shares that
 * line with the header and a small payload, so such a message costs one transfer between cores.
 * A longer piece lies in the queue's bytes, or in a reply buffer. Both slots and bytes are used in
 * a circle. */
#pragma once

#include "mpi/transport/shm/shm_segment.h"

enum {
    SLOT_PAYLOAD = 32
};

struct queue_slot {
    /* These four are the packet's. */
    uint64_t context;
    int32_t source;
    int32_t tag;
    uint16_t kind;
    uint16_t sequence;      /* how many pieces the wire had carried, in any queue */
    uint32_t sender;        /* a port's id */
    uint32_t length;        /* of this piece */
    _Atomic uint32_t stamp; /* how many slots had been filled, with this one */
    union {
        char payload[SLOT_PAYLOAD]; /* if the piece fits; a first piece is then the only one */
        struct {
            uint64_t size;   /* of the packet */
            uint32_t start;  /* the piece's position in the bytes */
            uint32_t buffer; /* unless it lies in this reply buffer; otherwise 0 */
        };
    };
};

_Static_assert(sizeof(struct queue_slot) == 64, "a slot is one cache line");

/* Both count up, and wrap. */
struct queue_position {
    _Alignas(uint64_t) uint32_t slots;
    uint32_t bytes;
};

struct queue_counts {
    _Alignas(CACHE_LINE) _Atomic struct queue_position taken;
    /* What senders have reserved. In a ring it is stored only when a lease ends. */
    _Alignas(CACHE_LINE) _Atomic struct queue_position reserved;
    /* A copy, since a look at `taken` takes its cache line from the receiver. */
    _Atomic struct queue_position last_seen_taken;
};

/* Where a queue lies in our address space. Both sizes are powers of two. */
struct shm_queue {
    struct queue_slot *slots;
    uint32_t slot_count;
    uint32_t byte_count;
    char *bytes;
    struct queue_counts *counts;
};

static inline struct queue_slot *queue_slot_at(const struct shm_queue *queue, uint32_t slots)
{
    return &queue->slots[slots & (queue->slot_count - 1)];
}

static inline char *queue_bytes_at(const struct shm_queue *queue, uint32_t bytes)
{
    return queue->bytes + (bytes & (queue->byte_count - 1));
}

/* The position of the bytes after a piece. */
static inline uint32_t queue_end_of_piece(uint32_t start, uint32_t length)
{
    uint32_t line = sizeof(struct queue_slot);
    return (start + length + line - 1) / line * line;
}
