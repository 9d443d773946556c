#include "mpi/rma/target_lock.h"

#include "mpi/p2p/vci.h"
#include "mpi/rma/window.h"
#include "mpi/util/simulated_clock.h"
#include "mpi/util/timing.h"

enum {
    SPINS_BEFORE_YIELD = 128,
    YIELDS_BETWEEN_CHECKS = 1024,
};

/* Requests are served in order, so that none starves. But after this long one no longer waits for
 * those ahead: a shared one behind an exclusive one may be what the present holders are waiting
 * for. */
#define FAIRNESS_TIMEOUT (20 * MILLISECOND)

bool wait_for_local_rank(int local_rank, unsigned round)
{
    if (round < SPINS_BEFORE_YIELD)
        cpu_relax();
    else
        timing_yield();
    return round % YIELDS_BETWEEN_CHECKS != 0 || !shm_segment_has_gone(local_rank);
}

/* The accumulate lock of a process that has died passes to the next one. */
void accumulate_lock_take_slowly(struct target_lock *locks)
{
    for (unsigned round = 1;; round++) {
        int holder = atomic_load_explicit(&locks->accumulate_lock, memory_order_relaxed);
        bool is_free = !holder || !wait_for_local_rank(holder - 1, round);
        if (is_free &&
            atomic_compare_exchange_strong(&locks->accumulate_lock, &holder, job.local_rank + 1))
            return;
    }
}

static bool has_queue(struct target_lock *locks)
{
    return atomic_load(&locks->queued) != atomic_load(&locks->served);
}

static void wake_waiters(const struct win *win, const struct target *target)
{
    doorbell_ring(&node->ranks[target->local_rank].mailboxes[VCI_SERVICE]);
    for (int i = 0; i < win->node_size; i++) {
        int local_rank = win->targets[win->node_ranks[i]].local_rank;
        doorbell_ring(&node->ranks[local_rank].mailboxes[VCI_DEFAULT]);
    }
}

static void wake_queue(const struct win *win, const struct target *target)
{
    if (has_queue(target->locks))
        wake_waiters(win, target);
}

bool target_lock_watch_fences(struct target_lock *locks, uint32_t fences)
{
    if (!target_lock_has_fences(locks, fences) && !locks->is_fence_awaited)
        locks->is_fence_awaited = true;
    return target_lock_has_fences(locks, fences);
}

void target_lock_publish_fence(struct win *win)
{
    const struct target *own = window_own_target(win);
    own->locks->fences = ++win->fences;
    if (own->locks->is_fence_awaited && atomic_exchange(&own->locks->is_fence_awaited, false))
        wake_waiters(win, own);
}

static bool take(struct target_lock *locks, bool exclusive)
{
    int holders = atomic_load_explicit(&locks->holders, memory_order_relaxed);
    while (exclusive ? holders == 0 : holders >= 0)
        if (atomic_compare_exchange_weak(&locks->holders, &holders, exclusive ? -1 : holders + 1))
            return true;
    return false;
}

bool target_lock_try_lock(const struct win *win, int rank, struct lock_request *request)
{
    const struct target *target = &win->targets[rank];
    struct target_lock *locks = target->locks;
    if (!request->is_queued) {
        if (!has_queue(locks) && take(locks, request->exclusive))
            return true;
        request->is_queued = true;
        request->ticket = atomic_fetch_add(&locks->queued, 1);
        request->fair_until = timing_now() + FAIRNESS_TIMEOUT;
    }
    bool others_are_ahead = (int)(request->ticket - atomic_load(&locks->served)) > 0;
    if (others_are_ahead && timing_now() < request->fair_until) {
        if (timing_is_simulated)
            simulated_clock_set_alarm(request->fair_until);
        return false;
    }
    if (!take(locks, request->exclusive))
        return false;
    atomic_fetch_add(&locks->served, 1);
    if (!request->exclusive)
        wake_queue(win, target);
    return true;
}

void target_lock_unlock(const struct win *win, int rank, bool exclusive)
{
    const struct target *target = &win->targets[rank];
    atomic_fetch_add(&target->locks->holders, exclusive ? 1 : -1);
    wake_queue(win, target);
}
