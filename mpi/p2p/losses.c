#include "mpi/p2p/losses.h"

#include "base/clock.h"
#include "mpi/core/errors.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/wireup/peers.h"

#define LOOK_INTERVAL (500 * MILLISECOND)

static bool has_died(const struct endpoint *endpoint)
{
    return endpoint->lost && endpoint->wire.transport->farewell(&endpoint->wire) == FAREWELL_NONE;
}

static int find_dead_in(const struct channel *channel, const struct group *group)
{
    for (int rank = 0; rank < group->size; rank++) {
        const struct endpoint *endpoint = channel->endpoints[group_peer(group, rank)];
        if (endpoint && has_died(endpoint))
            return endpoint->wire.peer;
    }
    return -1;
}

int losses_find_member(const struct comm *comm)
{
    if (!comm->channel->lost_count)
        return -1;
    int peer = find_dead_in(comm->channel, comm->group);
    return peer < 0 && comm_is_inter(comm) ? find_dead_in(comm->channel, comm->peers) : peer;
}

int losses_find_sender(const struct transfer *receive)
{
    const struct comm *comm = receive->comm;
    if (!comm->channel->lost_count)
        return -1;
    if (receive->rank == MPI_ANY_SOURCE)
        return find_dead_in(comm->channel, comm->peers);
    struct endpoint *endpoint = endpoint_of_rank(comm, receive->rank);
    if (endpoint->lost)
        return endpoint->wire.peer;
    /* In a collective, a sender that lives may itself have given up. */
    enum context_use use = receive->context % CONTEXT_USE_COUNT;
    return use == CONTEXT_COLLECTIVE || use == CONTEXT_PRIVATE ? losses_find_member(comm) : -1;
}

bool losses_fail(struct transfer *transfer, int peer)
{
    transfer->outcome = OUTCOME_EMPTY;
    transfer->outcome.source = transfer->rank;
    transfer->outcome.error = MPI_ERR_PROC_ABORTED;
    transfer->outcome.detail = peer;
    return transfer_finish(transfer);
}

void losses_check_receive(struct transfer *receive)
{
    int peer = losses_find_sender(receive);
    if (peer < 0)
        return;
    matching_withdraw(&receive->comm->channel->matching, receive);
    losses_fail(receive, peer);
}

void wire_lost(struct wire *wire)
{
    struct endpoint *endpoint = CONTAINER_OF(wire, struct endpoint, wire);
    if (endpoint->lost)
        return;
    endpoint->lost = true;
    endpoint->credit = 0;
    endpoint->sink = (struct sink){0};
    wire->channel->lost_count++;
    endpoint_drop_backlog(endpoint);
    while (endpoint->transfers.first) {
        struct transfer *transfer = CONTAINER_OF(endpoint->transfers.first, struct transfer, link);
        list_remove(&endpoint->transfers, &transfer->link);
        losses_fail(transfer, wire->peer);
    }
    matching_each_receive(&wire->channel->matching, losses_check_receive);
    channel_stir(wire->channel);
}

/* Nothing tells us of the end of a remote process to which we have no connection. */
static void connect_to_sender(struct transfer *receive)
{
    losses_watch_sender(receive);
}

void losses_watch_sender(const struct transfer *receive)
{
    if (receive->rank == MPI_ANY_SOURCE)
        return;
    struct endpoint *endpoint = endpoint_of_rank(receive->comm, receive->rank);
    if (!endpoint->is_local)
        endpoint->wire.transport->watch(&endpoint->wire);
}

bool losses_look(struct channel *channel)
{
    int64_t now = clock_nanoseconds();
    if (now < channel->next_look)
        return false;
    bool is_first = channel->next_look == 0;
    channel->next_look = now + LOOK_INTERVAL;
    if (is_first)
        return false;

    int lost_before = channel->lost_count;
    channel->reading = true;
    for (int i = 0; i < job.local_size; i++) {
        struct endpoint *endpoint = endpoint_for(channel, job.local_peers[i]);
        if (!endpoint->lost)
            endpoint->wire.transport->watch(&endpoint->wire);
    }
    channel->reading = false;
    if (channel->tcp)
        matching_each_receive(&channel->matching, connect_to_sender);
    return channel->lost_count > lost_before;
}

int losses_explain(int peer)
{
    const struct endpoint *endpoint = channel_default->endpoints[peer];
    if (endpoint && !endpoint->is_local && endpoint->tcp.trouble)
        return fail(MPI_ERR_PROC_ABORTED, "cannot reach rank %d of the job: %s", peer,
                    endpoint->tcp.trouble);
    if (endpoint && !has_died(endpoint))
        return fail(MPI_ERR_PROC_ABORTED, "rank %d of the job has finalised MPI and exited", peer);
    return fail(MPI_ERR_PROC_ABORTED, "rank %d of the job has died or been cut off", peer);
}
