/* Each origin has a client here, with one transfer at a time. That keeps its batches in order, and
 * an origin that is slow to send or to receive holds up no other. */
#include "mpi/rma/service.h"

#include "base/memory.h"
#include "mpi/p2p/progress_thread.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/batch_message.h"

#include <stdlib.h>

/* What a client's transfer is for. */
enum service_stage {
    STAGE_BATCH,
    STAGE_SEPARATE,
    STAGE_ANSWER,
};

struct service_client {
    struct service *service;
    int rank;
    enum service_stage stage;
    struct transfer transfer;
    struct list_link in_service;
    struct list_link in_queue;

    struct lock_request lock_request;
    int error; /* for the next answer */
    struct payload answer;
    char *buffer; /* takes up memory only as far as it is used */
};

struct service {
    struct task task; /* suspended while it has nothing to do, as there may be many windows */
    struct win *win;
    struct comm *comm;
    struct transfer hello;
    bool is_stopping;
    struct list clients;
    struct list ready;   /* those whose transfer is done */
    struct list blocked; /* those that wait for the lock, or for our fence */
};

static void transfer_finished(struct transfer *transfer)
{
    struct service_client *client = CONTAINER_OF(transfer, struct service_client, transfer);
    list_append(&client->service->ready, &client->in_queue);
    vci_resume_task(transfer->comm->vci, &client->service->task);
}

static void hello_finished(struct transfer *hello)
{
    vci_resume_task(hello->comm->vci, &CONTAINER_OF(hello, struct service, hello)->task);
}

static struct transfer *next_transfer(struct service_client *client, enum service_stage stage,
                                      enum batch_tag tag, struct payload payload)
{
    client->stage = stage;
    transfer_init(&client->transfer, client->service->comm, CONTEXT_USER, client->rank, (int)tag,
                  payload);
    client->transfer.finished = transfer_finished;
    return &client->transfer;
}

static const struct batch_header *header_of(const struct service_client *client)
{
    return (const struct batch_header *)client->buffer;
}

static void await_batch(struct service_client *client)
{
    struct payload room = payload_bytes(client->buffer, BATCH_MAX);
    transfer_receive(next_transfer(client, STAGE_BATCH, TAG_BATCH, room));
}

static void end_batch(struct service_client *client)
{
    struct win *win = client->service->win;
    atomic_thread_fence(memory_order_seq_cst);
    if (header_of(client)->unlocks)
        target_lock_unlock(win, win->rank, client->lock_request.exclusive);
    if (header_of(client)->completes) {
        win->targets[client->rank].has_completed = true;
        doorbell_ring(&node->ranks[job.local_rank].mailboxes[VCI_DEFAULT]);
    }
    if (!header_of(client)->wants_answer) {
        await_batch(client);
        return;
    }
    *(batch_word *)client->answer.base = client->error;
    client->error = MPI_SUCCESS;
    transfer_send(next_transfer(client, STAGE_ANSWER, TAG_ANSWER, client->answer));
}

static void apply_batch(struct service_client *client)
{
    struct batch_result result =
        batch_apply_message(client->service->win, client->rank, client->buffer,
                            client->transfer.outcome.size, &client->answer);
    if (!client->error)
        client->error = result.error;
    if (!result.separate)
        end_batch(client);
    else if (result.separate->fetches)
        transfer_send(next_transfer(client, STAGE_SEPARATE, TAG_ANSWER, result.separate_area));
    else
        transfer_receive(next_transfer(client, STAGE_SEPARATE, TAG_OPERAND, result.separate_area));
}

static bool may_begin(struct service_client *client)
{
    struct service *service = client->service;
    const struct batch_header *header = header_of(client);
    if (!target_lock_watch_fences(window_own_target(service->win)->locks, header->fences))
        return false;
    return header->lock == BATCH_LOCK_NONE ||
           target_lock_try_lock(service->win, service->win->rank, &client->lock_request);
}

static void step(struct service_client *client)
{
    if (client->transfer.outcome.error == MPI_ERR_PROC_ABORTED)
        return;
    if (client->stage == STAGE_ANSWER) {
        await_batch(client);
    } else if (client->stage == STAGE_SEPARATE) {
        end_batch(client);
    } else {
        enum batch_lock lock = header_of(client)->lock;
        if (lock != BATCH_LOCK_NONE)
            client->lock_request = (struct lock_request){.exclusive = lock == BATCH_LOCK_EXCLUSIVE};
        if (may_begin(client))
            apply_batch(client);
        else
            list_append(&client->service->blocked, &client->in_queue);
    }
}

static bool accept_client(struct service *service)
{
    struct transfer *hello = &service->hello;
    if (!transfer_is_done(hello) || hello->outcome.error)
        return false;
    struct service_client *client = memory_zeroed(1, sizeof *client);
    client->service = service;
    client->rank = hello->outcome.source;
    client->buffer = memory_check(malloc(BATCH_BUFFER_SIZE));
    list_append(&service->clients, &client->in_service);
    await_batch(client);
    transfer_receive(hello);
    return true;
}

static bool unblock_clients(struct service *service)
{
    bool moved = false;
    LIST_EACH (client, &service->blocked, struct service_client, in_queue) {
        if (may_begin(client)) {
            list_remove(&service->blocked, &client->in_queue);
            apply_batch(client);
            moved = true;
        }
    }
    return moved;
}

static bool advance(struct task *task)
{
    struct service *service = CONTAINER_OF(task, struct service, task);
    if (service->is_stopping)
        return false;
    bool moved = false;
    while (accept_client(service))
        moved = true;
    for (struct list_link *item; (item = service->ready.first); moved = true) {
        list_remove(&service->ready, item);
        step(CONTAINER_OF(item, struct service_client, in_queue));
    }
    moved |= unblock_clients(service);
    /* A send above may have polled, and so have brought a hello. */
    bool has_hello = transfer_is_done(&service->hello) && !service->hello.outcome.error;
    if (!has_hello && !service->ready.first && !service->blocked.first)
        vci_suspend_task(service->comm->vci, task);
    return moved;
}

int service_start(struct win *win, struct comm *comm)
{
    struct vci *vci = vci_at(VCI_SERVICE);
    int code = progress_thread_start(vci);
    if (code) {
        object_release(comm);
        return code;
    }
    struct service *service = win->service = memory_zeroed(1, sizeof *service);
    service->task.advance = advance;
    service->win = win;
    service->comm = comm;
    comm_set_vcis(comm, vci, NULL);
    transfer_init(&service->hello, comm, CONTEXT_USER, MPI_ANY_SOURCE, TAG_HELLO,
                  payload_bytes(NULL, 0));
    service->hello.finished = hello_finished;
    vci_lock(vci);
    vci_add_task(vci, &service->task);
    transfer_receive(&service->hello);
    vci_unlock(vci);
    return MPI_SUCCESS;
}

void service_stop(struct service *service)
{
    if (!service)
        return;
    struct vci *vci = service->comm->vci;
    vci_lock(vci);
    service->is_stopping = true;
    vci_resume_task(vci, &service->task);
    transfer_stop(&service->hello);
    LIST_EACH (client, &service->clients, struct service_client, in_service)
        transfer_stop(&client->transfer);
    vci_remove_task(vci, &service->task);
    vci_acknowledge(vci);
    vci_unlock(vci);
    progress_thread_stop(vci);

    LIST_EACH (client, &service->clients, struct service_client, in_service) {
        free(client->buffer);
        free(client);
    }
    object_release(service->comm);
    free(service);
}
