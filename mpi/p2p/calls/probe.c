/* Probes, and receives of the message that a probe has matched. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/calls/transfer_request.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/revocable.h"
#include "mpi/p2p/waiting.h"

/* Like a request, it keeps its place among the objects, and goes back to its VCI. */
struct message {
    struct object object;
    uint32_t handle; /* the latest, which `object` has only while the user does */
    struct comm *comm;
    struct unexpected_message *unexpected;
    struct message *next_spare;
};

static struct message no_proc;

__attribute__((constructor)) static void predefine(void)
{
    object_predefine(&no_proc.object, OBJECT_MESSAGE, HANDLE_NUMBER(MPI_MESSAGE_NO_PROC));
}

static struct message *take_message(struct comm *comm, struct unexpected_message *unexpected)
{
    struct vci *vci = comm->vci;
    matching_remove_unexpected(&vci->matching, unexpected);
    struct message *message = vci->spare_messages;
    if (message) {
        vci->spare_messages = message->next_spare;
        object_renew(&message->object, message->handle, &vci->spare_message_indices);
    } else {
        message = memory_zeroed(1, sizeof *message);
        object_init(&message->object, OBJECT_MESSAGE, NULL);
    }
    message->handle = message->object.handle;
    message->comm = object_retain(comm);
    message->unexpected = unexpected;
    return message;
}

/* Leaves its communicator to the caller. */
static void end_message(struct message *message)
{
    struct vci *vci = message->comm->vci;
    message->object.handle = 0;
    message->next_spare = vci->spare_messages;
    vci->spare_messages = message;
}

/* NULL if there is none yet, or if *LOST_PEER says that there may never be. */
HOT struct unexpected_message *find_unexpected(const struct transfer *wanted, bool wait,
                                               int *lost_peer)
{
    struct vci *vci = wanted->comm->vci;
    struct backoff backoff = {0};
    for (bool tested = false;; tested = !wait) {
        struct unexpected_message *unexpected = revocable_find(&vci->matching, wanted);
        if (!unexpected && UNLIKELY(vci->lost_count))
            *lost_peer = failures_find_sender(wanted);
        if (unexpected || *lost_peer >= 0 || tested)
            return unexpected;
        if (wait)
            vci_wait_for(vci, &backoff, (struct awaited){.transfer = wanted});
        else
            vci_test(vci);
    }
}

/* With FLAG NULL it waits. With MESSAGE NULL it leaves the message where it is. */
HOT int probe(int source, int tag, struct comm *comm, int *flag, struct message **message,
              MPI_Status *status)
{
    if (source == MPI_PROC_NULL) {
        status_store(status, &(struct outcome){.source = MPI_PROC_NULL, .tag = MPI_ANY_TAG});
        if (flag)
            *flag = true;
        if (message)
            *message = &no_proc;
        return MPI_SUCCESS;
    }
    struct transfer wanted;
    transfer_init(&wanted, comm, CONTEXT_USER, source, tag, payload_bytes(NULL, 0));
    int lost_peer = -1;
    vci_lock(comm->vci);
    struct unexpected_message *unexpected = find_unexpected(&wanted, !flag, &lost_peer);
    if (unexpected) {
        status_store(status, &(struct outcome){.source = unexpected->header.source,
                                               .tag = unexpected->header.tag,
                                               .size = unexpected->size});
        if (message)
            *message = take_message(comm, unexpected);
    }
    vci_unlock(comm->vci);
    if (flag)
        *flag = unexpected != NULL;
    return lost_peer < 0 ? MPI_SUCCESS : failures_explain(lost_peer);
}

int mpi_probe(int source, int tag, struct comm *comm, MPI_Status *status)
{
    return probe(source, tag, comm, NULL, NULL, status);
}

int mpi_iprobe(int source, int tag, struct comm *comm, int *flag, MPI_Status *status)
{
    return probe(source, tag, comm, flag, NULL, status);
}

int mpi_mprobe(int source, int tag, struct comm *comm, struct message **message, MPI_Status *status)
{
    return probe(source, tag, comm, NULL, message, status);
}

int mpi_improbe(int source, int tag, struct comm *comm, int *flag, struct message **message,
                MPI_Status *status)
{
    return probe(source, tag, comm, flag, message, status);
}

int mpi_imrecv(void *buf, MPI_Count count, struct datatype *datatype, struct message **message,
               struct request **request)
{
    struct message *matched = *message;
    *message = NULL;
    if (matched == &no_proc) {
        *request = request_create_complete(NULL);
        (*request)->outcome.source = MPI_PROC_NULL;
        return MPI_SUCCESS;
    }
    struct comm *comm = matched->comm;
    const struct packet *header = &matched->unexpected->header;
    vci_lock(comm->vci);
    *request = transfer_request_create(&transfer_request_class, comm, header->source, header->tag,
                                       payload_of_user(buf, count, datatype));
    protocol_take_unexpected(&(*request)->transfer, matched->unexpected);
    end_message(matched);
    vci_unlock(comm->vci);
    object_release(comm);
    return MPI_SUCCESS;
}

int mpi_mrecv(void *buf, MPI_Count count, struct datatype *datatype, struct message **message,
              MPI_Status *status)
{
    struct request *request;
    mpi_imrecv(buf, count, datatype, message, &request);
    return mpi_wait(&request, status);
}
