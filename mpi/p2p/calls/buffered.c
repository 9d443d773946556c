#include "mpi/p2p/calls/buffered.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/object/checks.h"
#include "mpi/object/session.h"
#include "mpi/p2p/calls/transfer_request.h"
#include "mpi/p2p/waiting.h"

#include <stdlib.h>

/* All of this is guarded by objects_lock. */
struct send_buffer {
    int references;
    void *address;
    MPI_Count size;
    MPI_Count used;
    uint64_t sends;
    struct list copies; /* oldest first */
    uint64_t vcis;      /* that any copy has used */
};

struct copy {
    struct transfer transfer;
    struct list_link link;
    struct send_buffer *buffer;
    uint64_t number;
    char bytes[];
};

/* Waits for the sends that came before it. */
struct flush {
    struct task task;
    struct request *request;
    struct send_buffer *buffer;
    uint64_t sends;
};

/* Each of the three kinds of owner keeps its struct send_buffer in a plain pointer. */
static void *process_buffer;

void send_buffer_drop(struct send_buffer *buffer)
{
    objects_lock();
    if (buffer && --buffer->references == 0)
        free(buffer);
    objects_unlock();
}

static struct send_buffer *comm_buffer(const struct comm *comm)
{
    return comm->slots[COMM_SLOT_SEND_BUFFER].state;
}

static struct send_buffer *buffer_for(const struct comm *comm)
{
    if (comm_buffer(comm))
        return comm_buffer(comm);
    return comm->session && comm->session->buffer ? comm->session->buffer : process_buffer;
}

static MPI_Count room_for(size_t size)
{
    return (MPI_Count)size + MPI_BSEND_OVERHEAD;
}

static void copy_finished(struct transfer *transfer)
{
    struct copy *copy = CONTAINER_OF(transfer, struct copy, transfer);
    objects_lock();
    copy->buffer->used -= room_for(transfer->payload.size);
    list_remove(&copy->buffer->copies, &copy->link);
    send_buffer_drop(copy->buffer);
    objects_unlock();
    object_release(transfer->comm);
    free(copy);
}

static struct copy *reserve(const struct comm *comm, size_t size)
{
    struct copy *copy = NULL;
    objects_lock();
    struct send_buffer *buffer = buffer_for(comm);
    if (buffer && (buffer->address == MPI_BUFFER_AUTOMATIC ||
                   buffer->used + room_for(size) <= buffer->size)) {
        copy = memory_check(malloc(sizeof *copy + size));
        copy->buffer = buffer;
        buffer->vcis |= vci_bit(comm->vci);
        copy->number = buffer->sends++;
        list_append(&buffer->copies, &copy->link);
        buffer->used += room_for(size);
        buffer->references++;
    }
    objects_unlock();
    return copy;
}

/* Under the VCI's lock. */
static int send_copy(struct comm *comm, int dest, int tag, const struct payload *payload)
{
    if (dest == MPI_PROC_NULL)
        return MPI_SUCCESS;
    struct copy *copy;
    while (!(copy = reserve(comm, payload->size))) {
        if (!buffer_for(comm))
            return fail(MPI_ERR_BUFFER, "no buffer is attached");
        if (!vci_poll(comm->vci, true))
            return fail(MPI_ERR_BUFFER, "the attached buffer has no room for %zu bytes",
                        payload->size);
    }
    transfer_init(&copy->transfer, object_retain(comm), CONTEXT_USER, dest, tag, *payload);
    copy->transfer.finished = copy_finished;
    transfer_send_buffered(&copy->transfer, copy->bytes);
    return MPI_SUCCESS;
}

int mpi_bsend(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
              struct comm *comm)
{
    struct payload payload = payload_of_user(buf, count, datatype);
    vci_share_if_serial(comm->vci);
    vci_lock(comm->vci);
    int code = send_copy(comm, dest, tag, &payload);
    vci_unlock(comm->vci);
    return code;
}

int mpi_ibsend(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
               struct comm *comm, struct request **request)
{
    int code = mpi_bsend(buf, count, datatype, dest, tag, comm);
    if (!code)
        *request = request_create_complete(comm);
    return code;
}

static int start(struct request *request)
{
    const struct transfer *model = &request->transfer;
    int code = send_copy(request->comm, model->rank, model->tag, &model->payload);
    if (!code)
        request_complete(request);
    return code;
}

int mpi_bsend_init(const void *buf, MPI_Count count, struct datatype *datatype, int dest, int tag,
                   struct comm *comm, struct request **request)
{
    static const struct request_class class = {.start = start};
    vci_share_if_serial(comm->vci);
    return transfer_request_prepare(&class, comm, dest, tag, payload_of_user(buf, count, datatype),
                                    request);
}

