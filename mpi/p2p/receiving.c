/* The receiver's half of the protocol, and the first stop of every packet. */
#include "base/clock.h"
#include "base/memory.h"
#include "mpi/p2p/bulk.h"
#include "mpi/p2p/losses.h"
#include "mpi/p2p/protocol.h"
#include "mpi/transport/direct.h"

#include <stdlib.h>

static struct endpoint *endpoint_of(struct wire *wire)
{
    return CONTAINER_OF(wire, struct endpoint, wire);
}

static void reply(struct endpoint *endpoint, enum packet_kind kind, uint64_t context)
{
    endpoint_send_note(endpoint, (struct packet){.context = context, .kind = kind}, NULL);
}

static inline void return_credit(struct endpoint *endpoint, size_t size)
{
    endpoint->owed += eager_cost(size);
    if (LIKELY(endpoint->owed < endpoint_full_credit / 4))
        return;
    reply(endpoint, PACKET_CREDIT, endpoint->owed);
    endpoint->owed = 0;
}

static inline void note_match(struct transfer *receive, const struct packet *header, size_t size)
{
    receive->outcome = (struct outcome){.source = header->source, .tag = header->tag, .size = size};
    if (UNLIKELY(size > receive->payload.size)) {
        receive->outcome.error = MPI_ERR_TRUNCATE;
        receive->outcome.size = receive->payload.size;
        receive->outcome.detail = size;
    }
}

/* Drops what lies beyond the buffer. */
static inline void store_piece(struct transfer *receive, size_t offset, const void *piece,
                               size_t length)
{
    size_t room = offset < receive->outcome.size ? receive->outcome.size - offset : 0;
    length = length < room ? length : room;
    if (length <= SLOT_PAYLOAD && !receive->payload.type)
        copy_small(address_add(receive->payload.base, (MPI_Aint)offset), piece, length);
    else if (length > 0)
        payload_write(&receive->payload, offset, piece, length);
}

/* The first LENGTH bytes of an eager message are at hand. */
HOT bool take_eager(struct endpoint *endpoint, struct transfer *receive,
                    const struct packet *header, const void *start, size_t length)
{
    note_match(receive, header, header->size);
    store_piece(receive, 0, start, length);
    return_credit(endpoint, header->size);
    if (LIKELY(length == header->size))
        return transfer_finish(receive);
    if (endpoint->lost)
        return losses_fail(receive, endpoint->wire.peer);
    endpoint_adopt(endpoint, receive, TRANSFER_MOVING);
    endpoint->sink = (struct sink){.transfer = receive, .offset = length};
    return false;
}

static struct routes *routes_of(struct endpoint *endpoint)
{
    return &endpoint->routes[endpoint->in_bulk];
}

static bool copy_directly(struct endpoint *endpoint, struct transfer *receive, uint64_t from)
{
    if (!endpoint->is_local || !from || receive->payload.type ||
        !direct_is_possible(&endpoint->shm))
        return false;
    void *to = receive->payload.base;
    size_t size = receive->outcome.size;
    if (routes_choose(routes_of(endpoint), size) != ROUTE_DIRECT)
        return false;
    int64_t start = clock_nanoseconds();
    struct direct_share share;
    bool shared = direct_offer(&endpoint->shm, from, to, size, &share);
    if (shared)
        endpoint_send_note(endpoint, (struct packet){.size = sizeof share, .kind = PACKET_SHARE},
                           &share);
    bool copied = direct_read(&endpoint->shm, from, to, size, shared ? &share : NULL);
    int64_t took = clock_nanoseconds() - start;
    routes_note(routes_of(endpoint), size, ROUTE_DIRECT, took);
    endpoint->accepted_since += took;
    return copied;
}

static void time_accepted(struct endpoint *endpoint, const struct transfer *receive)
{
    int64_t now = clock_nanoseconds();
    if (!receive->payload.type)
        routes_note(routes_of(endpoint), receive->outcome.size, ROUTE_RING,
                    now - endpoint->accepted_since);
    endpoint->accepted_since = now;
    endpoint->accepted--;
}

static bool take_offer(struct endpoint *endpoint, struct transfer *receive,
                       const struct packet *header, const void *payload)
{
    struct offer offer;
    memcpy(&offer, payload, sizeof offer);
    note_match(receive, header, offer.size);
    if (endpoint->lost)
        return losses_fail(receive, endpoint->wire.peer);
    if (endpoint->is_local && endpoint->accepted == 0)
        endpoint->in_bulk = bulk_begins_with(&endpoint->wire.channel->matching, receive);
    if (receive->outcome.size == 0 || copy_directly(endpoint, receive, offer.address)) {
        /* Once the receive has ended, nobody may poll this channel again to send the answer. */
        struct packet taken = {.context = offer.ticket, .kind = PACKET_TAKEN};
        return endpoint_send_transfer(endpoint, taken, receive);
    }
    endpoint_adopt(endpoint, receive, TRANSFER_MOVING);
    if (endpoint->accepted++ == 0)
        endpoint->accepted_since = clock_nanoseconds();
    struct acceptance acceptance = {receive->outcome.size, ticket_of(receive)};
    struct packet answer = {
        .context = offer.ticket, .size = sizeof acceptance, .kind = PACKET_ACCEPT};
    endpoint_send_note(endpoint, answer, &acceptance);
    return false;
}

