/* What sends and receives share. protocol_send.c and protocol_receive.c start them. */
#include "mpi/p2p/transfer.h"

#include "mpi/object/errors.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/revocable.h"
#include "mpi/p2p/waiting.h"

#include <sys/param.h>

void transfer_cancel(struct transfer *transfer)
{
    if (transfer->is_send)
        send_cancel(transfer);
    if (transfer->state != TRANSFER_POSTED)
        return;
    struct vci *vci = transfer->comm->vci;
    revocable_withdraw(&vci->matching, transfer);
    transfer->outcome = OUTCOME_EMPTY;
    transfer->outcome.cancelled = true;
    transfer_finish(transfer);
    vci_notify(vci);
}

void receive_skip_to_tag(struct transfer *receive, int tag)
{
    struct payload *payload = &receive->payload;
    size_t skipped = MIN(tag * receive->tag_stride, payload->size);
    payload->base = address_add(payload->base, (MPI_Aint)skipped);
    payload->size -= skipped;
}

void transfer_wait(struct transfer *transfer)
{
    struct backoff backoff = {0};
    while (!transfer_is_done(transfer))
        vci_wait_for(transfer->comm->vci, &backoff, (struct awaited){.transfer = transfer});
}

void transfer_stop(struct transfer *transfer)
{
    if (transfer->state == TRANSFER_POSTED)
        transfer_cancel(transfer);
    transfer_wait(transfer);
}

int transfer_exchange(struct comm *comm, enum context_use use, int tag, int dest,
                      struct payload out, int source, struct payload in)
{
    struct transfer send;
    struct transfer receive;
    transfer_init(&send, comm, use, dest, tag, out);
    transfer_init(&receive, comm, use, source, tag, in);
    vci_lock(comm->vci);
    transfer_receive(&receive);
    transfer_send(&send);
    transfer_wait(&receive);
    transfer_wait(&send);
    vci_unlock(comm->vci);
    return outcome_result(send.outcome.error ? &send.outcome : &receive.outcome);
}

int outcome_explain(const struct outcome *outcome)
{
    int class = outcome->error;
    if (class == MPI_ERR_TRUNCATE)
        return fail(class, "rank %d sent %zu bytes, but the receive buffer holds %zu",
                    outcome->source, outcome->detail, outcome->size);
    if (class == MPI_ERR_PROC_ABORTED)
        return failures_explain((int)outcome->detail);
    return class ? fail(class, "the operation failed") : MPI_SUCCESS;
}
