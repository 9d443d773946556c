/* Each origin has a client here, with one transfer at a time. That keeps its packets in order, and
 * an origin that is slow to send or to receive holds up no other. */
#include "mpi/rma/service.h"

#include "base/memory.h"
#include "mpi/datatype/derived/serialize.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/progress_thread.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/access.h"
#include "mpi/rma/rma_packet.h"

#include <stdlib.h>

/* What a client's transfer is for. */
enum service_stage {
    STAGE_PACKET,
    STAGE_BODY,
    STAGE_LAST, /* a separate operand, or an answer */
};

struct service_client {
    struct service *service;
    int rank;
    enum service_stage stage;
    struct transfer transfer;
    struct list_link in_service;
    struct list_link in_queue;

    struct lock_request lock_request;
    struct datatype *type; /* the last that the origin sent */
    int error;             /* for the next confirmation */
    int confirmation;
    char *large_body;
    char *fetched;

    struct packet_message {
        struct rma_packet packet;
        char body[SMALL_BODY_MAX];
    } message;
};

struct service {
    struct task task;
    struct win *win;
    struct comm *comm;
    struct transfer hello;
    bool is_stopping;
    struct list clients;
    struct list ready;   /* those whose transfer is done */
    struct list blocked; /* those that wait for the lock */
};

static void transfer_finished(struct transfer *transfer)
{
    struct service_client *client = CONTAINER_OF(transfer, struct service_client, transfer);
    list_append(&client->service->ready, &client->in_queue);
}

static struct transfer *next_transfer(struct service_client *client, enum service_stage stage,
                                      enum rma_packet_tag tag, struct payload payload)
{
    client->stage = stage;
    transfer_init(&client->transfer, client->service->comm, CONTEXT_USER, client->rank, (int)tag,
                  payload);
    client->transfer.finished = transfer_finished;
    return &client->transfer;
}

static void free_buffers(struct service_client *client)
{
    free(client->large_body);
    free(client->fetched);
    client->large_body = client->fetched = NULL;
}

static void await_packet(struct service_client *client)
{
    free_buffers(client);
    struct payload room = payload_bytes(&client->message, sizeof client->message);
    transfer_receive(next_transfer(client, STAGE_PACKET, TAG_PACKET, room));
}

static void answer(struct service_client *client, struct payload payload)
{
    transfer_send(next_transfer(client, STAGE_LAST, TAG_ANSWER, payload));
}

static void confirm_if_asked(struct service_client *client)
{
    if (!client->message.packet.confirmed) {
        await_packet(client);
        return;
    }
    client->confirmation = client->error;
    client->error = MPI_SUCCESS;
    answer(client, payload_bytes(&client->confirmation, sizeof client->confirmation));
}

static struct rma_access read_access(struct service_client *client)
{
    const struct rma_packet *packet = &client->message.packet;
    const char *base = window_own_target(client->service->win)->base;
    const char *body = client->large_body ? client->large_body : client->message.body;
    if (packet->serialized_type_size > 0) {
        object_release(client->type);
        client->type = serialized_type_open((struct bytes){body, packet->serialized_type_size});
        if (!client->type)
            error_fatal("rank %d of a window sent a datatype that cannot be read", client->rank);
    }
    return (struct rma_access){
        .action = packet->action,
        .area = {address_add(base, (MPI_Aint)packet->offset),
                 packet->has_type ? client->type : NULL, packet->area_size},
        .start = packet->start,
        .size = packet->size,
        .operand = payload_bytes(body + packet->serialized_type_size,
                                 packet->body_size - packet->serialized_type_size),
        .op = object_find(OBJECT_OP, packet->op),
        .element = object_find(OBJECT_DATATYPE, packet->element),
    };
}

