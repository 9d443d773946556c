#include "mpi/transport/shm/port_memory.h"

#include "mpi/object/errors.h"
#include "mpi/wireup/peers.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    PAGE = 4096,
    INBOX_BYTES_MIN = 256 << 10,
    RING_BYTES_MIN = 16 << 10,
    INBOX_BYTES_PER_RING_BYTE = 16,
    PIECES_PER_INBOX_MIN = 8,
};

/* Its bytes follow. */
struct ring_memory {
    struct queue_counts counts;
    struct queue_slot slots[RING_SLOTS];
};

/* A block has each rank's port_memory and inbox bytes, then each rank's rings, and then the reply
 * buffers. Those are sorted by size class, so that the small ones need few page tables. */
static struct {
    uint32_t inbox_bytes;
    uint32_t ring_bytes;
    size_t head_size; /* of a port_memory */
    size_t port_size;
    size_t ring_size;
    size_t rings_offset;
    size_t buffers_offsets[BUFFER_CLASSES];
    size_t block_size;
} layout;

/* By VCI. */
static char *_Atomic blocks[VCIS_MAX];

/* A write is slow if its line is still in the reader's own cache, so the circle should be larger
 * than that. But the inboxes together must leave most of the shared cache free. */
static uint32_t choose_inbox_bytes(void)
{
    /* Ranks that share a CPU share its cache, and would only pay for more page faults. */
    if (node->crowded)
        return INBOX_BYTES_MIN;
    size_t most = MIN(2 * node->core_cache, node->shared_cache / 4 / job.local_size);
    uint32_t bytes = INBOX_BYTES_MIN;
    while (bytes <= most / 2)
        bytes *= 2;
    return bytes;
}

uint32_t port_longest_piece(void)
{
    return MIN(PIECE_MAX, layout.inbox_bytes / PIECES_PER_INBOX_MIN);
}

void port_memory_prepare(void)
{
    size_t ranks = job.local_size;
    layout.inbox_bytes = choose_inbox_bytes();
    layout.ring_bytes = MAX(layout.inbox_bytes / INBOX_BYTES_PER_RING_BYTE, RING_BYTES_MIN);
    layout.head_size = roundup(sizeof(struct port_memory) + ranks * sizeof(uint64_t), PAGE);
    layout.port_size = layout.head_size + layout.inbox_bytes;
    layout.ring_size = sizeof(struct ring_memory) + layout.ring_bytes;
    layout.rings_offset = ranks * layout.port_size;
    size_t end = layout.rings_offset + ranks * PORT_RINGS * layout.ring_size;
    for (int size_class = 0; size_class <= buffer_class_for(port_longest_piece()); size_class++) {
        layout.buffers_offsets[size_class] = roundup(end, PAGE);
        end = roundup(end, PAGE) + (ranks * PORT_BUFFERS * BUFFER_MIN << size_class);
    }
    layout.block_size = end;
}

static uint64_t find_block(int vci, size_t size)
{
    uint64_t offset = atomic_load(&node->port_blocks[vci]);
    if (offset)
        return offset;
    struct error err;
    uint64_t ours = shm_segment_allocate(size, &err);
    if (!ours)
        error_fatal("%s", err.text);
    if (atomic_compare_exchange_strong(&node->port_blocks[vci], &offset, ours))
        return ours;
    shm_segment_free(ours, size);
    return offset;
}

NOT_INLINED static char *map_block(int vci)
{
    struct error err;
    size_t size = layout.block_size;
    char *ours = shm_segment_map(find_block(vci, size), size, &err);
    if (!ours)
        error_fatal("%s", err.text);
    if (!atomic_compare_exchange_strong(&blocks[vci], &(char *){NULL}, ours))
        munmap(ours, size);
    return blocks[vci];
}

static char *block_of(int vci)
{
    char *block = atomic_load_explicit(&blocks[vci], memory_order_acquire);
    return LIKELY(block) ? block : map_block(vci);
}

struct port_memory *port_memory_of(uint32_t id)
{
    return (void *)(block_of(port_vci(id)) + port_local_rank(id) * layout.port_size);
}

struct shm_queue port_inbox(uint32_t id)
{
    struct port_memory *memory = port_memory_of(id);
    return (struct shm_queue){memory->inbox_slots, INBOX_SLOTS, layout.inbox_bytes,
                              (char *)memory + layout.head_size, &memory->inbox};
}

struct shm_queue port_ring(uint32_t id, int ring)
{
    char *rings = block_of(port_vci(id)) + layout.rings_offset;
    struct ring_memory *memory =
        (void *)(rings + (port_local_rank(id) * PORT_RINGS + ring) * layout.ring_size);
    return (struct shm_queue){memory->slots, RING_SLOTS, layout.ring_bytes, (char *)(memory + 1),
                              &memory->counts};
}

char *port_buffer(uint32_t buffer, int size_class)
{
    uint32_t id = buffer_port(buffer);
    size_t place = (size_t)port_local_rank(id) * PORT_BUFFERS + buffer_index(buffer);
    return block_of(port_vci(id)) + layout.buffers_offsets[size_class] +
           (place * BUFFER_MIN << size_class);
}

bool port_has_writer(uint32_t id, uint32_t slots)
{
    for (int vci = 0; vci < VCIS_MAX; vci++)
        for (int rank = 0; node->port_blocks[vci] && rank < job.local_size; rank++)
            if (!node->ranks[rank].has_gone &&
                port_memory_of(port_id(rank, vci))->writing == inbox_slot_name(id, slots))
                return true;
    return false;
}
