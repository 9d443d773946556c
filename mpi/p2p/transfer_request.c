#include "mpi/p2p/transfer_request.h"

int transfer_request_cancel(struct request *request)
{
    struct channel *channel = request->channel;
    channel_lock(channel);
    bool was_sending = request->running && request->transfer.is_send;
    if (request->running)
        transfer_cancel(&request->transfer);
    channel_unlock(channel);
    if (was_sending)
        channel_share_if_serial(channel);
    return MPI_SUCCESS;
}

void transfer_request_finished(struct transfer *transfer)
{
    struct request *request = CONTAINER_OF(transfer, struct request, transfer);
    request->outcome = transfer->outcome;
    request_complete(request);
}

const struct request_class transfer_request_class = {.cancel = transfer_request_cancel};

int transfer_request_prepare(const struct request_class *class, struct comm *comm, int rank,
                             int tag, struct payload payload, struct request **request)
{
    channel_lock(comm->channel);
    *request = transfer_request_create(class, comm, rank, tag, payload);
    channel_unlock(comm->channel);
    return MPI_SUCCESS;
}
