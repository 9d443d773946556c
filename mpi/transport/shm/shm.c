#include "mpi/transport/shm/shm.h"

#include "mpi/util/cvars.h"
#include "mpi/wireup/peers.h"

enum {
    /* See map_inbox in shm_send.c. */
    MAP_AFTER_PART = 64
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
}

bool shm_open_claim(struct shm_port *port, uint64_t number)
{
    uint64_t vacant = 0;
    return atomic_compare_exchange_strong(&port->memory->claims[number % PORT_CLAIMS], &vacant,
                                          number);
}

bool shm_claim(struct port_memory *publisher, uint64_t number)
{
    return atomic_compare_exchange_strong(&publisher->claims[number % PORT_CLAIMS], &number, 0);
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
