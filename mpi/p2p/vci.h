/* vci: a virtual communication interface, which is an independent path for messages with its own
 * lock, queues, wires and requests. Nothing moves in it except while a thread polls it. Calls that
 * do not get, share or lock a VCI are made under its lock. */
#pragma once

#include "mpi/p2p/gathering.h"
#include "mpi/p2p/matching.h"
#include "mpi/transport/shm/shm.h"

/* Work that goes on in the background of every poll, such as a nonblocking collective. */
struct task {
    struct list_link link;
    /* Returns whether anything moved. Must not wait. May remove its own task, and free it. */
    bool (*advance)(struct task *task);
    bool is_suspended;
    bool only_sends; /* set it after adding the task, to let background_send.h advance it too */
};

struct vci {
    struct lock lock;
    int index;
    bool serial;  /* its user promises that one thread at a time comes, so it needs no lock */
    bool reading; /* inside a poll of the wires */
    struct shm_port shm;
    struct transport_port *_Atomic network; /* NULL while all peers share our memory */
    struct list backlogged;                 /* endpoints with packets that did not fit */
    struct list tasks;
    struct endpoint **endpoints; /* by peer, to its default VCI; NULL until used */
    int endpoint_count;          /* foreign peers may lie beyond */
    struct list all_endpoints;
    uint64_t last_serial;    /* of the last RTS */
    int64_t direct_copy_end; /* of the last one, or 0; see rendezvous.c */
    struct request *spare_requests;
    struct spare_indices *spare_indices; /* for the handles of its requests */
    uint64_t requests_ended;
    struct message *spare_messages;
    struct spare_indices *spare_message_indices;
    struct progress_thread *thread; /* NULL unless one runs */

    struct gathering gathering;

    /* background_send.c */
    int background_sends;
    bool is_locked_for_sends; /* even if it is serial */
    atomic_uint flushes;      /* counts the polls that find something to send */
    struct send_thread *send_thread;

    /* failures.c */
    int lost_count;
    int *deaths; /* the lost peers that had not finalised */
    int death_count;
    int64_t next_check;

    /* freed_comms.c */
    struct freed_comm *_Atomic newly_freed;
    struct freed_run *freed_runs;

    /* waiting.c */
    int sleepers;
    bool shares_cpu;
    int64_t avoid_yields_for;
    int64_t avoid_yields_until;
    unsigned idle_tests;
    struct doorbell doorbell;
    bool doorbell_is_watched;
    pthread_cond_t changed;

    struct list suspended_tasks;
    struct matching matching;
};

enum {
    VCI_DEFAULT,
    VCI_SERVICE, /* see progress_thread.h */
    VCI_FIRST_SPARE,
};

/* The one that communicators use unless told otherwise. */
extern HIDDEN struct vci *vci_default;

/* Makes it on first use. A VCI lasts as long as the process. */
struct vci *vci_at(int index);

/* NULL if it has never been used. */
struct vci *vci_if_made(int index);

/* Gives every VCI a port on the network from now on, without taking their locks. Returns the
 * address at which we listen, or NULL. */
const char *vcis_open_network(struct error *err);

/* Lends out a serial VCI that nobody else has, or returns NULL. Share it before its return. */
struct vci *vci_borrow(void);
void vci_give_back(struct vci *vci);

/* For a set of VCIs. */
static inline uint64_t vci_bit(const struct vci *vci)
{
    return (uint64_t)1 << vci->index;
}

static inline bool vci_has_lock(const struct vci *vci)
{
    return UNLIKELY(threads_on) && (!vci->serial || vci->is_locked_for_sends);
}

/* Lets other threads use a serial VCI too. For its user to call, without the lock. */
void vci_share(struct vci *vci);

/* For a VCI that is left with a send for which nobody waits. MPI_Finalize or the flush of a
 * buffer may have to finish that, in any thread. */
static inline void vci_share_if_serial(struct vci *vci)
{
    if (vci->serial)
        vci_share(vci);
}

static inline void vci_lock(struct vci *vci)
{
    if (vci_has_lock(vci))
        lock_take(&vci->lock);
}

void vci_unlock_slowly(struct vci *vci);

static inline void vci_unlock(struct vci *vci)
{
    if (vci_has_lock(vci))
        vci_unlock_slowly(vci);
}

/* For a thread that stays in its call, and will lock the VCI again and poll it. */
static inline void vci_unlock_briefly(struct vci *vci)
{
    if (vci_has_lock(vci))
        lock_release(&vci->lock);
}

/* Whether another thread waits for the lock. */
static inline bool vci_is_wanted(const struct vci *vci)
{
    return vci_has_lock(vci) && atomic_load_explicit(&vci->lock.contenders, memory_order_relaxed);
}

void vci_wake(struct vci *vci);

/* Call after any change that another of our threads may be waiting for. */
static inline void vci_notify(struct vci *vci)
{
    if (UNLIKELY(vci->sleepers))
        vci_wake(vci);
}

/* Tasks advance in the order in which they were added or resumed. */
void vci_add_task(struct vci *vci, struct task *task);
void vci_remove_task(struct vci *vci, struct task *task);

/* Whether polls advance any other task. */
static inline bool task_is_among_others(const struct task *task)
{
    return task->link.next || task->link.previous;
}

/* For a task that is advancing: polls leave it out until it is resumed, as all are when a peer is
 * lost. Resuming one that is not suspended does nothing. */
void vci_suspend_task(struct vci *vci, struct task *task);
void vci_resume_task(struct vci *vci, struct task *task);
void vci_resume_all(struct vci *vci);

/* Reads and writes what the wires allow. Does nothing inside such a call. THOROUGH is as in
 * transport.h. */
bool vci_poll_wires(struct vci *vci, bool thorough);

/* That, and the tasks. Returns whether anything moved. */
bool vci_poll(struct vci *vci, bool thorough);

/* Whether a peer that finalises may wait for a poll of ours, to hear that its packets have come. */
static inline bool vci_must_acknowledge(const struct vci *vci)
{
    return vci->network && vci->network->transport->acknowledge;
}

/* Spares the peers that wait, for a VCI that may not be polled for long. */
static inline void vci_acknowledge(struct vci *vci)
{
    if (vci_must_acknowledge(vci))
        vci->network->transport->acknowledge(vci->network);
}

/* Under the lock of the default VCI: polls those others in the set that no thread has to itself. */
bool vcis_poll_shared(uint64_t indices);
