/* The receive, in its three forms. */
#include "mpi/api/calls.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/p2p/calls/transfer_request.h"

int mpi_recv(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
             struct comm *comm, MPI_Status *status)
{
    struct transfer receive;
    transfer_init(&receive, comm, CONTEXT_USER, source, tag, payload_of_user(buf, count, datatype));
    vci_lock(comm->vci);
    transfer_receive(&receive);
    transfer_wait(&receive);
    vci_unlock(comm->vci);
    status_store(status, &receive.outcome);
    return outcome_result(&receive.outcome);
}

int mpi_irecv(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
              struct comm *comm, struct request **request)
{
    struct payload payload = payload_of_user(buf, count, datatype);
    vci_lock(comm->vci);
    *request = transfer_request_create(&transfer_request_class, comm, source, tag, payload);
    transfer_receive(&(*request)->transfer);
    vci_unlock(comm->vci);
    return MPI_SUCCESS;
}

static int start(struct request *request)
{
    transfer_receive(&request->transfer);
    return MPI_SUCCESS;
}

int mpi_recv_init(void *buf, MPI_Count count, struct datatype *datatype, int source, int tag,
                  struct comm *comm, struct request **request)
{
    static const struct request_class class = {.start = start, .cancel = transfer_request_cancel};
    return transfer_request_prepare(&class, comm, source, tag,
                                    payload_of_user(buf, count, datatype), request);
}
