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

/* The reply has the counter's old value in place of the amount. */
struct pointer_message {
    MPI_Offset amount;
    int64_t counter;
};

struct pointer_server {
    struct task task;
    struct shared_pointer *pointer;
    struct transfer transfer;
    struct pointer_message message;
};

/* To get and to free shared memory takes longer than the rest of an open and a close, so we keep
 * the pages of closed files for later ones. */
struct spare_page {
    struct spare_page *next;
    uint64_t page;
    _Atomic MPI_Offset *counters;
};

/* Under objects_lock. */
static struct spare_page *spare_pages;

static void server_begin(struct pointer_server *server, int rank, int tag)
{
    transfer_init(&server->transfer, server->pointer->service_comm, CONTEXT_USER, rank, tag,
                  payload_bytes(&server->message, sizeof server->message));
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
        struct pointer_message *message = &server->message;
        _Atomic MPI_Offset *counter = &server->pointer->own[message->counter != 0];
        message->amount = atomic_fetch_add(counter, message->amount);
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

static int map_counters(struct shared_pointer *pointer, struct fault *fault)
{
    struct error err;
    if (!pointer->page)
        pointer->page = shm_segment_allocate(sizeof pointer->own, &err);
    pointer->counters =
        pointer->page ? shm_segment_map(pointer->page, sizeof pointer->own, &err) : NULL;
    return pointer->counters ? MPI_SUCCESS : fault_set(fault, MPI_ERR_NO_MEM, "%s", err.text);
}

static int take_page(struct shared_pointer *pointer, struct fault *fault)
{
    objects_lock();
    struct spare_page *spare = spare_pages;
    if (spare)
        spare_pages = spare->next;
    objects_unlock();
    if (!spare)
        return map_counters(pointer, fault);
    pointer->page = spare->page;
    pointer->counters = spare->counters;
    free(spare);
    *shared_pointer_counter(pointer) = 0;
    return MPI_SUCCESS;
}

static void keep_page(const struct shared_pointer *pointer)
{
    struct spare_page *spare = memory_zeroed(1, sizeof *spare);
    objects_lock();
    *spare = (struct spare_page){spare_pages, pointer->page, pointer->counters};
    spare_pages = spare;
    objects_unlock();
}

int shared_pointer_open(struct shared_pointer *pointer, struct comm *comm, bool one_node,
                        uint64_t page, struct fault *fault)
{
    pointer->is_owner = comm->rank == 0;
    pointer->counters = pointer->is_owner ? pointer->own : NULL;
    pointer->page = page;
    if (comm->size == 1)
        return MPI_SUCCESS;
    if (one_node)
        return pointer->is_owner ? take_page(pointer, fault) : MPI_SUCCESS;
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
    if (pointer->page && pointer->is_owner && pointer->counters)
        keep_page(pointer);
    else if (pointer->page && pointer->is_owner)
        shm_segment_free(pointer->page, sizeof pointer->own);
    else if (pointer->page && pointer->counters)
        munmap((void *)pointer->counters, sizeof pointer->own);
    object_release(pointer->service_comm);
    *pointer = (struct shared_pointer){.counters = pointer->own};
}

static int ask_server(struct shared_pointer *pointer, MPI_Offset amount, MPI_Offset *before,
                      struct fault *fault)
{
    struct comm *service_comm = pointer->service_comm;
    struct pointer_message question = {amount, pointer->current};
    struct pointer_message answer = {0};
    struct transfer request;
    struct transfer reply;
    transfer_init(&request, service_comm, CONTEXT_USER, 0, TAG_REQUEST,
                  payload_bytes(&question, sizeof question));
    transfer_init(&reply, service_comm, CONTEXT_USER, 0, TAG_REPLY,
                  payload_bytes(&answer, sizeof answer));
    pthread_mutex_lock(&pointer->mutex);
    vci_lock(service_comm->vci);
    transfer_receive(&reply);
    transfer_send(&request);
    transfer_wait(&request);
    transfer_wait(&reply);
    vci_unlock(service_comm->vci);
    pthread_mutex_unlock(&pointer->mutex);
    if (fault_from_transfer(fault, &reply))
        return fault->class;
    *before = answer.amount;
    return MPI_SUCCESS;
}

/* Most programs never use the pointer, so only rank 0 maps it at the open. */
static int map_on_first_use(struct shared_pointer *pointer, struct fault *fault)
{
    pthread_mutex_lock(&pointer->mutex);
    int code = pointer->counters ? MPI_SUCCESS : map_counters(pointer, fault);
    pthread_mutex_unlock(&pointer->mutex);
    return code;
}

int shared_pointer_add(struct shared_pointer *pointer, MPI_Offset amount, MPI_Offset *before,
                       struct fault *fault)
{
    if (!pointer->counters && !pointer->page)
        return ask_server(pointer, amount, before, fault);
    if (!pointer->counters && map_on_first_use(pointer, fault))
        return fault->class;
    *before = atomic_fetch_add(&pointer->counters[pointer->current], amount);
    return MPI_SUCCESS;
}
