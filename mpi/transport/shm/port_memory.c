#include "mpi/transport/shm/port_memory.h"

#include "mpi/object/errors.h"
#include "mpi/wireup/peers.h"

#include <sys/mman.h>
#include <sys/param.h>

enum {
    PAGE = 4096,
    INBOX_BYTES_MIN = 256 << 10,
    RING_BYTES_MIN = 16 << 10,
    INBOX_BYTES_PER_RING_BYTE = 32,
};

/* Its bytes follow. */
struct ring_memory {
    struct queue_counts counts;
    struct queue_slot slots[RING_SLOTS];
};

/* By VCI. A block has each rank's port_memory and inbox bytes, and then each rank's rings. */
static char *_Atomic blocks[VCIS_MAX];

/* A write is slow if its line is still in the reader's own cache, so the circle should be several
 * times as large as that. But the inboxes together must leave most of the shared cache free. */
static uint32_t inbox_bytes(void)
{
    size_t most = MIN(4 * node->core_cache, node->shared_cache / 4 / job.local_size);
    uint32_t bytes = INBOX_BYTES_MIN;
    while (bytes <= most / 2)
        bytes *= 2;
    return bytes;
}

static uint32_t ring_bytes(void)
{
    return MAX(inbox_bytes() / INBOX_BYTES_PER_RING_BYTE, RING_BYTES_MIN);
}

static size_t head_size(void)
{
    return roundup(sizeof(struct port_memory) + job.local_size * sizeof(uint64_t), PAGE);
}

static size_t port_size(void)
{
    return head_size() + inbox_bytes();
}

static size_t ring_size(void)
{
    return sizeof(struct ring_memory) + ring_bytes();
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

static char *block_of(int vci)
{
    char *block = blocks[vci];
    if (block)
        return block;
    struct error err;
    size_t size = job.local_size * (port_size() + PORT_RINGS * ring_size());
    char *ours = shm_segment_map(find_block(vci, size), size, &err);
    if (!ours)
        error_fatal("%s", err.text);
    if (!atomic_compare_exchange_strong(&blocks[vci], &block, ours))
        munmap(ours, size);
    return blocks[vci];
}

struct port_memory *port_memory_of(uint32_t id)
{
    return (void *)(block_of(port_vci(id)) + port_local_rank(id) * port_size());
}

struct shm_queue port_inbox(uint32_t id)
{
    struct port_memory *memory = port_memory_of(id);
    return (struct shm_queue){memory->inbox_slots, INBOX_SLOTS, inbox_bytes(),
                              (char *)memory + head_size(), &memory->inbox};
}

struct shm_queue port_ring(uint32_t id, int ring)
{
    char *rings = block_of(port_vci(id)) + job.local_size * port_size();
    struct ring_memory *memory =
        (void *)(rings + (port_local_rank(id) * PORT_RINGS + ring) * ring_size());
    return (struct shm_queue){memory->slots, RING_SLOTS, ring_bytes(), (char *)(memory + 1),
                              &memory->counts};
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
