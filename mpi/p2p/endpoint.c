#include "mpi/p2p/endpoint.h"

#include "base/memory.h"
#include "mpi/p2p/credit.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

/* A packet in the backlog. */
struct queued {
    struct list_link link;
    struct outgoing outgoing;
    struct transfer *transfer; /* NULL: the payload is `note` */
    char note[];
};

static struct endpoint *create(struct vci *vci, int peer, int peer_vci)
{
    struct endpoint *endpoint = memory_zeroed(1, sizeof *endpoint);
    endpoint->wire = (struct wire){.vci = vci, .peer = peer, .peer_vci = peer_vci};
    endpoint->credit = credit_at_start;
    int local_rank = peer_local_rank(peer);
    endpoint->is_local = local_rank >= 0;
    if (endpoint->is_local)
        shm_wire_init(&endpoint->shm, &vci->shm, local_rank);
    else
        tcp_wire_init(&endpoint->tcp, vci->tcp);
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
    return !endpoint->backlog.first && endpoint->wire.transport->push(&endpoint->wire, outgoing);
}

static struct queued *enqueue(struct endpoint *endpoint, const struct outgoing *outgoing,
                              size_t note_size)
{
    struct vci *vci = endpoint->wire.vci;
    struct queued *queued = memory_check(malloc(sizeof *queued + note_size));
    *queued = (struct queued){.outgoing = *outgoing};
    if (!endpoint->backlog.first)
        list_append(&vci->backlogged, &endpoint->in_backlogged);
    list_append(&endpoint->backlog, &queued->link);
    vci_stir(vci);
    return queued;
}

static void dequeue(struct endpoint *endpoint, struct queued *queued)
{
    list_remove(&endpoint->backlog, &queued->link);
    if (!endpoint->backlog.first)
        list_remove(&endpoint->wire.vci->backlogged, &endpoint->in_backlogged);
    free(queued);
}

static struct queued *first_queued(const struct endpoint *endpoint)
{
    struct list_link *link = endpoint->backlog.first;
    return link ? CONTAINER_OF(link, struct queued, link) : NULL;
}

bool endpoint_send_transfer(struct endpoint *endpoint, struct packet header,
                            struct transfer *transfer)
{
    struct outgoing outgoing = {header, transfer->payload, 0};
    if (send_at_once(endpoint, &outgoing))
        return transfer_finish(transfer);
    endpoint_adopt(endpoint, transfer, TRANSFER_MOVING);
    enqueue(endpoint, &outgoing, 0)->transfer = transfer;
    return false;
}

void endpoint_send_note(struct endpoint *endpoint, struct packet header, const void *payload)
{
    struct outgoing outgoing = {header, payload_bytes(payload, header.size), 0};
    if (endpoint->lost || send_at_once(endpoint, &outgoing))
        return;
    struct queued *queued = enqueue(endpoint, &outgoing, header.size);
    payload_read(&outgoing.payload, 0, queued->note, header.size);
    queued->outgoing.payload.base = queued->note;
}

bool endpoint_flush(struct endpoint *endpoint)
{
    bool moved = false;
    for (struct queued *queued; (queued = first_queued(endpoint)); moved = true) {
        size_t before = queued->outgoing.sent;
        if (!endpoint->wire.transport->push(&endpoint->wire, &queued->outgoing))
            return moved || queued->outgoing.sent != before;
        struct transfer *transfer = queued->transfer;
        dequeue(endpoint, queued);
        if (transfer)
            transfer_finish_adopted(transfer);
    }
    return moved;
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
    for (struct list_link *link = endpoint->backlog.first; link; link = link->next) {
        struct queued *queued = CONTAINER_OF(link, struct queued, link);
        if (queued->transfer == send) {
            queued->transfer = copy;
            queued->outgoing.payload = copy->payload;
            return;
        }
    }
}
