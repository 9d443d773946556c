#include "mpi/p2p/calls/transfer_request.h"

int transfer_request_cancel(struct request *request)
{
    struct vci *vci = request->vci;
    vci_lock(vci);
    bool was_sending = request->running && request->transfer.is_send;
    if (request->running)
        transfer_cancel(&request->transfer);
    vci_unlock(vci);
    if (was_sending)
        vci_share_if_serial(vci);
    return MPI_SUCCESS;
}

/* Copies field by field, for the reason in mpi/p2p/Makefile.inc. */
void transfer_request_finished(struct transfer *transfer)
{
    struct request *request = CONTAINER_OF(transfer, struct request, transfer);
    const struct outcome *outcome = &transfer->outcome;
    request->outcome = (struct outcome){outcome->source,    outcome->tag,  outcome->error,
                                        outcome->cancelled, outcome->size, outcome->detail};
    request_complete(request);
}

const struct request_class transfer_request_class = {.cancel = transfer_request_cancel};

int transfer_request_prepare(const struct request_class *class, struct comm *comm, int rank,
                             int tag, struct payload payload, struct request **request)
{
    vci_lock(comm->vci);
    *request = transfer_request_create(class, comm, rank, tag, payload);
    vci_unlock(comm->vci);
    return MPI_SUCCESS;
}
