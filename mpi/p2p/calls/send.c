/* The standard and the synchronous send, in their three forms. A ready send is a standard one. */
#include "mpi/api/calls.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/p2p/calls/transfer_request.h"
#include "mpi/p2p/protocol.h"

typedef void starter(struct transfer *transfer);

/* Under the VCI's lock. */
HOT int send_and_wait(starter *start, struct comm *comm, int dest, int tag, struct payload payload)
{
    struct transfer send;
    transfer_init(&send, comm, CONTEXT_USER, dest, tag, payload);
    start(&send);
    transfer_wait(&send);
    return outcome_result(&send.outcome);
}

int mpi_send(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
             struct comm *comm)
{
    struct payload payload = payload_of_user(buf, count, datatype);
    int code = MPI_SUCCESS;
    vci_lock(comm->vci);
    if (!send_try_small(comm, dest, tag, &payload))
        code = send_and_wait(transfer_send, comm, dest, tag, payload);
    vci_unlock(comm->vci);
    return code;
}

int mpi_ssend(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
              struct comm *comm)
{
    vci_lock(comm->vci);
    int code = send_and_wait(transfer_send_synchronously, comm, dest, tag,
                             payload_of_user(buf, count, datatype));
    vci_unlock(comm->vci);
    return code;
}

int mpi_isend(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
              struct comm *comm, struct request **request)
{
    struct payload payload = payload_of_user(buf, count, datatype);
    vci_lock(comm->vci);
    if (send_try_small(comm, dest, tag, &payload)) {
        *request = request_create(&transfer_request_class, comm->vci, NULL);
        (*request)->running = false;
    } else {
        *request = transfer_request_create(&transfer_request_class, comm, dest, tag, payload);
        transfer_send(&(*request)->transfer);
    }
    vci_unlock(comm->vci);
    return MPI_SUCCESS;
}

int mpi_issend(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
               struct comm *comm, struct request **request)
{
    struct payload payload = payload_of_user(buf, count, datatype);
    vci_lock(comm->vci);
    *request = transfer_request_create(&transfer_request_class, comm, dest, tag, payload);
    transfer_send_synchronously(&(*request)->transfer);
    vci_unlock(comm->vci);
    return MPI_SUCCESS;
}

static int start_standard(struct request *request)
{
    struct transfer *send = &request->transfer;
    if (send_try_small(send->comm, send->rank, send->tag, &send->payload))
        request_complete(request);
    else
        transfer_send(send);
    return MPI_SUCCESS;
}

static int start_synchronous(struct request *request)
{
    request->transfer.revocation = REVOKE_IF_CHEAP;
    transfer_send_synchronously(&request->transfer);
    return MPI_SUCCESS;
}

int mpi_send_init(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
                  struct comm *comm, struct request **request)
{
    static const struct request_class class = {.start = start_standard,
                                               .cancel = transfer_request_cancel};
    return transfer_request_prepare(&class, comm, dest, tag, payload_of_user(buf, count, datatype),
                                    request);
}

int mpi_ssend_init(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
                   struct comm *comm, struct request **request)
{
    static const struct request_class class = {.start = start_synchronous,
                                               .cancel = transfer_request_cancel};
    return transfer_request_prepare(&class, comm, dest, tag, payload_of_user(buf, count, datatype),
                                    request);
}
