/* MPI_Cancel of a send, which never waits for the receiver. The message is retracted if no receive
 * can have matched it. Otherwise the send is detached: it goes on from a copy of the buffer.
 * revocable.h has the receiver's side.
 *
 * An answer to an RTS has the send's cookie, which a cancel leaves dangling. So a send that may yet
 * be asked for, or has been detached, is found by its serial number, in an index. */
#include "base/memory.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/revocable.h"
#include "mpi/transport/shm/cma.h"

#include <stdlib.h>

struct detached {
    struct transfer transfer;
    /* Only what a send that has started still reads. The user may never receive the message, and
     * it is discarded only once the real communicator is gone, so that must not be kept alive. */
    struct comm comm;
    char bytes[];
};

static struct match_index *index_of(const struct endpoint *endpoint)
{
    return &endpoint->wire.vci->matching.sends_by_serial;
}

/* An answer has only the low half of the serial number. */
static struct match_key key_of(const struct endpoint *endpoint, uint32_t serial)
{
    return (struct match_key){(uintptr_t)endpoint, serial};
}

void send_index_add(struct transfer *send)
{
    match_index_append(index_of(send->endpoint), key_of(send->endpoint, send->serial),
                       &send->in_index);
}

static struct transfer *find_in_index(const struct endpoint *endpoint, uint32_t serial)
{
    struct list_link *link = match_index_first(index_of(endpoint), key_of(endpoint, serial));
    return LIST_ITEM(link, struct transfer, in_index);
}

/* Returns the send, or NULL if the index does not have it. */
static struct transfer *take_from_index(const struct endpoint *endpoint, uint32_t serial)
{
    struct transfer *send = find_in_index(endpoint, serial);
    if (send)
        match_index_remove(index_of(endpoint), key_of(endpoint, serial), &send->in_index);
    return send;
}

struct transfer *send_take_answered(const struct endpoint *endpoint, const struct packet *answer)
{
    struct transfer *send = take_from_index(endpoint, answer->tag);
    return send ? send : cookie_holder(answer->context);
}

void send_confirm(struct endpoint *endpoint, const struct packet *ask)
{
    struct transfer *send = find_in_index(endpoint, ask->tag);
    if (!send)
        return;
    send->terms = TERMS_FIRM;
    endpoint_send_control(endpoint, envelope_of(send, PACKET_CONFIRM, sizeof send->serial),
                          &send->serial);
}

static void detached_finished(struct transfer *transfer)
{
    transfer->endpoint->detached--;
    free(CONTAINER_OF(transfer, struct detached, transfer));
}

void transfer_detach(struct transfer *send)
{
    if (transfer_is_done(send) || send->state == TRANSFER_RDMA)
        return;
    if (send->state == TRANSFER_PIPELINED) {
        pipeline_detach(send);
        return;
    }
    struct endpoint *endpoint = send->endpoint;
    size_t size = send->payload.size;
    struct detached *copy = memory_check(malloc(sizeof *copy + size));
    payload_read(&send->payload, 0, copy->bytes, size);
    copy->transfer = *send;
    copy->transfer.payload = payload_bytes(copy->bytes, size);
    copy->transfer.finished = detached_finished;
    copy->comm = (struct comm){.rank = send->comm->rank, .vci = send->comm->vci};
    copy->transfer.comm = &copy->comm;
    endpoint_replace(endpoint, send, &copy->transfer);
    if (send->state == TRANSFER_RTS_SENT) {
        take_from_index(endpoint, send->serial);
        send_index_add(&copy->transfer);
    }
    endpoint->detached++;
    background_send_add(&copy->transfer);
    if (endpoint->is_local && !endpoint->is_self && send->state == TRANSFER_RTS_SENT)
        cma_withdraw(endpoint->shm.port, endpoint->wire.vci->last_serial);
    transfer_finish(send);
}

static bool retract_from_self(struct endpoint *endpoint, const struct transfer *send)
{
    struct unexpected_message *unexpected =
        matching_find_rts(&endpoint->wire.vci->matching, endpoint, send->serial);
    if (!unexpected || rts_in(unexpected)->terms == TERMS_FIRM)
        return false;
    revocable_settle(unexpected, false);
    return true;
}

static bool retract(struct endpoint *endpoint, struct transfer *send)
{
    if (send->state != TRANSFER_RTS_SENT || send->terms == TERMS_FIRM)
        return false;
    if (endpoint->is_self)
        return retract_from_self(endpoint, send);
    if (send->terms == TERMS_CLAIM && !shm_claim(endpoint->shm.port->memory, send->serial))
        return false;
    take_from_index(endpoint, send->serial);
    endpoint_send_control(endpoint, envelope_of(send, PACKET_RETRACT, sizeof send->serial),
                          &send->serial);
    return true;
}

void send_cancel(struct transfer *send)
{
    if (transfer_is_done(send))
        return;
    struct endpoint *endpoint = send->endpoint;
    bool is_held = send->state == TRANSFER_HELD;
    if (!is_held && !retract(endpoint, send)) {
        transfer_detach(send);
        return;
    }
    list_remove(is_held ? &endpoint->held : &endpoint->transfers, &send->link);
    send->outcome.cancelled = true;
    transfer_finish(send);
}
