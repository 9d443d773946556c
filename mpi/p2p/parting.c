#include "mpi/p2p/parting.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/p2p/losses.h"
#include "mpi/p2p/waiting.h"
#include "mpi/wireup/peers.h"

/* A peer may be held up by a send on a stream for which nobody here waits. */
static bool attend_to_streams(struct task *task UNUSED)
{
    return channels_poll_shared(UINT64_MAX << CHANNEL_FIRST_SPARE);
}

int parting_meet(struct comm *world)
{
    struct task task = {.advance = attend_to_streams};
    losses_expect_exits();
    channel_lock(channel_default);
    channel_add_task(channel_default, &task);
    channel_unlock(channel_default);
    int code = mpi_barrier(comm_internal(world, PURPOSE_END), BLOCKING);
    channel_lock(channel_default);
    channel_remove_task(channel_default, &task);
    channel_unlock(channel_default);
    return code;
}

/* A peer that has finalised will post no receive for what we have offered. */
static bool has_hopeful_transfer(const struct endpoint *endpoint)
{
    bool hopeless = endpoint->wire.transport->farewell(&endpoint->wire) == FAREWELL_FOR_GOOD;
    for (struct list_link *link = endpoint->transfers.first; link; link = link->next)
        if (!hopeless || CONTAINER_OF(link, struct transfer, link)->state != TRANSFER_OFFERED)
            return true;
    return false;
}

static bool is_busy(const struct endpoint *endpoint)
{
    if (endpoint->lost)
        return false;
    return endpoint->backlog.first || endpoint->held.first || has_hopeful_transfer(endpoint) ||
           (!endpoint->is_local && !tcp_is_flushed(&endpoint->tcp));
}

static struct endpoint *endpoint_at(struct list_link *link)
{
    return CONTAINER_OF(link, struct endpoint, in_channel);
}

static bool any_is_busy(const struct channel *channel)
{
    for (struct list_link *link = channel->all_endpoints.first; link; link = link->next)
        if (is_busy(endpoint_at(link)))
            return true;
    return false;
}

static void read_all_that_has_come(struct channel *channel)
{
    for (bool moved = channel->tcp != NULL; moved;)
        moved = channel_poll_wires(channel, true);
}

static void tell_remote_peers(struct channel *channel, enum farewell farewell)
{
    /* One that only watches us may still be in the lobby. */
    read_all_that_has_come(channel);
    for (struct list_link *link = channel->all_endpoints.first; link; link = link->next) {
        struct endpoint *endpoint = endpoint_at(link);
        if (!endpoint->is_local && endpoint->tcp.sending)
            endpoint_send_note(endpoint, tcp_farewell(farewell), NULL);
    }
}

/* Peers may need each of the channels to move, so none is waited for alone. */
void parting_say(enum farewell farewell)
{
    atomic_store(&node->ranks[job.local_rank].farewell, farewell);
    struct patience patience = {0};
    for (bool first = true, busy = true; busy; first = false) {
        busy = false;
        for (int index = 0; index < CHANNELS_MAX; index++) {
            struct channel *channel = channel_if_made(index);
            if (!channel)
                continue;
            channel_lock(channel);
            if (first)
                tell_remote_peers(channel, farewell);
            if (any_is_busy(channel)) {
                busy = true;
                channel_wait_among_others(channel, &patience);
            }
            channel_unlock(channel);
        }
    }
}

void parting_return(void)
{
    atomic_store(&node->ranks[job.local_rank].farewell, FAREWELL_NONE);
    for (int index = 0; index < CHANNELS_MAX; index++) {
        struct channel *channel = channel_if_made(index);
        if (!channel)
            continue;
        channel_lock(channel);
        tell_remote_peers(channel, FAREWELL_NONE);
        channel_unlock(channel);
    }
}

/* The user has tried to cancel one that is detached, and so may never receive it. */
static bool has_transfer_on(const struct list *transfers, const struct comm *comm)
{
    for (struct list_link *link = transfers->first; link; link = link->next) {
        const struct transfer *transfer = CONTAINER_OF(link, struct transfer, link);
        if (transfer->comm == comm && !transfer->is_detached)
            return true;
    }
    return false;
}

static bool is_in_use(const struct comm *comm)
{
    const struct channel *channel = comm->channel;
    for (struct list_link *link = channel->all_endpoints.first; link; link = link->next)
        if (has_transfer_on(&endpoint_at(link)->transfers, comm) ||
            has_transfer_on(&endpoint_at(link)->held, comm))
            return true;
    for (size_t i = 0; i < COUNT_OF(channel->matching.buckets); i++)
        if (has_transfer_on(&channel->matching.buckets[i].receives, comm))
            return true;
    return false;
}

void parting_settle(const struct comm *comm)
{
    struct patience patience = {0};
    channel_lock(comm->channel);
    while (is_in_use(comm))
        channel_wait(comm->channel, &patience);
    channel_unlock(comm->channel);
}

void parting_sweep(void)
{
    channel_lock(channel_default);
    channel_poll_wires(channel_default, true);
    channel_unlock(channel_default);
    channels_poll_shared(UINT64_MAX);
}
