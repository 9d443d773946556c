#include "mpi/p2p/endpoint.h"

#include "base/memory.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/credit.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>
#include <sys/param.h>

/* A packet in the backlog. */
struct queued {
    struct queued_packet packet;
    struct transfer *transfer; /* NULL: the payload is `copy` */
    bool is_in_background;
    char copy[];
};

static struct endpoint *create(struct vci *vci, int peer, int peer_vci)
{
    /* The engine times a host's own messages too. */
    int local_rank = timing_is_simulated ? -1 : peer_local_rank(peer);
    struct transport_port *port = vci->network;
    if (peer_is_foreign(peer))
        port = port->for_other_jobs;
    const struct transport *transport = local_rank >= 0 ? &shm_transport : port->transport;
    size_t size = offsetof(struct endpoint, wire) + transport->wire_size;
    struct endpoint *endpoint = memory_zeroed(1, MAX(size, sizeof *endpoint));
    endpoint->wire =
        (struct wire){.transport = transport, .vci = vci, .peer = peer, .peer_vci = peer_vci};
    endpoint->credit = credit_at_start;
    endpoint->is_local = local_rank >= 0;
    endpoint->is_self = endpoint->is_local && peer == job.self.rank && peer_vci == vci->index;
    if (endpoint->is_local)
        shm_wire_init(&endpoint->shm, &vci->shm, local_rank);
    else
        transport->init_wire(&endpoint->wire, port);
    list_append(&vci->all_endpoints, &endpoint->in_vci);
    return endpoint;
}

static void make_room_for(struct vci *vci, int peer)
{
    int count = peer + 1 + (peer - job.self.size);
    vci->endpoints = memory_resize(vci->endpoints, count, sizeof(struct endpoint *));
    while (vci->endpoint_count < count)
        vci->endpoints[vci->endpoint_count++] = NULL;
}

struct endpoint *endpoint_find(struct vci *vci, int peer, int peer_vci)
{
    if (UNLIKELY(peer >= vci->endpoint_count))
        make_room_for(vci, peer);
    struct endpoint **place = &vci->endpoints[peer];
    if (UNLIKELY(!*place))
        *place = create(vci, peer, VCI_DEFAULT);
    while (*place && (*place)->wire.peer_vci != peer_vci)
        place = &(*place)->sibling;
    if (UNLIKELY(!*place))
        *place = create(vci, peer, peer_vci);
    return *place;
}

struct wire *wire_for(struct vci *vci, int peer, int peer_vci)
{
    return &endpoint_find(vci, peer, peer_vci)->wire;
}

void endpoint_adopt(struct endpoint *endpoint, struct transfer *transfer, enum transfer_state state)
{
    transfer->state = state;
    transfer->endpoint = endpoint;
    list_append(&endpoint->transfers, &transfer->link);
}

static bool send_at_once(struct endpoint *endpoint, struct outgoing *outgoing)
{
    return !endpoint->wire.backlog.first &&
           endpoint->wire.transport->send(&endpoint->wire, outgoing);
}

static struct queued *enqueue(struct endpoint *endpoint, const struct outgoing *outgoing,
                              size_t copy_size, enum gather_reason reason)
{
    struct vci *vci = endpoint->wire.vci;
    struct queued *queued = memory_check(malloc(sizeof *queued + copy_size));
    *queued = (struct queued){.packet.outgoing = *outgoing};
    if (!endpoint->wire.backlog.first)
        list_append(&vci->backlogged, &endpoint->in_backlogged);
    list_append(&endpoint->wire.backlog, &queued->packet.link);
    if (reason == GATHER_NOT && endpoint->gathered.size == 0)
        vci_notify(vci);
    queued->is_in_background = reason == GATHER_IN_BURST;
    if (queued->is_in_background)
        background_send_begin(vci);
    return queued;
}

static void enqueue_transfer(struct endpoint *endpoint, const struct outgoing *outgoing,
                             struct transfer *transfer, enum gather_reason reason)
{
    endpoint_adopt(endpoint, transfer, TRANSFER_MOVING);
    transfer->queued = enqueue(endpoint, outgoing, 0, reason);
    transfer->queued->transfer = transfer;
    background_send_add(transfer);
}

