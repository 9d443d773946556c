/* MPI_Cancel of a send, which never waits for the receiver. The message is retracted if no receive
 * can have matched it. Otherwise the send is detached: it goes on from a copy of the buffer.
 * revocable.h has the receiver's side. */
#include "base/memory.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/protocol.h"
#include "mpi/transport/shm/cma.h"

#include <stdlib.h>

struct detached {
    struct transfer transfer;
    /* Only what a send that has started still reads. The user may never receive the message, and
     * it is discarded only once the real communicator is gone, so that must not be kept alive. */
    struct comm comm;
    char bytes[];
};

static void detached_finished(struct transfer *transfer)
{
    transfer->endpoint->detached--;
    free(CONTAINER_OF(transfer, struct detached, transfer));
}

void transfer_detach(struct transfer *send)
{
    if (transfer_is_done(send))
        return;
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
    protocol_drop_unexpected(unexpected);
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
