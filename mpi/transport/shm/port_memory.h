/* port_memory: what each port has in the node's shared memory: its inbox, its rings, its reply
 * buffers and a few words. The ports of all ranks for one VCI lie in one block, so a process needs
 * one mapping and few page tables to reach them all. */
#pragma once

#include "mpi/transport/shm/queue.h"

enum {
    INBOX_SLOTS = 1024,
    RING_SLOTS = 256,
    PORT_RINGS = 16,
    PORT_CLAIMS = 1024,
    PORT_BUFFERS = 16, /* of each size class */
    BUFFER_MIN = 64,
    BUFFER_CLASSES = 11, /* each twice as large as the last */
    PIECE_MAX = BUFFER_MIN << (BUFFER_CLASSES - 1),
};

struct port_memory {
    struct queue_counts inbox;
    _Alignas(CACHE_LINE) _Atomic uint32_t leased_rings;                 /* a set */
    _Alignas(CACHE_LINE) _Atomic uint32_t lent_buffers[BUFFER_CLASSES]; /* likewise */
    _Alignas(CACHE_LINE) atomic_bool has_waiters;
    _Alignas(CACHE_LINE) _Atomic uint64_t writing;     /* the last inbox_slot_name that it sought */
    _Alignas(CACHE_LINE) _Atomic uint64_t shared_copy; /* for cma.c */
    _Alignas(CACHE_LINE) _Atomic uint64_t withdrawn;   /* likewise */
    _Alignas(CACHE_LINE) _Atomic uint64_t claimed[PORT_CLAIMS]; /* the last number at each place */
    struct queue_slot inbox_slots[INBOX_SLOTS];
    /* For each local rank, the set of its VCIs that sleep until the inbox has room. */
    _Atomic uint64_t waiters[];
};

/* A port's id is unique on its node. */
static inline uint32_t port_id(int local_rank, int vci)
{
    return (uint32_t)local_rank * VCIS_MAX + vci;
}

static inline int port_local_rank(uint32_t id)
{
    return (int)(id / VCIS_MAX);
}

static inline int port_vci(uint32_t id)
{
    return (int)(id % VCIS_MAX);
}

/* Never 0. It is unique within its size class. */
static inline uint32_t buffer_id(uint32_t port, int index)
{
    return port * PORT_BUFFERS + index + 1;
}

static inline uint32_t buffer_port(uint32_t buffer)
{
    return (buffer - 1) / PORT_BUFFERS;
}

static inline int buffer_index(uint32_t buffer)
{
    return (int)((buffer - 1) % PORT_BUFFERS);
}

/* The smallest that holds a piece which does not fit in its slot. */
static inline int buffer_class_for(uint32_t length)
{
    return __builtin_clz(BUFFER_MIN - 1) - __builtin_clz(length - 1);
}

/* Never 0. */
static inline uint64_t inbox_slot_name(uint32_t id, uint32_t slots)
{
    return (uint64_t)(id + 1) << 32 | slots;
}

/* Once, before the rest. */
void port_memory_prepare(void);

/* These allocate and map the block on first use. The process ends if that fails. */
struct port_memory *port_memory_of(uint32_t id);
struct shm_queue port_inbox(uint32_t id);
struct shm_queue port_ring(uint32_t id, int ring);
char *port_buffer(uint32_t buffer, int size_class);

/* At most PIECE_MAX. */
uint32_t port_longest_piece(void);

/* Whether a rank that has not gone may be filling that slot of an inbox. */
bool port_has_writer(uint32_t id, uint32_t slots);
