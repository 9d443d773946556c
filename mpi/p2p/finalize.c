#include "mpi/p2p/finalize.h"

#include "mpi/p2p/background_send.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/freed_comms.h"
#include "mpi/p2p/progress_thread.h"
#include "mpi/p2p/waiting.h"
#include "mpi/wireup/peers.h"

/* A peer that has finalised will post no receive for an RTS of ours. */
static bool has_transfer_that_can_end(const struct endpoint *endpoint)
{
    bool has_finalised = endpoint_finalize_state(endpoint) == FINALIZE_STATE_FOR_GOOD;
    for (struct list_link *link = endpoint->transfers.first; link; link = link->next)
        if (!has_finalised || CONTAINER_OF(link, struct transfer, link)->state != TRANSFER_RTS_SENT)
            return true;
    return false;
}

static bool is_busy(const struct endpoint *endpoint)
{
    if (endpoint->lost)
        return false;
    return endpoint->wire.backlog.first || endpoint->held.first || endpoint->pipelines.count > 0 ||
           has_transfer_that_can_end(endpoint) || !endpoint_is_delivered(endpoint);
}

static struct endpoint *endpoint_at(struct list_link *link)
{
    return CONTAINER_OF(link, struct endpoint, in_vci);
}

static bool any_is_busy(const struct vci *vci)
{
    for (struct list_link *link = vci->all_endpoints.first; link; link = link->next)
        if (is_busy(endpoint_at(link)))
            return true;
    return false;
}

static void read_all_that_has_come(struct vci *vci)
{
    for (bool moved = vci->network != NULL; moved;)
        moved = vci_poll_wires(vci, true);
}

static void tell_remote_peers(struct vci *vci, enum finalize_state finalize_state)
{
    struct packet header = {.tag = (int)finalize_state, .kind = PACKET_FINALIZE};
    /* A peer that has connected only to notice our failure may not have been accepted yet. */
    read_all_that_has_come(vci);
    for (struct list_link *link = vci->all_endpoints.first; link; link = link->next) {
        struct endpoint *endpoint = endpoint_at(link);
        if (!endpoint->is_local && endpoint_is_connected(endpoint))
            endpoint_send_control(endpoint, header, NULL);
    }
}

/* It can never receive again, and a peer may wait for that to end a send that it has cancelled too
 * late. */
static void treat_as_freed(struct object *object)
{
    const struct comm *comm = (struct comm *)object;
    if (comm->session)
        freed_comms_add(comm);
}

static void close_port(struct vci *vci)
{
    struct transport_port *port = vci ? vci->network : NULL;
    if (!port || !port->transport->close_port)
        return;
    vci_lock(vci);
    port->transport->close_port(port);
    vci_unlock(vci);
}

/* Peers may need each of the VCIs to move, so none is waited for alone. */
void finalize_announce(enum finalize_state finalize_state)
{
    atomic_store(&node->ranks[job.local_rank].finalize_state, finalize_state);
    if (finalize_state == FINALIZE_STATE_FOR_NOW)
        object_visit_all(OBJECT_COMM, treat_as_freed);
    struct backoff backoff = {0};
    for (bool first = true, busy = true; busy; first = false) {
        busy = false;
        for (int index = 0; index < VCIS_MAX; index++) {
            struct vci *vci = vci_if_made(index);
            if (!vci)
                continue;
            vci_lock(vci);
            freed_comms_sweep(vci);
            if (first)
                tell_remote_peers(vci, finalize_state);
            if (any_is_busy(vci)) {
                busy = true;
                vci_wait_among_others(vci, &backoff);
            } else if (vci_must_acknowledge(vci)) {
                vci_poll_wires(vci, true);
            }
            vci_unlock(vci);
        }
    }
    for (int index = 0; index < VCIS_MAX && finalize_state == FINALIZE_STATE_FOR_GOOD; index++)
        close_port(vci_if_made(index));
    for (int index = 0; index < VCIS_MAX; index++)
        if (vci_if_made(index))
            background_send_stop(vci_if_made(index));
    progress_thread_end_unused();
}

void finalize_retract(void)
{
    atomic_store(&node->ranks[job.local_rank].finalize_state, FINALIZE_STATE_NONE);
    for (int index = 0; index < VCIS_MAX; index++) {
        struct vci *vci = vci_if_made(index);
        if (!vci)
            continue;
        vci_lock(vci);
        tell_remote_peers(vci, FINALIZE_STATE_NONE);
        vci_unlock(vci);
    }
}

/* A detached send does not count, since it has left its communicator. */
static bool has_transfer_on(const struct list *transfers, const struct comm *comm)
{
    for (struct list_link *link = transfers->first; link; link = link->next)
        if (CONTAINER_OF(link, struct transfer, link)->comm == comm)
            return true;
    return false;
}

static bool is_in_use(const struct comm *comm)
{
    const struct vci *vci = comm->vci;
    for (struct list_link *link = vci->all_endpoints.first; link; link = link->next)
        if (has_transfer_on(&endpoint_at(link)->transfers, comm) ||
            has_transfer_on(&endpoint_at(link)->held, comm))
            return true;
    return has_transfer_on(&vci->matching.receives, comm);
}

void finalize_drain_comm(const struct comm *comm)
{
    struct backoff backoff = {0};
    vci_lock(comm->vci);
    while (is_in_use(comm))
        vci_wait(comm->vci, &backoff);
    vci_unlock(comm->vci);
}

void finalize_close_exited(void)
{
    vci_lock(vci_default);
    vci_poll_wires(vci_default, true);
    vci_unlock(vci_default);
    vcis_poll_shared(UINT64_MAX);
}