static void enqueue_copy(struct endpoint *endpoint, const struct outgoing *outgoing,
                         enum gather_reason reason)
{
    size_t size = outgoing->header.size;
    struct queued *queued = enqueue(endpoint, outgoing, size, reason);
    payload_read(&outgoing->payload, 0, queued->copy, size);
    queued->packet.outgoing.payload = payload_bytes(queued->copy, size);
}

static void dequeue(struct endpoint *endpoint, struct queued *queued)
{
    list_remove(&endpoint->wire.backlog, &queued->packet.link);
    if (!endpoint->wire.backlog.first)
        list_remove(&endpoint->wire.vci->backlogged, &endpoint->in_backlogged);
    if (queued->is_in_background)
        background_send_end(endpoint->wire.vci);
    free(queued);
}

static struct queued *first_queued(const struct endpoint *endpoint)
{
    struct list_link *link = endpoint->wire.backlog.first;
    return link ? CONTAINER_OF(link, struct queued, packet.link) : NULL;
}

/* TRANSFER is NULL for a control packet. Returns whether the caller may finish it. A request stays
 * incomplete while its packet is gathered, so that the wait for it sends that. */
static bool send_remotely(struct endpoint *endpoint, struct outgoing *outgoing,
                          struct transfer *transfer)
{
    size_t size = outgoing->header.size;
    enum gather_reason reason = gathering_choose(endpoint, size, transfer);
    bool is_done = reason == GATHER_NOT && send_at_once(endpoint, outgoing);
    if (!is_done) {
        is_done = !transfer || reason == GATHER_ON_REQUEST ||
                  (reason == GATHER_IN_BURST && !transfer_has_request(transfer));
        if (is_done)
            enqueue_copy(endpoint, outgoing, reason);
        else
            enqueue_transfer(endpoint, outgoing, transfer, reason);
    }
    gathering_record(endpoint, size, reason);
    return is_done;
}

bool endpoint_send_slowly(struct endpoint *endpoint, struct outgoing *outgoing,
                          struct transfer *transfer)
{
    if (!endpoint->is_local)
        return send_remotely(endpoint, outgoing, transfer) && transfer_finish(transfer);
    enqueue_transfer(endpoint, outgoing, transfer, GATHER_NOT);
    return false;
}

void endpoint_send_control(struct endpoint *endpoint, struct packet header, const void *payload)
{
    struct outgoing outgoing = {header, payload_bytes(payload, header.size), 0};
    if (endpoint->lost)
        return;
    if (!endpoint->is_local)
        send_remotely(endpoint, &outgoing, NULL);
    else if (!send_at_once(endpoint, &outgoing))
        enqueue_copy(endpoint, &outgoing, GATHER_NOT);
}

void wire_sent(struct wire *wire, struct queued_packet *packet)
{
    struct queued *queued = CONTAINER_OF(packet, struct queued, packet);
    struct transfer *transfer = queued->transfer;
    dequeue(CONTAINER_OF(wire, struct endpoint, wire), queued);
    if (transfer)
        transfer_finish_adopted(transfer);
}

void endpoint_drop_backlog(struct endpoint *endpoint)
{
    for (struct queued *queued; (queued = first_queued(endpoint));)
        dequeue(endpoint, queued);
    for (struct list_link *link; (link = endpoint->held.first);) {
        list_remove(&endpoint->held, link);
        list_append(&endpoint->transfers, link);
    }
}

void endpoint_replace(struct endpoint *endpoint, struct transfer *send, struct transfer *copy)
{
    struct list *list = send->state == TRANSFER_HELD ? &endpoint->held : &endpoint->transfers;
    list_replace(list, &send->link, &copy->link);
    if (send->state == TRANSFER_MOVING) {
        send->queued->transfer = copy;
        send->queued->packet.outgoing.payload = copy->payload;
    }
}