static void keep_for_later(struct endpoint *endpoint, const struct packet *header,
                           const void *piece, size_t length)
{
    struct arrival *arrival = memory_check(malloc(sizeof *arrival + header->size));
    arrival->from = endpoint;
    arrival->header = *header;
    arrival->size = header->size;
    arrival->received = length;
    memcpy(arrival->payload, piece, length);
    if (header->kind == PACKET_OFFER)
        memcpy(&arrival->size, arrival->payload + offsetof(struct offer, size),
               sizeof arrival->size);
    if (length < header->size)
        endpoint->sink = (struct sink){.arrival = arrival, .offset = length};
    matching_add_arrival(&endpoint->wire.channel->matching, arrival);
}

/* If the offer is not here, it has been matched, and the sender will hear of that. */
static void drop_offer(struct endpoint *endpoint, const struct packet *header, const void *payload)
{
    struct matching *matching = &endpoint->wire.channel->matching;
    const struct list *arrivals = matching_arrivals_like(matching, header);
    for (struct list_link *link = arrivals->first; link; link = link->next) {
        struct arrival *arrival = CONTAINER_OF(link, struct arrival, in_bucket);
        if (arrival->from != endpoint || arrival->header.kind != PACKET_OFFER)
            continue;
        struct offer offer;
        memcpy(&offer, arrival->payload, sizeof offer);
        if (memcmp(&offer.ticket, payload, sizeof offer.ticket) == 0) {
            matching_remove_arrival(matching, arrival);
            free(arrival);
            reply(endpoint, PACKET_RETRACTED, offer.ticket);
            return;
        }
    }
}

static bool begin_other(struct endpoint *endpoint, const struct packet *header, const void *piece,
                        size_t length)
{
    if (header->kind == PACKET_DATA) {
        endpoint->sink =
            (struct sink){.transfer = ticket_holder(header->context), .was_accepted = true};
        return wire_continue(&endpoint->wire, piece, length);
    }
    if (header->kind == PACKET_RETRACT) {
        drop_offer(endpoint, header, piece);
        return false;
    }
    if (header->kind == PACKET_RUMOUR) {
        struct peer_name name;
        memcpy(&name, piece, sizeof name);
        losses_hear_rumour(endpoint->wire.channel, &name);
        return false;
    }
    return sending_hear(endpoint, header, piece);
}

bool wire_begin(struct wire *wire, const struct packet *header, const void *piece, size_t length)
{
    struct endpoint *endpoint = endpoint_of(wire);
    if (UNLIKELY(header->kind > PACKET_OFFER))
        return begin_other(endpoint, header, piece, length);
    struct transfer *receive = matching_take_receive(&wire->channel->matching, header);
    if (UNLIKELY(!receive)) {
        keep_for_later(endpoint, header, piece, length);
        return false;
    }
    if (LIKELY(header->kind == PACKET_EAGER))
        return take_eager(endpoint, receive, header, piece, length);
    return take_offer(endpoint, receive, header, piece);
}

bool wire_continue(struct wire *wire, const void *piece, size_t length)
{
    struct sink *sink = &endpoint_of(wire)->sink;
    struct transfer *receive = sink->transfer;
    if (sink->was_accepted && endpoint_of(wire)->in_bulk && !receive->payload.type)
        bulk_copy(receive->payload.base + sink->offset, piece, length);
    else if (piece && receive)
        store_piece(receive, sink->offset, piece, length);
    else if (piece && sink->arrival)
        memcpy(sink->arrival->payload + sink->offset, piece, length);
    sink->offset += length;
    if (sink->arrival)
        sink->arrival->received = sink->offset;
    if (wire->awaited > 0)
        return false;
    if (receive && sink->was_accepted)
        time_accepted(endpoint_of(wire), receive);
    *sink = (struct sink){0};
    return receive && transfer_finish_adopted(receive);
}

void *wire_destination(struct wire *wire)
{
    struct sink *sink = &endpoint_of(wire)->sink;
    if (sink->arrival)
        return sink->arrival->payload + sink->offset;
    struct transfer *receive = sink->transfer;
    if (!receive || receive->payload.type || sink->offset + wire->awaited > receive->outcome.size)
        return NULL;
    return receive->payload.base + sink->offset;
}

void receiving_claim(struct transfer *receive, struct arrival *arrival)
{
    if (arrival->header.kind == PACKET_EAGER)
        take_eager(arrival->from, receive, &arrival->header, arrival->payload, arrival->received);
    else
        take_offer(arrival->from, receive, &arrival->header, arrival->payload);
    free(arrival);
}

void transfer_receive(struct transfer *transfer)
{
    if (UNLIKELY(transfer->rank == MPI_PROC_NULL)) {
        transfer->outcome = (struct outcome){.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
        transfer_finish(transfer);
        return;
    }
    struct channel *channel = transfer->comm->channel;
    struct matching *matching = &channel->matching;
    struct arrival *arrival =
        matching->arrival_count > 0 ? matching_find_arrival(matching, transfer) : NULL;
    if (arrival) {
        matching_remove_arrival(matching, arrival);
        receiving_claim(transfer, arrival);
        return;
    }
    transfer->state = TRANSFER_POSTED;
    matching_post(matching, transfer);
    if (UNLIKELY(channel->lost_count))
        losses_check_receive(transfer);
}
