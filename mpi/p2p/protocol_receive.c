/* Starts a receive, and handles every incoming packet: wire_begin is where a transport hands it
 * over. Eager messages end here, and an RTS that matches goes on to rendezvous.c. */
#include "mpi/p2p/failures.h"
#include "mpi/p2p/freed_comms.h"
#include "mpi/p2p/nontemporal.h"
#include "mpi/p2p/revocable.h"
#include "mpi/p2p/simulation.h"
#include "mpi/util/timing.h"

#include <sys/param.h>

static struct endpoint *endpoint_of(struct wire *wire)
{
    return CONTAINER_OF(wire, struct endpoint, wire);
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
    receive_set_outcome(receive, header, header->size);
    store_piece(receive, 0, start, length);
    credit_return(endpoint, header->size);
    if (LIKELY(length == header->size))
        return transfer_finish(receive);
    if (endpoint->lost)
        return failures_fail(receive, endpoint->wire.peer);
    endpoint_adopt(endpoint, receive, TRANSFER_MOVING);
    endpoint->sink = (struct receive_sink){.transfer = receive, .offset = length};
    return false;
}

static size_t size_in_rts(const struct packet *header, const struct rts *rts)
{
    return rts->has_data ? header->size - RTS_DATA_OFFSET : rts->size;
}

/* The first LENGTH bytes of the packet's payload are at hand. A receive ends only when its FIN has
 * gone, since after that nobody may poll this VCI again. */
static bool take_rts(struct endpoint *endpoint, struct transfer *receive,
                     const struct packet *header, const struct rts *rts, const char *start,
                     size_t length)
{
    if (!rts->has_data)
        return rendezvous_accept(endpoint, receive, header, rts);
    if (endpoint->lost)
        return failures_fail(receive, endpoint->wire.peer);
    size_t size = size_in_rts(header, rts);
    size_t at_hand = length - RTS_DATA_OFFSET;
    struct packet fin = answer_to(rts, PACKET_FIN, 0);
    receive_set_outcome(receive, header, size);
    store_piece(receive, 0, start + RTS_DATA_OFFSET, at_hand);
    credit_return(endpoint, size);
    if (at_hand == size)
        return endpoint_send_transfer(endpoint, fin, receive);
    endpoint_adopt(endpoint, receive, TRANSFER_MOVING);
    endpoint->sink = (struct receive_sink){.transfer = receive, .offset = at_hand, .answer = fin};
    return false;
}

/* Returns the unexpected message, or NULL if no receive will ever want it. */
static struct unexpected_message *keep_unexpected(struct endpoint *endpoint,
                                                  const struct packet *header, const void *piece,
                                                  size_t length)
{
    struct vci *vci = endpoint->wire.vci;
    freed_comms_sweep(vci);
    struct unexpected_message *unexpected =
        matching_allocate_unexpected(&vci->matching, header->size);
    unexpected->from = endpoint;
    /* Field by field, for the reason in Makefile.inc. */
    unexpected->header =
        (struct packet){header->context, header->source, header->tag, header->size, header->kind};
    unexpected->size = header->size;
    unexpected->received = length;
    if (length <= SMALL_COPY_MAX)
        copy_small(unexpected->payload, piece, length);
    else
        memcpy(unexpected->payload, piece, length);
    unexpected->serial = 0;
    if (header->kind == PACKET_RTS) {
        unexpected->size = size_in_rts(header, rts_in(unexpected));
        unexpected->serial = rts_in(unexpected)->serial;
    }
    if (length < header->size)
        endpoint->sink = (struct receive_sink){.unexpected = unexpected, .offset = length};
    matching_add_unexpected(&vci->matching, unexpected);
    return freed_comms_take(vci, unexpected) ? NULL : unexpected;
}

/* For a message that may have to wait although its receive is posted; see revocable.h. */
static bool begin_in_turn(struct endpoint *endpoint, const struct packet *header, const void *piece,
                          size_t length)
{
    struct unexpected_message *unexpected = keep_unexpected(endpoint, header, piece, length);
    return unexpected && revocable_deliver(unexpected);
}

static bool handle_rts(struct endpoint *endpoint, const struct packet *header, const void *piece,
                       size_t length)
{
    struct matching *matching = &endpoint->wire.vci->matching;
    struct rts rts = {0};
    copy_small((char *)&rts, piece, MIN(length, sizeof rts));
    if (matching->asked_count || rts.terms == TERMS_CONFIRM)
        return begin_in_turn(endpoint, header, piece, length);
    struct transfer *receive = matching_find_receive(matching, header);
    if (!receive) {
        keep_unexpected(endpoint, header, piece, length);
        return false;
    }
    if (rts.terms == TERMS_CLAIM && !rts_claim(endpoint, &rts)) {
        if (rts.has_data)
            credit_return(endpoint, size_in_rts(header, &rts));
        return false;
    }
    matching_withdraw(matching, receive);
    return take_rts(endpoint, receive, header, &rts, piece, length);
}

