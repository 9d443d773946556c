/* What sends and receives share. sending.c and receiving.c start them. */
#include "mpi/p2p/transfer.h"

#include "mpi/p2p/protocol.h"
#include "mpi/p2p/waiting.h"

void transfer_cancel(struct transfer *transfer)
{
    if (transfer->is_send)
        send_cancel(transfer);
    if (transfer->state != TRANSFER_POSTED)
        return;
    struct channel *channel = transfer->comm->channel;
    matching_withdraw(&channel->matching, transfer);
    transfer->outcome = OUTCOME_EMPTY;
    transfer->outcome.cancelled = true;
    transfer_finish(transfer);
    channel_stir(channel);
}

void transfer_wait(struct transfer *transfer)
{
    struct patience patience = {0};
    while (!transfer_is_done(transfer))
        channel_wait_for(transfer->comm->channel, &patience,
                         (struct awaited){.transfer = transfer});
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
    channel_lock(comm->channel);
    transfer_receive(&receive);
    transfer_send(&send);
    transfer_wait(&receive);
    transfer_wait(&send);
    channel_unlock(comm->channel);
    return outcome_result(send.outcome.error ? &send.outcome : &receive.outcome);
}
