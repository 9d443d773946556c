/* channel: an independent path for messages, with its own lock, queues, wires and requests. Nothing
 * moves in it except while a thread polls it. But for getting and locking one, every call here is
 * made under its lock. */
#pragma once

#include "mpi/p2p/matching.h"
#include "mpi/transport/shm.h"
#include "mpi/transport/tcp.h"

/* Work that goes on in the background of every poll, such as a nonblocking collective. */
struct task {
    struct list_link link;
    /* Returns whether anything moved. Must not wait. May remove its own task, and free it. */
    bool (*advance)(struct task *task);
    bool is_resting;
};

struct channel {
    struct lock lock;
    int index;
    bool serial;  /* its user promises that one thread at a time comes, so it needs no lock */
    bool reading; /* inside a poll of the wires */
    struct shm_port shm;
    struct tcp_port *_Atomic tcp; /* NULL while all peers share our memory */
    struct list backlogged;       /* endpoints with packets that did not fit */
    struct list tasks;
    struct endpoint **endpoints; /* by peer, to its default channel; NULL until used */
    int endpoint_count;          /* foreign peers may lie beyond */
    struct list all_endpoints;
    struct request *spare_requests;
    struct progress_thread *thread; /* NULL unless one runs */

    /* losses.c */
    int lost_count;
    int *deaths; /* the lost peers that had not said farewell */
    int death_count;
    int64_t next_look;

    /* freed_comms.c */
    struct freed_comm *_Atomic newly_freed;
    struct freed_run *freed_runs;

    /* waiting.c */
    int sleepers;
    bool shares_cpu;
    int64_t avoid_yields_for;
    int64_t avoid_yields_until;
    unsigned vain_tests;
    struct bell bell;
    bool bell_is_watched;
    pthread_cond_t stirred;

    struct list resting_tasks;
    struct matching matching;
};

enum {
    CHANNEL_DEFAULT,
    CHANNEL_SERVICE, /* see progress_thread.h */
    CHANNEL_FIRST_SPARE,
};

/* The one that communicators use unless told otherwise. */
extern HIDDEN struct channel *channel_default;

/* Makes it on first use. A channel lasts as long as the process. */
struct channel *channel_at(int index);

/* NULL if it has never been used. */
struct channel *channel_if_made(int index);

/* Gives every channel a TCP port from now on, without taking their locks. Returns the address at
 * which we listen, or NULL. */
const char *channels_open_tcp(struct error *err);

/* A serial channel that nobody else has, or NULL; and its return, once it is shared. */
struct channel *channel_borrow(void);
void channel_give_back(struct channel *channel);

/* For a set of channels. */
static inline uint64_t channel_bit(const struct channel *channel)
{
    return (uint64_t)1 << channel->index;
}

static inline bool channel_has_lock(const struct channel *channel)
{
    return UNLIKELY(threads_on) && !channel->serial;
}

/* Lets other threads use a serial channel too. For its user to call, without the lock. */
void channel_share(struct channel *channel);

/* For a channel that is left with a send for which nobody waits. MPI_Finalize or the flush of a
 * buffer may have to finish that, in any thread. */
static inline void channel_share_if_serial(struct channel *channel)
{
    if (channel->serial)
        channel_share(channel);
}

static inline void channel_lock(struct channel *channel)
{
    if (channel_has_lock(channel))
        lock_take(&channel->lock);
}

static inline void channel_unlock(struct channel *channel)
{
    if (channel_has_lock(channel))
        lock_release(&channel->lock);
}

/* Whether another thread waits for the lock. */
static inline bool channel_is_wanted(const struct channel *channel)
{
    return channel_has_lock(channel) &&
           atomic_load_explicit(&channel->lock.contenders, memory_order_relaxed);
}

void channel_wake(struct channel *channel);

/* Call after any change that another of our threads may be waiting for. */
static inline void channel_stir(struct channel *channel)
{
    if (UNLIKELY(channel->sleepers))
        channel_wake(channel);
}

/* Tasks advance in the order in which they were added or roused. */
void channel_add_task(struct channel *channel, struct task *task);
void channel_remove_task(struct channel *channel, struct task *task);

/* Whether polls advance any other task. */
static inline bool task_has_company(const struct task *task)
{
    return task->link.next || task->link.previous;
}

/* For a task that is advancing: polls leave it out until it is roused, as all are when a peer is
 * lost. Rousing one that does not rest does nothing. */
void channel_rest_task(struct channel *channel, struct task *task);
void channel_rouse_task(struct channel *channel, struct task *task);
void channel_rouse_all(struct channel *channel);

/* Reads and writes what the wires allow. Does nothing inside such a call. See tcp_poll. */
bool channel_poll_wires(struct channel *channel, bool thorough);

/* That, and the tasks. Returns whether anything moved. */
bool channel_poll(struct channel *channel, bool thorough);

/* For a task of the default channel: polls those others in the set that no thread has to itself. */
bool channels_poll_shared(uint64_t indices);
