#include "mpi/p2p/failures.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/revocable.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/lost_peer.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

#define CHECK_INTERVAL (500 * MILLISECOND)

/* For each lost peer that has not simply died, what to tell the user. Under objects_lock. */
static struct table troubles;

static atomic_bool exits_are_expected;

void failures_expect_exits(void)
{
    exits_are_expected = true;
}

/* A remote peer sends PACKET_FINALIZE only on the connections that it has. So one that we have
 * never heard from may have exited properly, unless MPI_Finalize would have made it wait for us. */
static bool has_died(const struct endpoint *endpoint)
{
    if (!endpoint->lost || endpoint_finalize_state(endpoint) != FINALIZE_STATE_NONE)
        return false;
    return endpoint->is_local || endpoint->wire.was_heard ||
           (!exits_are_expected && OBJECT_FIND(OBJECT_COMM, MPI_COMM_WORLD));
}

static int find_dead_in(const struct vci *vci, const struct group *group)
{
    for (int i = 0; i < vci->death_count; i++)
        if (group_rank_of(group, vci->deaths[i]) != MPI_UNDEFINED)
            return vci->deaths[i];
    return -1;
}

int failures_find_member(const struct comm *comm)
{
    if (!comm->vci->lost_count)
        return -1;
    int peer = find_dead_in(comm->vci, comm->group);
    return peer < 0 && comm_is_inter(comm) ? find_dead_in(comm->vci, comm->peers) : peer;
}

int failures_find_sender(const struct transfer *receive)
{
    const struct comm *comm = receive->comm;
    if (!comm->vci->lost_count)
        return -1;
    if (receive->rank == MPI_ANY_SOURCE)
        return find_dead_in(comm->vci, comm->peers);
    struct endpoint *endpoint = endpoint_of_rank(comm, receive->rank);
    if (endpoint->lost)
        return endpoint->wire.peer;
    /* In a collective, a sender that lives may itself have given up. */
    enum context_use use = receive->context % CONTEXT_USE_COUNT;
    return use == CONTEXT_COLLECTIVE || use == CONTEXT_PRIVATE ? failures_find_member(comm) : -1;
}

bool failures_fail(struct transfer *transfer, int peer)
{
    transfer->outcome = OUTCOME_EMPTY;
    transfer->outcome.source = transfer->rank;
    transfer->outcome.error = MPI_ERR_PROC_ABORTED;
    transfer->outcome.detail = peer;
    return transfer_finish(transfer);
}

void failures_check_receive(struct transfer *receive)
{
    int peer = failures_find_sender(receive);
    struct matching *matching = &receive->comm->vci->matching;
    /* Its message may be here, and only wait its turn; see revocable.h. */
    if (peer < 0 || matching_find_unexpected(matching, receive))
        return;
    matching_withdraw(matching, receive);
    failures_fail(receive, peer);
}

static void record_trouble(int peer, const char *what, const char *why)
{
    objects_lock();
    free(table_put(&troubles, KEY_OF(peer),
                   why ? text_format("%s: %s", what, why) : text_copy(what)));
    objects_unlock();
}

void wire_lost(struct wire *wire, const char *trouble)
{
    struct endpoint *endpoint = CONTAINER_OF(wire, struct endpoint, wire);
    if (endpoint->lost)
        return;
    endpoint->lost = true;
    endpoint->credit = 0;
    endpoint->sink = (struct receive_sink){0};
    wire->vci->lost_count++;
    if (trouble)
        record_trouble(wire->peer, "cannot be reached", trouble);
    else if (!has_died(endpoint))
        record_trouble(wire->peer, "has finalised MPI and exited", NULL);
    if (has_died(endpoint)) {
        lost_peer_note(wire->peer);
        struct vci *vci = wire->vci;
        vci->deaths = memory_grow(vci->deaths, vci->death_count, sizeof *vci->deaths);
        vci->deaths[vci->death_count++] = wire->peer;
    }
    endpoint_drop_backlog(endpoint);
    while (endpoint->transfers.first) {
        struct transfer *transfer = CONTAINER_OF(endpoint->transfers.first, struct transfer, link);
        list_remove(&endpoint->transfers, &transfer->link);
        rendezvous_close_region(transfer);
        failures_fail(transfer, wire->peer);
    }
    revocable_give_up(endpoint);
    matching_each_receive(&wire->vci->matching, failures_check_receive);
    vci_resume_all(wire->vci);
    vci_notify(wire->vci);
}

