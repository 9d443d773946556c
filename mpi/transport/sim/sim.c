#include "mpi/transport/sim/sim.h"

#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/util/simulated_clock.h"
#include "mpi/wireup/engine_link.h"

#include <stdlib.h>
#include <sys/param.h>

struct sim_port {
    struct transport_port port;
    struct list wires;
};

struct sim_wire {
    struct wire wire;
    struct sim_port *port;
    struct list_link in_port;
    bool has_sent;
    bool is_lost;
    int64_t last_time; /* of the packets that stay in order */
    struct list early_pulls;
};

/* A pull that the engine has started for us. It takes the place of the one that we would send. */
struct early_pull {
    struct list_link link;
    uint64_t receipt;
    struct queued_packet *packet; /* NULL until that is sent */
    bool has_ended;
};

static int eager_limit;

/* By VCI. A packet may come before its VCI is made. */
static struct list inboxes[VCIS_MAX];
static bool has_port[VCIS_MAX];

void sim_open(void)
{
    eager_limit = (int)MAX(engine_link_welcome()->eager_below - 1, 0);
}

static void check_thread(void)
{
    if (!simulated_clock_is_callers())
        error_fatal("MPI calls from several threads are not simulated; with --simulate, only the "
                    "thread that initialised MPI may communicate");
}

static struct transport_port *create_port(struct vci *vci, int vci_index)
{
    struct sim_port *port = memory_zeroed(1, sizeof *port);
    port->port =
        (struct transport_port){.transport = &sim_transport, .vci = vci, .vci_index = vci_index};
    has_port[vci_index] = true;
    return &port->port;
}

static struct sim_wire *sim_wire_of(const struct wire *wire)
{
    return CONTAINER_OF(wire, struct sim_wire, wire);
}

static void init_wire(struct wire *common, struct transport_port *port)
{
    struct sim_wire *wire = sim_wire_of(common);
    wire->port = CONTAINER_OF(port, struct sim_port, port);
    list_append(&wire->port->wires, &wire->in_port);
}

/* The engine tells of every peer that goes, so there is nothing to set up. */
static void connect_wire(struct wire *wire UNUSED)
{
}

static bool is_connected(const struct wire *wire)
{
    return sim_wire_of(wire)->has_sent || wire->was_heard;
}

/* The engine keeps all that it is given. */
static bool is_delivered(const struct wire *wire UNUSED)
{
    return true;
}

static void forget_pull(struct sim_wire *wire, struct early_pull *pull)
{
    list_remove(&wire->early_pulls, &pull->link);
    free(pull);
}

/* Any other receipt is an address, and none of those is odd. */
static uint64_t receipt_of_pull(uint32_t serial)
{
    return 2 * (uint64_t)serial + 1;
}

static struct early_pull *find_pull(struct sim_wire *wire, uint64_t receipt)
{
    LIST_EACH (pull, &wire->early_pulls, struct early_pull, link) {
        if (pull->receipt == receipt)
            return pull;
    }
    return NULL;
}

/* Returns whether PACKET is complete. */
static bool claim_pull(struct sim_wire *wire, struct early_pull *pull, struct queued_packet *packet)
{
    pull->packet = packet;
    if (!pull->has_ended)
        return false;
    forget_pull(wire, pull);
    return true;
}

/* Returns whether the packet is complete. One that wants a receipt is left alone unless it is
 * QUEUED, since the receipt names its place in the backlog. */
static bool submit(struct sim_wire *wire, struct outgoing *outgoing, struct queued_packet *queued)
{
    check_thread();
    const struct packet *header = &outgoing->header;
    struct packet_traits traits = packet_describe(&wire->wire, outgoing);
    int flags = traits.flags;
    if ((flags & SIM_WANTS_RECEIPT) && !queued)
        return false;
    outgoing->sent = sizeof *header + header->size;
    wire->has_sent = true;
    struct early_pull *pull =
        flags & SIM_IS_PULL ? find_pull(wire, receipt_of_pull(traits.serial)) : NULL;
    if (pull)
        return claim_pull(wire, pull, queued);
    /* The clock goes back while we serve others in the midst of the program's computing. */
    int64_t time = simulated_clock_now();
    if (!(flags & SIM_MAY_OVERTAKE))
        time = wire->last_time = MAX(time, wire->last_time);
    char *room = engine_link_queue((struct sim_record){
        .type = SIM_PACKET,
        .flags = (uint8_t)flags,
        .from_vci = (uint8_t)wire->port->port.vci_index,
        .to_vci = (uint8_t)wire->wire.peer_vci,
        .peer = wire->wire.peer,
        .time = time,
        .token = (int64_t)traits.message_size,
        .receipt = flags & SIM_AWAITS_PULL ? receipt_of_pull(traits.serial) : (uintptr_t)queued,
        .size = sizeof *header + header->size,
    });
    memcpy(room, header, sizeof *header);
    if (header->size > 0)
        payload_read(&outgoing->payload, 0, room + sizeof *header, header->size);
    return !(flags & SIM_WANTS_RECEIPT);
}

