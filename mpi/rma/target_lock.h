/* target_lock: the two locks of a target, and what else it publishes. They lie in its node's shared
 * memory, and start zeroed.
 *
 * The accumulate lock is held for a moment, by whoever accumulates into the target's memory or uses
 * its journal of regions. The other is that of MPI_Win_lock. For an origin on another node, the
 * target's service takes both. */
#pragma once

#include "mpi/transport/shm/shm_segment.h"
#include "mpi/wireup/peers.h"

struct win;

struct target_lock {
    _Alignas(CACHE_LINE)
        atomic_int accumulate_lock; /* 0, or one more than the holder's local rank */

    /* These seldom change. See offers.h, and regions.c for the journal of a dynamic window. */
    _Alignas(CACHE_LINE) uint64_t board_offset;
    uint32_t window_handle;
    _Atomic uint64_t journal_end; /* how many changes there have ever been */
    uint64_t journal_start;       /* how many of them have been dropped */
    uint64_t journal_address;     /* in the target's address space */

    /* See fence.c. */
    _Alignas(CACHE_LINE) _Atomic uint32_t fences; /* that it has finished */
    atomic_bool is_fence_awaited;
    atomic_int carried_counts[2];

    _Alignas(CACHE_LINE) atomic_int holders; /* of the lock; -1 if it is exclusive */
    atomic_uint queued;                      /* how many requests have ever had to wait */
    atomic_uint served;                      /* how many of those have got the lock */
};

/* One round, from 1, of a short wait for a process of our node. False if that has died. */
bool wait_for_local_rank(int local_rank, unsigned round);

void accumulate_lock_take_slowly(struct target_lock *locks);

static inline void accumulate_lock_take(struct target_lock *locks)
{
    int open = 0;
    if (UNLIKELY(
            !atomic_compare_exchange_strong(&locks->accumulate_lock, &open, job.local_rank + 1)))
        accumulate_lock_take_slowly(locks);
}

static inline void accumulate_lock_release(struct target_lock *locks)
{
    atomic_store_explicit(&locks->accumulate_lock, 0, memory_order_release);
}

static inline bool target_lock_has_fences(const struct target_lock *locks, uint32_t fences)
{
    return (int32_t)(atomic_load(&locks->fences) - fences) >= 0;
}

/* The same for a caller that may sleep. If it is false, the target's next fence wakes its service
 * and the node's members. */
bool target_lock_watch_fences(struct target_lock *locks, uint32_t fences);

/* Counts one more fence of ours as finished. */
void target_lock_publish_fence(struct win *win);

/* A request for the lock of MPI_Win_lock. It starts zeroed, but for `exclusive`. */
struct lock_request {
    bool exclusive;
    bool is_queued;
    unsigned ticket;
    int64_t fair_until;
};

/* Whether the lock of RANK, which is on our node, is now held. If not, try again with the same
 * REQUEST: the node's members are woken when that is worth it. */
bool target_lock_try_lock(const struct win *win, int rank, struct lock_request *request);
void target_lock_unlock(const struct win *win, int rank, bool exclusive);