static int attach(void **place, void *address, MPI_Count size)
{
    bool automatic = address == MPI_BUFFER_AUTOMATIC;
    if (!automatic && size < 0)
        return fail(MPI_ERR_ARG, "size is %ld", (long)size);
    if (!address && size > 0)
        return fail(MPI_ERR_BUFFER, "buffer is NULL");
    objects_lock();
    bool taken = *place != NULL;
    if (!taken) {
        struct send_buffer *buffer = *place = memory_zeroed(1, sizeof *buffer);
        *buffer =
            (struct send_buffer){.references = 1, .address = address, .size = automatic ? 0 : size};
    }
    objects_unlock();
    return taken ? fail(MPI_ERR_BUFFER, "a buffer is attached already") : MPI_SUCCESS;
}

static bool advance_flush(struct task *task)
{
    struct flush *flush = CONTAINER_OF(task, struct flush, task);
    objects_lock();
    const struct list_link *oldest = flush->buffer->copies.first;
    bool done = !oldest || CONTAINER_OF(oldest, const struct copy, link)->number >= flush->sends;
    uint64_t vcis = flush->buffer->vcis;
    objects_unlock();
    /* The receivers may take the messages in any order. */
    if (!done)
        return vcis_poll_shared(vcis);
    vci_remove_task(flush->request->vci, task);
    send_buffer_drop(flush->buffer);
    request_complete(flush->request);
    free(flush);
    return true;
}

static int begin_flush(struct send_buffer *buffer, struct request **request)
{
    static const struct request_class class = {0};
    int code = check_started();
    if (code)
        return code;
    if (!buffer) {
        *request = request_create_complete(NULL);
        return MPI_SUCCESS;
    }
    struct flush *flush = memory_zeroed(1, sizeof *flush);
    objects_lock();
    *flush =
        (struct flush){.task.advance = advance_flush, .buffer = buffer, .sends = buffer->sends};
    buffer->references++;
    objects_unlock();
    vci_lock(vci_default);
    *request = flush->request = request_create(&class, vci_default, NULL);
    vci_add_task(vci_default, &flush->task);
    vci_unlock(vci_default);
    return MPI_SUCCESS;
}

static int flush_now(struct send_buffer *buffer)
{
    struct request *request;
    int code = begin_flush(buffer, &request);
    return code ? code : mpi_wait(&request, MPI_STATUS_IGNORE);
}

static int detach(void **place, void *address, MPI_Count *size)
{
    objects_lock();
    struct send_buffer *buffer = *place;
    *place = NULL;
    objects_unlock();
    *(void **)address = buffer ? buffer->address : NULL;
    *size = buffer ? buffer->size : 0;
    int code = flush_now(buffer);
    send_buffer_drop(buffer);
    return code;
}

int mpi_buffer_attach(void *buffer, MPI_Count size)
{
    return attach(&process_buffer, buffer, size);
}

int mpi_buffer_detach(void *buffer_addr, MPI_Count *size)
{
    return detach(&process_buffer, buffer_addr, size);
}

int mpi_buffer_flush(void)
{
    return flush_now(process_buffer);
}

int mpi_buffer_iflush(struct request **request)
{
    return begin_flush(process_buffer, request);
}

static void drop_comm_buffer(struct comm *comm)
{
    send_buffer_drop(comm_buffer(comm));
}

int mpi_comm_attach_buffer(struct comm *comm, void *buffer, MPI_Count size)
{
    static const struct comm_slot_hooks hooks = {.free = mpi_comm_flush_buffer,
                                                 .destroy = drop_comm_buffer};
    comm->slots[COMM_SLOT_SEND_BUFFER].hooks = &hooks;
    return attach(&comm->slots[COMM_SLOT_SEND_BUFFER].state, buffer, size);
}

int mpi_comm_detach_buffer(struct comm *comm, void *buffer_addr, MPI_Count *size)
{
    return detach(&comm->slots[COMM_SLOT_SEND_BUFFER].state, buffer_addr, size);
}

int mpi_comm_flush_buffer(struct comm *comm)
{
    return flush_now(comm_buffer(comm));
}

int mpi_comm_iflush_buffer(struct comm *comm, struct request **request)
{
    return begin_flush(comm_buffer(comm), request);
}

int mpi_session_attach_buffer(struct session *session, void *buffer, MPI_Count size)
{
    return attach(&session->buffer, buffer, size);
}

int mpi_session_detach_buffer(struct session *session, void *buffer_addr, MPI_Count *size)
{
    return detach(&session->buffer, buffer_addr, size);
}

int mpi_session_flush_buffer(struct session *session)
{
    return flush_now(session->buffer);
}

int mpi_session_iflush_buffer(struct session *session, struct request **request)
{
    return begin_flush(session->buffer, request);
}
