#include "mpi/transport/shm/ring_lease.h"

enum {
    PERIOD_PACKETS = 1024,
    PACKETS_TO_LEASE = 16,
    PACKETS_TO_KEEP = 4,
};

/* Returns -1 if all are leased. The lowest is taken, so that the receiver polls few. */
static int take_vacant(struct port_memory *memory)
{
    uint32_t leased = atomic_load(&memory->leased_rings);
    for (;;) {
        int ring = __builtin_ctz(~leased);
        if (ring == PORT_RINGS)
            return -1;
        if (atomic_compare_exchange_weak(&memory->leased_rings, &leased, leased | 1U << ring))
            return ring;
    }
}

static void lease(struct shm_wire *wire)
{
    int ring = take_vacant(wire->memory);
    if (ring < 0)
        return;
    int used = atomic_load(&wire->mailbox->rings_used);
    while (used <= ring &&
           !atomic_compare_exchange_weak(&wire->mailbox->rings_used, &used, ring + 1))
        continue;
    wire->ring_index = ring;
    wire->ring = port_ring(port_id(wire->local_rank, wire->wire.peer_vci), ring);
    wire->ring_at = atomic_load(&wire->ring.counts->reserved);
    wire->slot_limit = wire->ring_at.slots;
    wire->period_start = wire->ring_at.slots - PACKETS_TO_LEASE;
    list_append(&wire->port->leases, &wire->in_leases);
}

/* The next holder goes on behind what we have sent. */
static void give_up(struct shm_wire *wire)
{
    atomic_store(&wire->ring.counts->reserved, wire->ring_at);
    atomic_fetch_and(&wire->memory->leased_rings, ~(1U << wire->ring_index));
    list_remove(&wire->port->leases, &wire->in_leases);
    wire->ring = (struct shm_queue){0};
    wire->ring_at = (struct queue_position){0};
    wire->slot_limit = 0;
}

void ring_lease_count(struct shm_port *port, uint32_t packets)
{
    port->sent_in_period += packets;
    if (port->sent_in_period < PERIOD_PACKETS)
        return;
    port->sent_in_period = 0;
    port->period++;
    LIST_EACH (wire, &port->leases, struct shm_wire, in_leases) {
        if (wire->ring_at.slots - wire->period_start < PACKETS_TO_KEEP)
            give_up(wire);
        else
            wire->period_start = wire->ring_at.slots;
    }
}

void ring_lease_consider(struct shm_wire *wire)
{
    ring_lease_count(wire->port, 1);
    if (wire->ring.slots)
        return;
    if (wire->period != wire->port->period) {
        wire->period = wire->port->period;
        wire->packets_in_period = 0;
    }
    if (++wire->packets_in_period % PACKETS_TO_LEASE == 0)
        lease(wire);
}
