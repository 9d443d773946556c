#include "mpi/rma/window_rdma.h"

#include "mpi/p2p/protocol.h"
#include "mpi/rma/target_queue.h"

/* More small operations at once than this are faster in one batch. */
enum {
    SMALL_RDMAS_MAX = 8
};

static const struct rdma_calls *rdma_calls(void)
{
    const struct transport_port *network = vci_default->network;
    return network ? network->transport->rdma : NULL;
}

void window_rdma_open(struct win *win, struct window_member *own)
{
    const struct target *target = window_own_target(win);
    if (!rdma_calls() || !rdma_calls()->is_offloaded() || !win->service ||
        win->node_size == win->size || target->size == 0)
        return;
    struct payload memory = access_locate_area(target, payload_bytes(target->base, target->size));
    struct rdma_buffer part = rdma_buffer_of(&memory, memory.size);
    if (part.size == 0)
        return;
    struct vci *vci = vci_at(VCI_SERVICE);
    vci_lock(vci);
    win->rdma_region = rdma_calls()->open_region(vci->network, part, &own->rdma_address);
    vci_unlock(vci);
    own->is_registered = win->rdma_region != NULL;
}

void window_rdma_close(struct win *win)
{
    if (!win->rdma_region)
        return;
    struct vci *vci = vci_at(VCI_SERVICE);
    vci_lock(vci);
    rdma_calls()->close_region(win->rdma_region);
    vci_unlock(vci);
}

static bool is_open_to_us(const struct target_queue *queue)
{
    const struct win *win = queue->win;
    return queue->answered_fences == win->fences &&
           (window_epoch(win) != EPOCH_ALL_LOCKED || queue->is_lock_granted);
}

/* In an active-target epoch, a batch goes with a message that is sent anyway. */
static bool is_faster_than_a_batch(const struct target_queue *queue)
{
    return window_is_passive(queue->win) && !queue->open && queue->rdma_count < SMALL_RDMAS_MAX;
}

bool window_rdma_try(struct target_queue *queue, const struct rma_access *access, bool is_large,
                     struct request **request)
{
    const struct target *target = &queue->win->targets[queue->rank];
    bool is_read = access->action == ACTION_GET;
    const struct payload *local = is_read ? &access->result : &access->operand;
    if (!target->is_registered || (!is_read && access->action != ACTION_PUT) || access->area.type ||
        !is_open_to_us(queue))
        return false;
    struct wire *wire = &endpoint_of_rank(queue->win->to_services, queue->rank)->wire;
    if (!wire->transport->rdma || (!is_large && !is_faster_than_a_batch(queue)))
        return false;
    struct rdma rdma = {.is_read = is_read,
                        .local = rdma_buffer_of(local, access->size),
                        .remote = target->rdma_address};
    rdma.remote.address += (uintptr_t)access->area.base - (uintptr_t)target->base;
    return rdma.local.size > 0 && target_queue_start_rdma(queue, wire, rdma, request);
}