static bool send_packet(struct wire *wire, struct outgoing *outgoing)
{
    return submit(sim_wire_of(wire), outgoing, NULL);
}

static struct queued_packet *first_unsent(const struct wire *wire)
{
    struct queued_packet *found = NULL;
    for (struct list_link *link = wire->backlog.last; link; link = link->previous) {
        struct queued_packet *packet = CONTAINER_OF(link, struct queued_packet, link);
        if (packet->outgoing.sent > 0)
            break;
        found = packet;
    }
    return found;
}

/* Packets that wait for their receipts stay in the backlog, and do not hold up the others. */
static bool flush(struct wire *wire)
{
    bool moved = false;
    for (struct queued_packet *packet, *next = NULL; (packet = next ? next : first_unsent(wire));
         moved = true) {
        next = LIST_ITEM(packet->link.next, struct queued_packet, link);
        if (submit(sim_wire_of(wire), &packet->outgoing, packet))
            wire_sent(wire, packet);
    }
    return moved;
}

static void lose_peer(struct sim_port *port, int peer, bool has_finalised)
{
    wire_for(port->port.vci, peer, 0);
    LIST_EACH (wire, &port->wires, struct sim_wire, in_port) {
        if (wire->wire.peer != peer)
            continue;
        struct packet farewell = {.kind = PACKET_FINALIZE};
        farewell.tag = has_finalised ? FINALIZE_STATE_FOR_GOOD : FINALIZE_STATE_NONE;
        wire_begin(&wire->wire, &farewell, "", 0);
        wire_lost(&wire->wire, NULL);
        wire->is_lost = true;
        LIST_EACH (pull, &wire->early_pulls, struct early_pull, link)
            forget_pull(wire, pull);
    }
}

static void take_receipt(struct sim_wire *wire, uint64_t receipt)
{
    struct early_pull *pull = find_pull(wire, receipt);
    if (!pull) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        wire_sent(&wire->wire, (struct queued_packet *)(uintptr_t)receipt);
    } else if (pull->packet) {
        struct queued_packet *packet = pull->packet;
        forget_pull(wire, pull);
        wire_sent(&wire->wire, packet);
    } else {
        pull->has_ended = true;
    }
}

static void hand_on(struct sim_port *port, const struct arrival *arrival)
{
    const struct sim_record *record = &arrival->record;
    if (record->type == SIM_GONE) {
        lose_peer(port, record->peer, record->token);
        return;
    }
    struct wire *wire = wire_for(port->port.vci, record->peer, record->from_vci);
    if (sim_wire_of(wire)->is_lost)
        return;
    if (record->type == SIM_SENT) {
        take_receipt(sim_wire_of(wire), record->receipt);
        return;
    }
    if (record->flags & SIM_AWAITS_PULL) {
        struct early_pull *pull = memory_zeroed(1, sizeof *pull);
        pull->receipt = record->receipt;
        list_append(&sim_wire_of(wire)->early_pulls, &pull->link);
    }
    struct packet header;
    memcpy(&header, arrival->bytes, sizeof header);
    wire->was_heard = true;
    wire_begin(wire, &header, arrival->bytes + sizeof header, header.size);
}

static bool poll_port(struct transport_port *common, bool thorough UNUSED)
{
    check_thread();
    struct list *inbox = &inboxes[common->vci_index];
    bool moved = inbox->first;
    LIST_EACH (arrival, inbox, struct arrival, link) {
        list_remove(inbox, &arrival->link);
        hand_on(CONTAINER_OF(common, struct sim_port, port), arrival);
        free(arrival);
    }
    return moved;
}

static void copy_to_each_port(const struct arrival *arrival)
{
    for (int index = 0; index < VCIS_MAX; index++) {
        if (!has_port[index])
            continue;
        struct arrival *copy = memory_zeroed(1, sizeof *copy);
        copy->record = arrival->record;
        list_append(&inboxes[index], &copy->link);
    }
}

struct sim_record sim_wait(struct sim_record record, struct bytes bytes)
{
    check_thread();
    record.size = bytes.len;
    char *room = engine_link_queue(record);
    if (bytes.len > 0)
        memcpy(room, bytes.data, bytes.len);
    for (;;) {
        struct arrival *arrival = engine_link_receive();
        record = arrival->record;
        if (record.type == SIM_PACKET || record.type == SIM_SENT) {
            list_append(&inboxes[record.to_vci], &arrival->link);
            continue;
        }
        if (record.type == SIM_GONE)
            copy_to_each_port(arrival);
        free(arrival);
        if (record.type != SIM_GONE && record.type != SIM_WAKE)
            return record;
    }
}

const struct transport sim_transport = {
    .wire_size = sizeof(struct sim_wire),
    .eager_limit = &eager_limit,
    .create_port = create_port,
    .init_wire = init_wire,
    .connect = connect_wire,
    .is_connected = is_connected,
    .send = send_packet,
    .flush = flush,
    .is_delivered = is_delivered,
    .poll = poll_port,
};
