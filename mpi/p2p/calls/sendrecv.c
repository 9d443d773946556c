/* A send and a receive in one call. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/p2p/calls/transfer_request.h"
#include "mpi/p2p/protocol.h"

#include <stdlib.h>

struct half {
    struct payload payload;
    int rank;
    int tag;
};

/* A nonblocking one's send. The receive is the request's own transfer. */
struct sendrecv {
    struct transfer send;
    struct request *request;
    int unfinished;
    void *copy;
};

static const struct outcome *joint_outcome(const struct transfer *send,
                                           const struct transfer *receive)
{
    return send->outcome.error && !receive->outcome.error ? &send->outcome : &receive->outcome;
}

/* The caller frees the base. */
static struct payload packed_copy(const struct payload *payload)
{
    struct payload copy = payload_bytes(memory_resize(NULL, payload->size, 1), payload->size);
    payload_read(payload, 0, copy.base, copy.size);
    return copy;
}

/* Both have been started. Releases the VCI's lock. */
static int await_both(struct transfer *send, struct transfer *receive, MPI_Status *status)
{
    transfer_wait(receive);
    transfer_wait(send);
    vci_unlock(send->comm->vci);
    const struct outcome *outcome = joint_outcome(send, receive);
    status_store(status, outcome);
    return outcome_result(outcome);
}

int mpi_sendrecv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, int dest,
                 int sendtag, void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                 int source, int recvtag, struct comm *comm, MPI_Status *status)
{
    struct transfer send;
    struct transfer receive;
    transfer_init(&send, comm, CONTEXT_USER, dest, sendtag,
                  payload_of_user(sendbuf, sendcount, sendtype));
    transfer_init(&receive, comm, CONTEXT_USER, source, recvtag,
                  payload_of_user(recvbuf, recvcount, recvtype));
    vci_lock(comm->vci);
    /* A message to ourselves is copied only once if it finds its receive. */
    if (dest == comm->rank) {
        transfer_receive(&receive);
        transfer_send(&send);
    } else {
        if (send_try_small(comm, dest, sendtag, &send.payload))
            send.outcome = OUTCOME_EMPTY;
        else
            transfer_send(&send);
        transfer_receive(&receive);
    }
    return await_both(&send, &receive, status);
}

int mpi_sendrecv_replace(void *buf, MPI_Count count, struct datatype *datatype, int dest,
                         int sendtag, int source, int recvtag, struct comm *comm,
                         MPI_Status *status)
{
    struct payload payload = payload_of_user(buf, count, datatype);
    struct transfer send;
    struct transfer receive;
    transfer_init(&send, comm, CONTEXT_USER, dest, sendtag, payload);
    transfer_init(&receive, comm, CONTEXT_USER, source, recvtag, payload);
    char *copy = memory_resize(NULL, payload.size, 1);
    vci_lock(comm->vci);
    transfer_send_buffered(&send, copy);
    transfer_receive(&receive);
    int code = await_both(&send, &receive, status);
    free(copy);
    return code;
}

static void half_finished(struct sendrecv *pair)
{
    if (--pair->unfinished > 0)
        return;
    pair->request->outcome = *joint_outcome(&pair->send, &pair->request->transfer);
    request_complete(pair->request);
}

static void send_finished(struct transfer *send)
{
    half_finished(CONTAINER_OF(send, struct sendrecv, send));
}

static void receive_finished(struct transfer *receive)
{
    half_finished(CONTAINER_OF(receive, struct request, transfer)->state);
}

/* The status tells of the receive. So the send is taken back only along with that. */
static int cancel(struct request *request)
{
    struct sendrecv *pair = request->state;
    struct vci *vci = request->vci;
    vci_lock(vci);
    if (request->transfer.state == TRANSFER_POSTED) {
        transfer_cancel(&pair->send);
        transfer_cancel(&request->transfer);
    } else {
        transfer_detach(&pair->send);
    }
    vci_unlock(vci);
    vci_share_if_serial(vci);
    return MPI_SUCCESS;
}

static void destroy(struct request *request)
{
    struct sendrecv *pair = request->state;
    object_release(pair->send.payload.type);
    free(pair->copy);
    free(pair);
}

static struct request *begin_exchange(struct comm *comm, struct half out, struct half in,
                                      void *copy)
{
    static const struct request_class class = {.cancel = cancel, .destroy = destroy};
    struct sendrecv *pair = memory_zeroed(1, sizeof *pair);
    transfer_init(&pair->send, comm, CONTEXT_USER, out.rank, out.tag, out.payload);
    object_retain(out.payload.type);
    pair->send.finished = send_finished;
    pair->send.revocation = REVOKE_ALWAYS;
    pair->unfinished = 2;
    pair->copy = copy;

    vci_lock(comm->vci);
    struct request *request = transfer_request_create(&class, comm, in.rank, in.tag, in.payload);
    request->transfer.finished = receive_finished;
    request->state = pair;
    pair->request = request;
    transfer_send(&pair->send);
    transfer_receive(&request->transfer);
    vci_unlock(comm->vci);
    return request;
}

int mpi_isendrecv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, int dest,
                  int sendtag, void *recvbuf, MPI_Count recvcount, struct datatype *recvtype,
                  int source, int recvtag, struct comm *comm, struct request **request)
{
    struct half out = {payload_of_user(sendbuf, sendcount, sendtype), dest, sendtag};
    struct half in = {payload_of_user(recvbuf, recvcount, recvtype), source, recvtag};
    *request = begin_exchange(comm, out, in, NULL);
    return MPI_SUCCESS;
}

int mpi_isendrecv_replace(void *buf, MPI_Count count, struct datatype *datatype, int dest,
                          int sendtag, int source, int recvtag, struct comm *comm,
                          struct request **request)
{
    struct half in = {payload_of_user(buf, count, datatype), source, recvtag};
    struct half out = {packed_copy(&in.payload), dest, sendtag};
    *request = begin_exchange(comm, out, in, out.payload.base);
    return MPI_SUCCESS;
}
