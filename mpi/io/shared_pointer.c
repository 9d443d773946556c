#include "mpi/io/shared_pointer.h"

#include "base/memory.h"
#include "mpi/p2p/progress_thread.h"
#include "mpi/p2p/transfer.h"
#include "mpi/transport/shm/shm_segment.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    TAG_REQUEST,
    TAG_REPLY,
};

struct pointer_server {
    struct task task;
    struct shared_pointer *pointer;
    struct transfer transfer;
    MPI_Offset number;
};

static void server_begin(struct pointer_server *server, int rank, int tag)
{
    transfer_init(&server->transfer, server->pointer->service_comm, CONTEXT_USER, rank, tag,
                  payload_bytes(&server->number, sizeof server->number));
    if (tag == TAG_REQUEST)
        transfer_receive(&server->transfer);
    else
        transfer_send(&server->transfer);
}

static bool serve(struct task *task)
{
    struct pointer_server *server = CONTAINER_OF(task, struct pointer_server, task);
    const struct transfer *transfer = &server->transfer;
    if (!transfer_is_done(transfer))
        return false;
    bool succeeded = !transfer->outcome.error;
    if (transfer->tag == TAG_REQUEST && succeeded) {
        server->number = atomic_fetch_add(server->pointer->counter, server->number);
        server_begin(server, transfer->outcome.source, TAG_REPLY);
    } else {
        server_begin(server, MPI_ANY_SOURCE, TAG_REQUEST);
    }
    return succeeded || !transfer_is_done(transfer);
}

static int start_server(struct shared_pointer *pointer, struct fault *fault)
{
    struct vci *vci = vci_at(VCI_SERVICE);
    comm_set_vcis(pointer->service_comm, vci, NULL);
    if (progress_thread_start(vci))
        return fault_set(fault, MPI_ERR_OTHER, "cannot start the shared file pointer's thread");
    struct pointer_server *server = memory_zeroed(1, sizeof *server);
    *server = (struct pointer_server){.task.advance = serve, .pointer = pointer};
    pointer->server = server;
    vci_lock(vci);
    server_begin(server, MPI_ANY_SOURCE, TAG_REQUEST);
    vci_add_task(vci, &server->task);
    vci_unlock(vci);
    return MPI_SUCCESS;
}

static void stop_server(struct pointer_server *server)
{
    struct vci *vci = server->pointer->service_comm->vci;
    vci_lock(vci);
    vci_remove_task(vci, &server->task);
    transfer_stop(&server->transfer);
    vci_unlock(vci);
    progress_thread_stop(vci);
    free(server);
}

static int map_counter(struct shared_pointer *pointer, uint64_t page, struct fault *fault)
{
    struct error err;
    pointer->page = pointer->is_owner ? shm_segment_allocate(sizeof *pointer->counter, &err) : page;
    pointer->counter =
        pointer->page ? shm_segment_map(pointer->page, sizeof *pointer->counter, &err) : NULL;
    return pointer->counter ? MPI_SUCCESS : fault_set(fault, MPI_ERR_NO_MEM, "%s", err.text);
}

int shared_pointer_open(struct shared_pointer *pointer, struct comm *comm, bool one_node,
                        uint64_t page, struct fault *fault)
{
    pointer->is_owner = comm->rank == 0;
    pointer->counter = pointer->is_owner ? &pointer->own : NULL;
    if (comm->size == 1)
        return MPI_SUCCESS;
    if (one_node)
        return map_counter(pointer, page, fault);
    pointer->service_comm = comm_derive(comm, comm->group, 0);
    if (pointer->is_owner)
        return start_server(pointer, fault);
    uint8_t *peer_vcis = memory_zeroed((size_t)comm->size, 1);
    peer_vcis[0] = VCI_SERVICE;
    comm_set_vcis(pointer->service_comm, comm->vci, peer_vcis);
    return MPI_SUCCESS;
}

void shared_pointer_close(struct shared_pointer *pointer)
{
    if (pointer->server)
        stop_server(pointer->server);
    if (pointer->page && pointer->counter)
        munmap((void *)pointer->counter, sizeof *pointer->counter);
    if (pointer->page && pointer->is_owner)
        shm_segment_free(pointer->page, sizeof *pointer->counter);
    object_release(pointer->service_comm);
    *pointer = (struct shared_pointer){.counter = &pointer->own};
}

int shared_pointer_add(struct shared_pointer *pointer, MPI_Offset amount, MPI_Offset *before,
                       struct fault *fault)
{
    if (pointer->counter) {
        *before = atomic_fetch_add(pointer->counter, amount);
        return MPI_SUCCESS;
    }
    struct comm *service_comm = pointer->service_comm;
    struct transfer request;
    struct transfer reply;
    transfer_init(&request, service_comm, CONTEXT_USER, 0, TAG_REQUEST,
                  payload_bytes(&amount, sizeof amount));
    transfer_init(&reply, service_comm, CONTEXT_USER, 0, TAG_REPLY,
                  payload_bytes(before, sizeof *before));
    pthread_mutex_lock(&pointer->mutex);
    vci_lock(service_comm->vci);
    transfer_receive(&reply);
    transfer_send(&request);
    transfer_wait(&request);
    transfer_wait(&reply);
    vci_unlock(service_comm->vci);
    pthread_mutex_unlock(&pointer->mutex);
    return fault_from_transfer(fault, &reply);
}
