#include "mpi/p2p/vci.h"

#include "base/memory.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/transport/network/network.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

struct vci *vci_default;

static struct vci *_Atomic vcis[VCIS_MAX];
static bool borrowed[VCIS_MAX];

/* On cache lines of its own, since each VCI may be another core's. */
static struct vci *create(int index)
{
    size_t size = (sizeof(struct vci) / CACHE_LINE + 1) * CACHE_LINE;
    struct vci *vci = memset(memory_check(aligned_alloc(CACHE_LINE, size)), 0, size);
    vci->index = index;
    if (index == VCI_DEFAULT)
        lock_favor_caller(&vci->lock);
    vci->endpoints = memory_zeroed(job.self.size, sizeof *vci->endpoints);
    vci->endpoint_count = job.self.size;
    shm_port_init(&vci->shm, vci, index);
    vci->network = network_create_port(vci, index);
    return vci;
}

struct vci *vci_at(int index)
{
    if (vcis[index])
        return vcis[index];
    objects_lock();
    if (!vcis[index])
        vcis[index] = create(index);
    objects_unlock();
    return vcis[index];
}

struct vci *vci_if_made(int index)
{
    return vcis[index];
}

const char *vcis_open_network(struct error *err)
{
    const char *address = network_open(err);
    if (!address)
        return NULL;
    objects_lock();
    for (int index = 0; index < VCIS_MAX; index++) {
        struct vci *vci = vcis[index];
        if (vci && !vci->network) {
            vci->network = network_create_port(vci, index);
            /* A thread that sleeps there does not yet watch the port. */
            doorbell_ring(vci->shm.mailbox);
        }
    }
    objects_unlock();
    return address;
}

/* Under the lock, since others poll a shared VCI, and its last user may not have left yet. */
static void set_serial(struct vci *vci, bool serial)
{
    lock_take(&vci->lock);
    vci->serial = serial;
    lock_release(&vci->lock);
}

struct vci *vci_borrow(void)
{
    struct vci *vci = NULL;
    objects_lock();
    for (int index = VCI_FIRST_SPARE; index < VCIS_MAX && !vci; index++) {
        if (!borrowed[index]) {
            borrowed[index] = true;
            vci = vci_at(index);
        }
    }
    objects_unlock();
    if (vci)
        set_serial(vci, true);
    return vci;
}

void vci_give_back(struct vci *vci)
{
    objects_lock();
    borrowed[vci->index] = false;
    objects_unlock();
}

void vci_share(struct vci *vci)
{
    threads_switch_on();
    if (vci->serial)
        set_serial(vci, false);
}

void vci_unlock_slowly(struct vci *vci)
{
    if (vci->is_locked_for_sends)
        background_send_unlock(vci);
    else
        lock_release(&vci->lock);
}

void vci_add_task(struct vci *vci, struct task *task)
{
    task->is_suspended = task->only_sends = false;
    list_append(&vci->tasks, &task->link);
    vci_notify(vci);
}

void vci_remove_task(struct vci *vci, struct task *task)
{
    list_remove(&vci->tasks, &task->link);
}

void vci_suspend_task(struct vci *vci, struct task *task)
{
    vci_remove_task(vci, task);
    list_append(&vci->suspended_tasks, &task->link);
    task->is_suspended = true;
}

void vci_resume_task(struct vci *vci, struct task *task)
{
    if (!task->is_suspended)
        return;
    list_remove(&vci->suspended_tasks, &task->link);
    vci_add_task(vci, task);
}

void vci_resume_all(struct vci *vci)
{
    for (struct list_link *link; (link = vci->suspended_tasks.first);)
        vci_resume_task(vci, CONTAINER_OF(link, struct task, link));
}

void port_set_needs_polls(struct transport_port *port, bool needs_polls)
{
    port->needs_polls = needs_polls;
    if (needs_polls) {
        background_send_begin(port->vci);
        vci_notify(port->vci);
    } else {
        background_send_end(port->vci);
    }
}

void port_has_news(struct transport_port *port)
{
    vci_notify(port->vci);
}

static void count_flush(struct vci *vci)
{
    unsigned flushes = atomic_load_explicit(&vci->flushes, memory_order_relaxed);
    atomic_store_explicit(&vci->flushes, flushes + 1, memory_order_relaxed);
}

static bool flush_backlogs(struct vci *vci)
{
    bool moved = false;
    count_flush(vci);
    for (struct list_link *link = vci->backlogged.first, *next; link; link = next) {
        next = link->next;
        struct wire *wire = &CONTAINER_OF(link, struct endpoint, in_backlogged)->wire;
        moved |= wire->transport->flush(wire);
    }
    if (vci->gathering.endpoints.first)
        moved |= gathering_flush(vci);
    return moved;
}

static bool poll_network(struct vci *vci, bool thorough)
{
    struct transport_port *network = vci->network;
    bool moved = UNLIKELY(vci->gathering.endpoints.first) && gathering_flush(vci);
    vci->gathering.last_send = 0;
    if (network->needs_polls)
        count_flush(vci);
    if (!thorough && network->polls_to_skip > 0) {
        network->polls_to_skip--;
        return moved;
    }
    return network->transport->poll(network, thorough) || moved;
}

bool vci_poll_wires(struct vci *vci, bool thorough)
{
    if (UNLIKELY(vci->reading))
        return false;
    vci->reading = true;
    bool moved = shm_poll(&vci->shm);
    if (vci->network)
        moved |= poll_network(vci, thorough);
    if (UNLIKELY(vci->backlogged.first))
        moved |= flush_backlogs(vci);
    vci->reading = false;
    if (moved)
        vci_notify(vci);
    return moved;
}

bool vci_poll(struct vci *vci, bool thorough)
{
    bool moved = vci_poll_wires(vci, thorough);
    /* A task may leave the list, and may resume others, which then get their turn in this poll. */
    for (struct list_link **place = &vci->tasks.first, *link; (link = *place);) {
        struct task *task = CONTAINER_OF(link, struct task, link);
        if (task->advance(task)) {
            moved = true;
            vci_notify(vci);
        }
        if (*place == link)
            place = &link->next;
    }
    return moved;
}

bool vcis_poll_shared(uint64_t indices)
{
    bool moved = false;
    for (indices &= ~vci_bit(vci_default); indices; indices &= indices - 1) {
        struct vci *vci = vcis[__builtin_ctzll(indices)];
        if (!vci || !lock_try(&vci->lock))
            continue;
        if (vci->serial) {
            lock_release(&vci->lock);
            continue;
        }
        moved |= vci_poll(vci, true);
        vci_unlock(vci);
    }
    return moved;
}