/* Nothing tells us of the end of a remote process to which we have no connection. */
static void connect_to(struct endpoint *endpoint)
{
    if (!endpoint->is_local && !endpoint->lost)
        endpoint->wire.transport->connect(&endpoint->wire);
}

static void connect_to_sender(struct transfer *receive)
{
    if (receive->rank != MPI_ANY_SOURCE)
        connect_to(endpoint_of_rank(receive->comm, receive->rank));
}

void failures_watch(struct vci *vci, int peer)
{
    vci_lock(vci);
    connect_to(endpoint_for(vci, peer));
    vci_unlock(vci);
}

void failures_handle_notice(struct vci *vci, const struct peer_name *name)
{
    int peer = peer_named(*name);
    if (peer >= 0)
        connect_to(endpoint_for(vci, peer));
}

static void send_failure_notices(const struct vci *vci, struct endpoint *endpoint)
{
    if (!endpoint_is_connected(endpoint))
        return;
    for (; endpoint->notices_sent < vci->death_count; endpoint->notices_sent++) {
        struct peer_name name = peer_name_of(vci->deaths[endpoint->notices_sent]);
        endpoint_send_control(
            endpoint, (struct packet){.size = sizeof name, .kind = PACKET_FAILURE_NOTICE}, &name);
    }
}

/* A wait for any sender cannot connect to all of them. So each rank that waits long connects to
 * the next one, and the notice of a failure goes round that ring. */
static void watch_other_nodes(struct vci *vci)
{
    matching_each_receive(&vci->matching, connect_to_sender);
    struct endpoint *next = endpoint_for(vci, (job.self.rank + 1) % job.self.size);
    while (next->lost)
        next = endpoint_for(vci, (next->wire.peer + 1) % job.self.size);
    connect_to(next);
    for (struct list_link *link = vci->all_endpoints.first; link; link = link->next)
        send_failure_notices(vci, CONTAINER_OF(link, struct endpoint, in_vci));
}

static void close_local_wires(struct vci *vci)
{
    vci->reading = true;
    shm_skip_abandoned(&vci->shm);
    for (int i = 0; i < job.local_size; i++) {
        if (!node->ranks[i].has_gone)
            continue;
        for (struct endpoint *one = endpoint_for(vci, job.local_peers[i]); one; one = one->sibling)
            if (!one->lost)
                shm_close_wire(&one->shm);
    }
    vci->reading = false;
}

bool failures_check(struct vci *vci)
{
    int64_t now = timing_now();
    if (now < vci->next_check)
        return false;
    bool is_first = vci->next_check == 0;
    vci->next_check = now + CHECK_INTERVAL;
    if (is_first)
        return false;

    int lost_before = vci->lost_count;
    if (shm_segment_find_gone(CHECK_INTERVAL / 2))
        close_local_wires(vci);
    if (vci->network)
        watch_other_nodes(vci);
    if (vci == vci_default && vci_must_acknowledge(vci))
        vcis_poll_shared(UINT64_MAX);
    return vci->lost_count > lost_before;
}

int failures_explain(int peer)
{
    objects_lock();
    const char *trouble = table_get(&troubles, KEY_OF(peer));
    if (!trouble)
        lost_peer_note(peer);
    int code = fail(MPI_ERR_PROC_ABORTED, "rank %d of %s job %s", (int)peer_name_of(peer).rank,
                    peer_is_foreign(peer) ? "another" : "the",
                    trouble ? trouble : "has died or been cut off");
    objects_unlock();
    return code;
}
