#include "mpi/rma/guard.h"

#include "base/clock.h"
#include "mpi/p2p/channel.h"
#include "mpi/rma/window.h"

#include <sched.h>

enum {
    SPINS_BEFORE_YIELD = 128,
    YIELDS_BETWEEN_LOOKS = 1024,
};

/* Claims take turns, so that none starves. But after this long a claim no longer waits for those
 * ahead: a shared one behind an exclusive one may be what the present holders are waiting for. */
#define POLITENESS (20 * MILLISECOND)

/* The latch of a process that has died passes to the next one. */
void guard_latch_slowly(struct guard *guard)
{
    for (unsigned rounds = 1;; rounds++) {
        int holder = atomic_load_explicit(&guard->latch, memory_order_relaxed);
        bool is_free = !holder || (rounds % YIELDS_BETWEEN_LOOKS == 0 && node_has_gone(holder - 1));
        if (is_free && atomic_compare_exchange_strong(&guard->latch, &holder, job.local_rank + 1))
            return;
        if (rounds < SPINS_BEFORE_YIELD)
            cpu_relax();
        else
            sched_yield();
    }
}

static bool has_queue(struct guard *guard)
{
    return atomic_load(&guard->queued) != atomic_load(&guard->served);
}

static void wake_queue(const struct win *win, const struct target *target)
{
    if (!has_queue(target->guard))
        return;
    bell_ring(&node->ranks[target->local_rank].doors[CHANNEL_SERVICE]);
    for (int i = 0; i < win->neighbor_count; i++) {
        int local_rank = win->targets[win->neighbors[i]].local_rank;
        bell_ring(&node->ranks[local_rank].doors[CHANNEL_DEFAULT]);
    }
}

static bool take(struct guard *guard, bool exclusive)
{
    int holders = atomic_load_explicit(&guard->holders, memory_order_relaxed);
    while (exclusive ? holders == 0 : holders >= 0)
        if (atomic_compare_exchange_weak(&guard->holders, &holders, exclusive ? -1 : holders + 1))
            return true;
    return false;
}

bool guard_try_lock(const struct win *win, int rank, struct claim *claim)
{
    const struct target *target = &win->targets[rank];
    struct guard *guard = target->guard;
    if (!claim->is_queued) {
        if (!has_queue(guard) && take(guard, claim->exclusive))
            return true;
        claim->is_queued = true;
        claim->ticket = atomic_fetch_add(&guard->queued, 1);
        claim->polite_until = clock_nanoseconds() + POLITENESS;
    }
    bool others_are_ahead = (int)(claim->ticket - atomic_load(&guard->served)) > 0;
    if (others_are_ahead && clock_nanoseconds() < claim->polite_until)
        return false;
    if (!take(guard, claim->exclusive))
        return false;
    atomic_fetch_add(&guard->served, 1);
    if (!claim->exclusive)
        wake_queue(win, target);
    return true;
}

void guard_unlock(const struct win *win, int rank, bool exclusive)
{
    const struct target *target = &win->targets[rank];
    atomic_fetch_add(&target->guard->holders, exclusive ? 1 : -1);
    wake_queue(win, target);
}