NOT_INLINED static bool begin_other(struct endpoint *endpoint, const struct packet *header,
                                    const void *piece, size_t length)
{
    struct peer_name name;
    struct loan loan;
    switch (header->kind) {
    case PACKET_EAGER:
        return begin_in_turn(endpoint, header, piece, length);
    case PACKET_RTS:
        return handle_rts(endpoint, header, piece, length);
    case PACKET_DATA:
        rendezvous_begin_data(endpoint, header);
        return wire_continue(&endpoint->wire, piece, length);
    case PACKET_CONFIRM:
    case PACKET_RETRACT:
        revocable_handle_answer(endpoint, header, piece);
        return false;
    case PACKET_BORROW:
        freed_comms_sweep(endpoint->wire.vci);
        credit_lend(endpoint);
        return false;
    case PACKET_LOAN:
        memcpy(&loan, piece, sizeof loan);
        credit_handle_loan(endpoint, &loan);
        protocol_resume_held(endpoint);
        return false;
    case PACKET_CREDIT:
        credit_handle_return(endpoint, (int64_t)header->context);
        return false;
    case PACKET_FINALIZE:
        endpoint->finalize_state = (enum finalize_state)header->tag;
        return false;
    case PACKET_FAILURE_NOTICE:
        memcpy(&name, piece, sizeof name);
        failures_handle_notice(endpoint->wire.vci, &name);
        return false;
    default:
        return rendezvous_handle_answer(endpoint, header, piece);
    }
}

bool wire_begin(struct wire *wire, const struct packet *header, const void *piece, size_t length)
{
    struct endpoint *endpoint = endpoint_of(wire);
    struct matching *matching = &wire->vci->matching;
    if (UNLIKELY(header->kind != PACKET_EAGER || matching->asked_count))
        return begin_other(endpoint, header, piece, length);
    struct transfer *receive = matching_find_receive(matching, header);
    if (UNLIKELY(!receive)) {
        keep_unexpected(endpoint, header, piece, length);
        return false;
    }
    matching_withdraw(matching, receive);
    return take_eager(endpoint, receive, header, piece, length);
}

bool wire_continue(struct wire *wire, const void *piece, size_t length)
{
    struct receive_sink *sink = &endpoint_of(wire)->sink;
    struct transfer *receive = sink->transfer;
    if (sink->is_rendezvous && endpoint_of(wire)->is_nontemporal && !receive->payload.type)
        nontemporal_copy(receive->payload.base + sink->offset, piece, length);
    else if (piece && receive)
        store_piece(receive, sink->offset, piece, length);
    else if (piece && sink->unexpected)
        memcpy(sink->unexpected->payload + sink->offset, piece, length);
    sink->offset += length;
    if (sink->unexpected)
        sink->unexpected->received = sink->offset;
    if (wire->awaited > 0)
        return false;
    if (receive && sink->is_rendezvous)
        rendezvous_record_data(endpoint_of(wire), receive);
    struct packet answer = sink->answer;
    *sink = (struct receive_sink){0};
    if (!receive || answer.kind != PACKET_FIN)
        return receive && transfer_finish_adopted(receive);
    list_remove(&endpoint_of(wire)->transfers, &receive->link);
    return endpoint_send_transfer(endpoint_of(wire), answer, receive);
}

void *wire_destination(struct wire *wire)
{
    struct receive_sink *sink = &endpoint_of(wire)->sink;
    if (sink->unexpected)
        return sink->unexpected->payload + sink->offset;
    struct transfer *receive = sink->transfer;
    if (!receive || receive->payload.type || sink->offset + wire->awaited > receive->outcome.size)
        return NULL;
    return receive->payload.base + sink->offset;
}

bool protocol_take_unexpected(struct transfer *receive, struct unexpected_message *unexpected)
{
    struct endpoint *from = unexpected->from;
    const struct packet *header = &unexpected->header;
    bool is_awaited =
        header->kind == PACKET_EAGER
            ? take_eager(from, receive, header, unexpected->payload, unexpected->received)
            : take_rts(from, receive, header, rts_in(unexpected), unexpected->payload,
                       unexpected->received);
    matching_free_unexpected(&from->wire.vci->matching, unexpected);
    return is_awaited;
}

void protocol_drop_unexpected(struct unexpected_message *unexpected)
{
    struct endpoint *from = unexpected->from;
    if (from->sink.unexpected == unexpected)
        from->sink = (struct receive_sink){0};
    if (unexpected->header.kind == PACKET_EAGER || rts_in(unexpected)->has_data)
        credit_return(from, unexpected->size);
    matching_remove_unexpected(&from->wire.vci->matching, unexpected);
    matching_free_unexpected(&from->wire.vci->matching, unexpected);
}

void transfer_receive(struct transfer *transfer)
{
    if (UNLIKELY(transfer->rank == MPI_PROC_NULL)) {
        transfer->outcome = (struct outcome){.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG};
        transfer_finish(transfer);
        return;
    }
    struct vci *vci = transfer->comm->vci;
    struct matching *matching = &vci->matching;
    struct unexpected_message *unexpected = revocable_find(matching, transfer);
    if (unexpected) {
        matching_remove_unexpected(matching, unexpected);
        protocol_take_unexpected(transfer, unexpected);
        return;
    }
    transfer->state = TRANSFER_POSTED;
    matching_post(matching, transfer);
    if (UNLIKELY(timing_is_simulated))
        simulation_note_receive();
    if (UNLIKELY(vci->lost_count))
        failures_check_receive(transfer);
}
