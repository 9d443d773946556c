/* window: a window, and what we know of each of its members as a target.
 *
 * A target's memory is reached in one of three ways. Whichever it is, accumulates and MPI_Win_lock
 * use the same locks; see target_lock.h. */
#pragma once

#include "base/list.h"
#include "mpi/object/comm.h"
#include "mpi/rma/target_lock.h"
#include "mpi/transport/rdma.h"
#include "mpi/transport/shm/own_memory.h"

struct backoff;

enum reach {
    REACH_MAPPED,  /* by loads and stores */
    REACH_KERNEL,  /* by offers, or the kernel's copy between processes; see on_node.h */
    REACH_MESSAGE, /* by messages to its service; see origin.h */
};

/* Which call has opened an access epoch on one target. */
enum permit {
    PERMIT_NONE,
    PERMIT_STARTED,
    PERMIT_UNCHECKED, /* a lock with MPI_MODE_NOCHECK, which is not really taken */
    PERMIT_SHARED,
    PERMIT_EXCLUSIVE,
};

/* Our access epoch, but for the locks on single targets. From EPOCH_FENCE on, all are open. */
enum epoch {
    EPOCH_NONE,
    EPOCH_STARTED,
    EPOCH_AFTER_FENCE, /* becomes EPOCH_FENCE with the first operation */
    EPOCH_FENCE,
    EPOCH_ALL_UNCHECKED,
    EPOCH_ALL_LOCKED,
};

struct target {
    char *base;         /* ours if it is mapped; otherwise its own, or NULL if we cannot know */
    size_t mapped_size; /* 0 unless it is mapped and the window is not dynamic */
    MPI_Aint disp_unit;
    MPI_Aint size;
    struct target_lock *locks; /* NULL if it is on another node */
    _Atomic enum permit permit;
    enum reach reach;
    bool has_view;                 /* `base` lies in a mapping of its block from MPI_Alloc_mem */
    bool may_be_on_device;         /* only of our own */
    bool is_out_of_range;          /* the last access from this member as an origin */
    atomic_bool has_completed;     /* as an origin, by a batch to our service; see pscw.c */
    int local_rank;                /* or -1 */
    struct regions *regions;       /* see regions.h */
    struct target_queue *queue;    /* see target_queue.h; NULL until it is used */
    struct type_cache *sent_types; /* see batch.h; likewise */
    struct type_cache *received_types; /* from this member as an origin */
    bool is_registered;                /* see window_rdma.h */
    struct rdma_address rdma_address;
};

/* The ranks of MPI_Win_start or MPI_Win_post, with a transfer to and from each. */
struct partners {
    bool is_open; /* of the exposed ones: there has been no MPI_Win_wait yet */
    int count;
    int capacity;
    struct partner *list;
};

struct win {
    struct object object;
    int size;
    int rank;
    struct target *targets;
    _Atomic enum epoch epoch;
    atomic_int locked_count;            /* of targets with a lock of their own */
    atomic_uint calls_without_progress; /* that have not made progress */
    struct partners accessed;
    struct partners exposed;

    struct comm *comm; /* for collectives and for active-target synchronisation */
    int flavor;
    int model;
    int narrow_disp_unit; /* for MPI_WIN_DISP_UNIT */
    bool is_contiguous;   /* the memory of each member follows that of the last */

    /* The members on our node, and their part of the node's shared memory. */
    int *node_ranks;
    int node_size;
    struct window_segment {
        char *memory;
        uint64_t offset;
        size_t size;
        bool is_reused;
        struct own_memory own; /* our part, unless the program has asked to share it */
    } segment;

    /* Where some member's memory is not mapped, on which all agree. The rest of these are under
     * the lock of the default VCI. */
    bool has_batches;
    bool accepts_offers;
    bool has_offers;          /* some member on our node accepts them */
    uint32_t fences;          /* that we have finished */
    uint32_t closing_fences;  /* those that may have had operations to complete */
    bool all_gave_nosucceed;  /* in the last fence */
    atomic_bool may_be_ahead; /* some member may not have entered the last fence yet */
    char *fence_buffer;
    struct list busy_queues;
    struct list locked_queues;
    struct list sent_batches;
    uint64_t batches_sent;
    struct list spare_batches;
    int spare_count;

    /* Only where some target is reached by messages. */
    struct comm *to_services;
    struct service *service;
    struct rdma_region *rdma_region; /* or NULL */

    struct lock regions_lock;

    struct attributes attributes;
    struct info *hints;
    char *name; /* under objects_lock */
};

static inline struct target *window_own_target(const struct win *win)
{
    return &win->targets[win->rank];
}

static inline enum epoch window_epoch(const struct win *win)
{
    return atomic_load_explicit(&win->epoch, memory_order_relaxed);
}

static inline void window_set_epoch(struct win *win, enum epoch epoch)
{
    atomic_store_explicit(&win->epoch, epoch, memory_order_relaxed);
}

/* For a window with an access epoch: whether that is a passive-target one. */
static inline bool window_is_passive(const struct win *win)
{
    enum epoch epoch = window_epoch(win);
    return epoch != EPOCH_STARTED && epoch != EPOCH_FENCE;
}

static inline enum permit target_permit(const struct target *target)
{
    return atomic_load_explicit(&target->permit, memory_order_relaxed);
}

/* Fails unless RANK, the parameter NAME, is a member's or MPI_PROC_NULL. */
int window_check_rank(const struct win *win, int rank, const char *name);

/* Fails if ASSERTION has other bits than ALLOWED. */
int window_check_assertion(int assertion, int allowed);

/* Fails if an access epoch is open, not counting locks on single targets. */
int window_check_no_epoch(const struct win *win);

/* The same, counting them. */
int window_check_no_access(const struct win *win);

/* Fails if any epoch is open, of access or of exposure, that a fence would not end. */
int window_check_only_fence(const struct win *win);

/* vci_wait for the default VCI, which fails if a member has died. */
int window_wait(const struct win *win, struct backoff *backoff);

int window_await_fence_slowly(const struct win *win, const struct target *target);

/* Waits until TARGET, which is on our node, has finished as many fences as we have. Under the lock
 * of the default VCI, which other threads get meanwhile. */
static inline int window_await_fence(const struct win *win, const struct target *target)
{
    bool has_finished = target_lock_has_fences(target->locks, win->fences);
    return LIKELY(has_finished) ? MPI_SUCCESS : window_await_fence_slowly(win, target);
}

/* Frees what pscw.c keeps from one epoch to the next. */
void window_destroy_partners(struct win *win);

/* Gives a new window its hints. INFO may be NULL. */
void window_init_hints(struct win *win, struct info *info);
bool window_hint_is_true(const struct win *win, const char *key);
