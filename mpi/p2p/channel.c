#include "mpi/p2p/channel.h"

#include "base/memory.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/wireup/peers.h"

struct channel *channel_default;

struct channel *channel_create(int index)
{
    struct channel *channel = memory_zeroed(1, sizeof *channel);
    channel->index = index;
    channel->endpoints = memory_zeroed(job.self.size, sizeof *channel->endpoints);
    shm_port_init(&channel->shm, channel, index);
    if (job.node_count > 1)
        channel->tcp = tcp_port_create(channel, index);
    return channel;
}

void channel_add_task(struct channel *channel, struct task *task)
{
    list_append(&channel->tasks, &task->link);
    channel_stir(channel);
}

void channel_remove_task(struct channel *channel, struct task *task)
{
    list_remove(&channel->tasks, &task->link);
}

bool channel_poll_wires(struct channel *channel, bool thorough)
{
    if (UNLIKELY(channel->reading))
        return false;
    channel->reading = true;
    bool moved = shm_poll(&channel->shm);
    if (channel->tcp)
        moved |= tcp_poll(channel->tcp, thorough);
    for (struct list_link *link = channel->backlogged.first, *next; link; link = next) {
        next = link->next;
        moved |= endpoint_flush(CONTAINER_OF(link, struct endpoint, in_backlogged));
    }
    channel->reading = false;
    if (moved)
        channel_stir(channel);
    return moved;
}

bool channel_poll(struct channel *channel, bool thorough)
{
    bool moved = channel_poll_wires(channel, thorough);
    for (struct list_link *link = channel->tasks.first, *next; link; link = next) {
        next = link->next;
        struct task *task = CONTAINER_OF(link, struct task, link);
        if (task->advance(task)) {
            moved = true;
            channel_stir(channel);
        }
    }
    return moved;
}
