#include "mpi/rma/origin.h"

#include "base/memory.h"
#include "mpi/datatype/derived/serialize.h"
#include "mpi/datatype/predefined.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/waiting.h"
#include "mpi/rma/pending_op.h"

#include <stdlib.h>
#include <sys/param.h>

/* A lock of MPI_Win_lock_all is asked for only when its target is first used. */
static void lock_if_due(struct target_queue *queue)
{
    struct win *win = queue->win;
    if (queue->is_locked || window_epoch(win) != EPOCH_ALL_LOCKED ||
        win->targets[queue->rank].locks)
        return;
    queue->is_locked = true;
    pending_op_send(
        pending_op_create(queue, (struct rma_packet){.kind = RMA_PACKET_LOCK_SHARED}, 0));
}

/* The packet for LENGTH bytes of ACCESS from OFFSET on, but for its body. */
static struct rma_packet packet_for(const struct target *target, const struct rma_access *access,
                                    size_t offset, size_t length)
{
    return (struct rma_packet){
        .kind = RMA_PACKET_ACCESS,
        .action = access->action,
        .fetches = access->result.size > 0,
        .has_type = access->area.type != NULL,
        .operand_is_separate = access->action == ACTION_PUT && length > SMALL_BODY_MAX,
        .op = access->op ? access->op->object.handle : 0,
        .element = access->element ? predefined_named_like(access->element)->object.handle : 0,
        .offset = (uintptr_t)access->area.base - (uintptr_t)target->base,
        .area_size = access->area.size,
        .start = offset,
        .size = length,
    };
}

static size_t operand_in_body(const struct rma_access *access, const struct rma_packet *packet)
{
    if (access->action == ACTION_SWAP)
        return access->operand.size;
    if (packet->operand_is_separate || packet->start >= access->operand.size)
        return 0;
    return MIN(packet->size, access->operand.size - packet->start);
}

static struct pending_op *prepare(struct target_queue *queue, const struct rma_access *access,
                                  size_t offset, size_t length)
{
    struct buffer serialized = {0};
    if (access->area.type && access->area.type != queue->type) {
        serialized_type_append(&serialized, access->area.type);
        object_release(queue->type);
        queue->type = object_retain(access->area.type);
    }
    struct rma_packet packet =
        packet_for(&queue->win->targets[queue->rank], access, offset, length);
    size_t operand_size = operand_in_body(access, &packet);
    packet.serialized_type_size = serialized.len;
    packet.body_size = serialized.len + operand_size;

    /* A receive cannot begin in the middle of a derived type. */
    bool needs_staging = packet.fetches && access->result.type && offset > 0;
    struct pending_op *pending = pending_op_create(queue, packet, needs_staging ? length : 0);
    if (serialized.len > 0)
        memcpy(pending->body, serialized.data, serialized.len);
    if (operand_size > 0)
        payload_read(&access->operand, offset, pending->body + serialized.len, operand_size);
    buffer_free(&serialized);

    if (packet.operand_is_separate || packet.fetches) {
        pending->user = packet.fetches ? access->result : access->operand;
        pending->user.size = length;
        if (!object_retain(pending->user.type))
            pending->user.base += offset;
    }
    return pending;
}

/* Answers come in order, and an accumulate's operand is copied. So the end of the last piece of an
 * access is the end of all. */
int origin_access(struct win *win, int rank, const struct rma_access *access,
                  struct request **request)
{
    size_t most = access->size;
    if (access->action == ACTION_ACCUMULATE)
        most = ACCUMULATE_MAX - ACCUMULATE_MAX % (size_t)access->element->size;
    int code = MPI_SUCCESS;
    vci_lock(vci_default);
    struct target_queue *queue = target_queue_to(win, rank);
    for (size_t offset = 0; offset < access->size && !(code = target_queue_wait_for_room(queue));
         offset += most) {
        lock_if_due(queue);
        size_t length = MIN(access->size - offset, most);
        struct pending_op *pending = prepare(queue, access, offset, length);
        if (request && offset + length == access->size)
            *request = pending_op_make_request(pending);
        pending_op_send(pending);
    }
    vci_unlock(vci_default);
    return code;
}

int origin_lock(struct win *win, int rank, bool exclusive)
{
    struct rma_packet packet = {
        .kind = exclusive ? RMA_PACKET_LOCK_EXCLUSIVE : RMA_PACKET_LOCK_SHARED,
        .confirmed = true,
    };
    vci_lock(vci_default);
    struct target_queue *queue = target_queue_to(win, rank);
    queue->is_locked = true;
    pending_op_send(pending_op_create(queue, packet, 0));
    int code = target_queue_wait_for_all(queue);
    vci_unlock(vci_default);
    return code;
}

static void ask_to_complete(struct target_queue *queue, enum completion completion)
{
    struct rma_packet packet = {.kind = RMA_PACKET_FLUSH, .confirmed = true};
    if (completion == COMPLETE_AND_UNLOCK && queue->is_locked) {
        packet.kind = RMA_PACKET_UNLOCK;
        queue->is_locked = false;
    } else if (completion == COMPLETE_LOCAL || !queue->is_unconfirmed) {
        return;
    }
    pending_op_send(pending_op_create(queue, packet, 0));
}

int origin_complete(struct win *win, int rank, enum completion completion)
{
    int code = MPI_SUCCESS;
    vci_lock(vci_default);
    struct target_queue *queue = win->targets[rank].queue;
    if (queue) {
        ask_to_complete(queue, completion);
        code = target_queue_wait_for_all(queue);
    }
    vci_unlock(vci_default);
    return code;
}

/* Other threads change the list while we wait, so this works on a copy. */
int origin_complete_all(struct win *win, enum completion completion)
{
    if (!win->to_services)
        return MPI_SUCCESS;
    struct target_queue **queues = NULL;
    size_t count = 0;
    vci_lock(vci_default);
    LIST_EACH (queue, &win->busy_queues, struct target_queue, in_busy) {
        queues = memory_grow(queues, count, sizeof *queues);
        queues[count++] = queue;
    }
    for (size_t i = 0; i < count; i++)
        ask_to_complete(queues[i], completion);
    int code = MPI_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        int result = target_queue_wait_for_all(queues[i]);
        code = result ? result : code;
    }
    vci_unlock(vci_default);
    free(queues);
    return code;
}
