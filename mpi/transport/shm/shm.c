#include "mpi/transport/shm/shm.h"

#include "base/memory.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/peers.h"

#include <sys/param.h>

enum {
    /* See map_inbox in shm_send.c. */
    MAP_AFTER_PART = 64,
    /* So that a few such messages do not fill an inbox. */
    SPARE_EAGER_PART = 4,
    CLAIMS_PER_LOOK = 128,
};

static struct queue_reader reader_of(struct shm_queue queue)
{
    return (struct queue_reader){.next = queue.slots, .sender = UINT32_MAX, .queue = queue};
}

void shm_port_init(struct shm_port *port, struct vci *vci, int index)
{
    uint32_t id = port_id(job.local_rank, index);
    *port = (struct shm_port){
        .vci = vci,
        .id = id,
        .mailbox = &node->ranks[job.local_rank].mailboxes[index],
        .memory = port_memory_of(id),
        .readers = {reader_of(port_inbox(id))},
    };
    for (int ring = 0; ring < PORT_RINGS; ring++)
        port->readers[1 + ring] = reader_of(port_ring(id, ring));
}

void shm_wire_init(struct shm_wire *wire, struct shm_port *port, int local_rank)
{
    uint32_t id = port_id(local_rank, wire->wire.peer_vci);
    wire->port = port;
    wire->local_rank = local_rank;
    wire->mailbox = &node->ranks[local_rank].mailboxes[wire->wire.peer_vci];
    wire->memory = port_memory_of(id);
    wire->inbox = port_inbox(id);
    wire->bytes_until_mapped = wire->inbox.byte_count / MAP_AFTER_PART;
    /* A rendezvous with ourselves costs no round trip, and saves a copy. */
    if (id != port->id)
        wire->wire.spare_eager_limit = MIN((size_t)cvars.shm_eager_limit * SPARE_EAGER_FACTOR,
                                           wire->inbox.byte_count / SPARE_EAGER_PART);
}

/* Looks at many, since each look takes a cache line from the peers that claim there. */
static void forget_claimed(struct shm_port *port, size_t first)
{
    for (size_t place = first; place < MIN(first + CLAIMS_PER_LOOK, PORT_CLAIMS); place++)
        if (atomic_load(&port->memory->claimed[place]) == port->open_claims[place])
            port->open_claims[place] = 0;
}

bool shm_open_claim(struct shm_port *port, uint64_t number)
{
    size_t place = number % PORT_CLAIMS;
    if (!port->open_claims)
        port->open_claims = memory_zeroed(PORT_CLAIMS, sizeof *port->open_claims);
    if (port->open_claims[place])
        forget_claimed(port, place);
    if (port->open_claims[place])
        return false;
    port->open_claims[place] = number;
    return true;
}

/* A place gets a higher number only once its last has been claimed. */
bool shm_claim(struct port_memory *owner, uint64_t number)
{
    _Atomic uint64_t *claimed = &owner->claimed[number % PORT_CLAIMS];
    uint64_t last = atomic_load(claimed);
    return last < number && atomic_compare_exchange_strong(claimed, &last, number);
}

static bool always(const struct wire *wire UNUSED)
{
    return true;
}

const struct transport shm_transport = {
    .wire_size = sizeof(struct shm_wire),
    .eager_limit = &cvars.shm_eager_limit,
    .is_connected = always,
    .send = shm_send,
    .flush = wire_flush_by_sending,
    .is_delivered = always,
};