static void handle_access(struct service_client *client)
{
    const struct rma_packet *packet = &client->message.packet;
    struct win *win = client->service->win;
    struct target *own = window_own_target(win);
    struct rma_access access = read_access(client);
    struct payload moved = access.area;
    moved.size = access.size;

    if (!area_is_inside(win, own, &access.area)) {
        moved = payload_bytes(NULL, 0);
        if (!packet->fetches)
            client->error = MPI_ERR_RMA_RANGE;
    } else if (access.action != ACTION_GET && !packet->operand_is_separate) {
        if (packet->fetches) {
            client->fetched = memory_check(malloc(access.size));
            moved = access.result = payload_bytes(client->fetched, access.size);
        }
        access_perform(own, &access);
    }

    if (packet->fetches)
        answer(client, moved);
    else if (packet->operand_is_separate)
        transfer_receive(next_transfer(client, STAGE_LAST, TAG_OPERAND, moved));
    else
        await_packet(client);
}

static void handle_packet(struct service_client *client)
{
    struct service *service = client->service;
    enum rma_packet_kind kind = client->message.packet.kind;
    switch (kind) {
    case RMA_PACKET_ACCESS:
        handle_access(client);
        break;
    case RMA_PACKET_LOCK_SHARED:
    case RMA_PACKET_LOCK_EXCLUSIVE:
        client->lock_request =
            (struct lock_request){.exclusive = kind == RMA_PACKET_LOCK_EXCLUSIVE};
        list_append(&service->blocked, &client->in_queue);
        break;
    case RMA_PACKET_UNLOCK:
        target_lock_unlock(service->win, service->win->rank, client->lock_request.exclusive);
        confirm_if_asked(client);
        break;
    case RMA_PACKET_FLUSH:
        atomic_thread_fence(memory_order_seq_cst);
        confirm_if_asked(client);
        break;
    }
}

static void step(struct service_client *client)
{
    size_t body_size = client->message.packet.body_size;
    if (client->service->is_stopping || client->transfer.outcome.error == MPI_ERR_PROC_ABORTED)
        return;
    if (client->stage == STAGE_LAST) {
        await_packet(client);
    } else if (client->stage == STAGE_PACKET && body_size > SMALL_BODY_MAX) {
        client->large_body = memory_check(malloc(body_size));
        struct payload room = payload_bytes(client->large_body, body_size);
        transfer_receive(next_transfer(client, STAGE_BODY, TAG_BODY, room));
    } else {
        handle_packet(client);
    }
}

static bool accept_client(struct service *service)
{
    struct transfer *hello = &service->hello;
    if (service->is_stopping || !transfer_is_done(hello) || hello->outcome.error)
        return false;
    struct service_client *client = memory_zeroed(1, sizeof *client);
    client->service = service;
    client->rank = hello->outcome.source;
    list_append(&service->clients, &client->in_service);
    await_packet(client);
    transfer_receive(hello);
    return true;
}

static bool grant_locks(struct service *service)
{
    bool moved = false;
    LIST_EACH (client, &service->blocked, struct service_client, in_queue) {
        if (target_lock_try_lock(service->win, service->win->rank, &client->lock_request)) {
            list_remove(&service->blocked, &client->in_queue);
            confirm_if_asked(client);
            moved = true;
        }
    }
    return moved;
}

static bool advance(struct task *task)
{
    struct service *service = CONTAINER_OF(task, struct service, task);
    bool moved = accept_client(service);
    for (struct list_link *item; (item = service->ready.first); moved = true) {
        list_remove(&service->ready, item);
        step(CONTAINER_OF(item, struct service_client, in_queue));
    }
    return grant_locks(service) || moved;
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
    vci_lock(vci);
    transfer_receive(&service->hello);
    vci_add_task(vci, &service->task);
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
    transfer_stop(&service->hello);
    LIST_EACH (client, &service->clients, struct service_client, in_service)
        transfer_stop(&client->transfer);
    vci_remove_task(vci, &service->task);
    vci_unlock(vci);
    progress_thread_stop(vci);

    LIST_EACH (client, &service->clients, struct service_client, in_service) {
        free_buffers(client);
        object_release(client->type);
        free(client);
    }
    object_release(service->comm);
    free(service);
}
