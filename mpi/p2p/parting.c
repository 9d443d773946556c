#include "mpi/p2p/parting.h"

#include "mpi/p2p/endpoint.h"
#include "mpi/p2p/waiting.h"
#include "mpi/wireup/peers.h"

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
    return endpoint->backlog.first || has_hopeful_transfer(endpoint) ||
           (!endpoint->is_local && !tcp_is_flushed(&endpoint->tcp));
}

static struct endpoint *endpoint_at(struct list_link *link)
{
    return CONTAINER_OF(link, struct endpoint, in_channel);
}

void parting_say(struct channel *channel, enum farewell farewell)
{
    channel_lock(channel);
    atomic_store(&node->ranks[job.local_rank].farewell, farewell);
    for (struct list_link *link = channel->all_endpoints.first; link; link = link->next) {
        struct endpoint *endpoint = endpoint_at(link);
        if (!endpoint->is_local && endpoint->tcp.sending)
            endpoint_send_note(endpoint, tcp_farewell(farewell), NULL);
    }
    struct patience patience = {0};
    for (struct list_link *link = channel->all_endpoints.first; link; link = link->next)
        while (is_busy(endpoint_at(link)))
            channel_wait(channel, &patience);
    channel_unlock(channel);
}
