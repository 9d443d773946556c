#include "mpi/p2p/channel.h"

#include "base/memory.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

struct channel *channel_default;

static struct channel *_Atomic channels[CHANNELS_MAX];
static bool borrowed[CHANNELS_MAX];
static bool has_tcp_for_other_jobs;

/* On lines of its own, since each channel may be another core's. */
static struct channel *create(int index)
{
    size_t size = (sizeof(struct channel) / CACHE_LINE + 1) * CACHE_LINE;
    struct channel *channel = memset(memory_check(aligned_alloc(CACHE_LINE, size)), 0, size);
    channel->index = index;
    channel->endpoints = memory_zeroed(job.self.size, sizeof *channel->endpoints);
    channel->endpoint_count = job.self.size;
    shm_port_init(&channel->shm, channel, index);
    if (job.node_count > 1 || has_tcp_for_other_jobs)
        channel->tcp = tcp_port_create(channel, index);
    return channel;
}

struct channel *channel_at(int index)
{
    if (channels[index])
        return channels[index];
    objects_lock();
    if (!channels[index])
        channels[index] = create(index);
    objects_unlock();
    return channels[index];
}

struct channel *channel_if_made(int index)
{
    return channels[index];
}

const char *channels_open_tcp(struct error *err)
{
    const char *address = tcp_listen(err);
    if (!address)
        return NULL;
    objects_lock();
    has_tcp_for_other_jobs = true;
    for (int index = 0; index < CHANNELS_MAX; index++) {
        struct channel *channel = channels[index];
        if (channel && !channel->tcp) {
            channel->tcp = tcp_port_create(channel, index);
            /* A thread that sleeps there does not yet watch the port. */
            bell_ring(channel->shm.door);
        }
    }
    objects_unlock();
    return address;
}

/* Under the lock, since others poll a shared channel, and its last user may not have left yet. */
static void set_serial(struct channel *channel, bool serial)
{
    lock_take(&channel->lock);
    channel->serial = serial;
    lock_release(&channel->lock);
}

struct channel *channel_borrow(void)
{
    struct channel *channel = NULL;
    objects_lock();
    for (int index = CHANNEL_FIRST_SPARE; index < CHANNELS_MAX && !channel; index++) {
        if (!borrowed[index]) {
            borrowed[index] = true;
            channel = channel_at(index);
        }
    }
    objects_unlock();
    if (channel)
        set_serial(channel, true);
    return channel;
}

void channel_give_back(struct channel *channel)
{
    objects_lock();
    borrowed[channel->index] = false;
    objects_unlock();
}

void channel_share(struct channel *channel)
{
    threads_switch_on();
    if (channel->serial)
        set_serial(channel, false);
}

void channel_add_task(struct channel *channel, struct task *task)
{
    task->is_resting = false;
    list_append(&channel->tasks, &task->link);
    channel_stir(channel);
}

void channel_remove_task(struct channel *channel, struct task *task)
{
    list_remove(&channel->tasks, &task->link);
}

void channel_rest_task(struct channel *channel, struct task *task)
{
    channel_remove_task(channel, task);
    list_append(&channel->resting_tasks, &task->link);
    task->is_resting = true;
}

void channel_rouse_task(struct channel *channel, struct task *task)
{
    if (!task->is_resting)
        return;
    list_remove(&channel->resting_tasks, &task->link);
    channel_add_task(channel, task);
}

void channel_rouse_all(struct channel *channel)
{
    for (struct list_link *link; (link = channel->resting_tasks.first);)
        channel_rouse_task(channel, CONTAINER_OF(link, struct task, link));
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
    /* A task may leave the list, and may rouse others, which then get their turn in this poll. */
    for (struct list_link **place = &channel->tasks.first, *link; (link = *place);) {
        struct task *task = CONTAINER_OF(link, struct task, link);
        if (task->advance(task)) {
            moved = true;
            channel_stir(channel);
        }
        if (*place == link)
            place = &link->next;
    }
    return moved;
}

bool channels_poll_shared(uint64_t indices)
{
    bool moved = false;
    for (indices &= ~channel_bit(channel_default); indices; indices &= indices - 1) {
        struct channel *channel = channels[__builtin_ctzll(indices)];
        if (!channel || !lock_try(&channel->lock))
            continue;
        if (!channel->serial)
            moved |= channel_poll(channel, true);
        lock_release(&channel->lock);
    }
    return moved;
}
