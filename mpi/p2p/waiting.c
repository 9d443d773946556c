#include "mpi/p2p/waiting.h"

#include "mpi/p2p/failures.h"
#include "mpi/p2p/simulation.h"
#include "mpi/transport/shm/cpu_sharing.h"
#include "mpi/util/timing.h"

enum {
    SPINS = 1024,
    /* Each turn that a waiter takes in vain delays the others. This many cost about as much as it
     * does to sleep and be woken. */
    TURNS_BEFORE_SLEEP = 12,
    LONGEST_SLEEP_MS = 256,
    TESTS_BETWEEN_YIELDS = 1024,
};

#define SLEEP_AFTER (10 * MILLISECOND)

/* A yield that takes longer than this has run another thread. */
#define LONE_YIELD (2 * MICROSECOND)

/* If none of our ranks yields on a CPU for this long, a thread that computes has had a whole time
 * slice. The length of one yield does not show that, since all the other waiters have a turn. */
#define LOST_SLICE MILLISECOND
#define AVOID_YIELDS_MAX (256 * MILLISECOND)

/* A rank counts as being where its default VCI waits. */
static bool stands_for_rank(const struct vci *vci)
{
    return node->crowded && vci->index == VCI_DEFAULT;
}

static bool has_lost_slice(int64_t before, int64_t now)
{
    struct cpu_record *cpu = cpu_sharing_record();
    if (now - atomic_load_explicit(&cpu->last_yield, memory_order_relaxed) > LOST_SLICE)
        atomic_store_explicit(&cpu->last_lost_slice, now, memory_order_relaxed);
    atomic_store_explicit(&cpu->last_yield, now, memory_order_relaxed);
    return now - before > LOST_SLICE &&
           atomic_load_explicit(&cpu->last_lost_slice, memory_order_relaxed) > before;
}

/* Returns the time. */
static int64_t note_leaving_cpu(void)
{
    int64_t now = timing_now();
    atomic_store_explicit(&cpu_sharing_record()->last_yield, now, memory_order_relaxed);
    return now;
}

/* Beside such a thread every yield costs a slice, while a sleeper runs as soon as it is woken. So
 * we sleep instead for a while, which doubles as long as the next yield finds the same. */
static void record_yield(struct vci *vci, int64_t before, int64_t now)
{
    vci->shares_cpu = now - before > LONE_YIELD;
    if (has_lost_slice(before, now)) {
        int64_t span = 2 * vci->avoid_yields_for + LOST_SLICE;
        vci->avoid_yields_for = span < AVOID_YIELDS_MAX ? span : AVOID_YIELDS_MAX;
        vci->avoid_yields_until = now + vci->avoid_yields_for;
        cpu_sharing_note_busy(now);
    } else {
        vci->avoid_yields_for -= (vci->avoid_yields_for + 7) / 8;
    }
}

static bool avoids_yields(const struct vci *vci)
{
    return vci->avoid_yields_for > 0 && timing_now() < vci->avoid_yields_until;
}

/* Other jobs, faked nodes and our own threads can take CPUs without the launcher knowing, so each
 * yield also finds out whether we still share ours. Returns the time. */
static int64_t yield(struct vci *vci)
{
    vci_unlock_briefly(vci);
    int64_t before = note_leaving_cpu();
    if (stands_for_rank(vci))
        cpu_sharing_take_turn(before);
    timing_yield();
    int64_t after = timing_now();
    vci_lock(vci);
    record_yield(vci, before, after);
    return after;
}

static bool must_yield(const struct vci *vci)
{
    return node->crowded || vci->shares_cpu || vci_is_wanted(vci);
}

void vci_wake(struct vci *vci)
{
    doorbell_ring(vci->shm.mailbox);
    pthread_cond_broadcast(&vci->changed);
}

static void watch_doorbell(struct vci *vci, struct backoff *backoff)
{
    struct transport_port *network = vci->network;
    backoff->sleep_ms = backoff->sleep_ms ? backoff->sleep_ms : 1;
    int64_t duration = backoff->sleep_ms * MILLISECOND;
    int network_fd = network ? network->transport->prepare_to_sleep(network, &duration) : -1;
    struct pollfd wanted[] = {
        {.fd = vci->doorbell.fd, .events = POLLIN},
        {.fd = network_fd, .events = POLLIN},
    };
    vci->doorbell_is_watched = true;
    vci_unlock_briefly(vci);
    note_leaving_cpu();
    if (stands_for_rank(vci))
        cpu_sharing_leave();
    timing_sleep(wanted, 2, duration);
    vci_lock(vci);
    vci->doorbell_is_watched = false;
    if (wanted[0].revents)
        doorbell_drain(&vci->doorbell);
    if (wanted[0].revents || wanted[1].revents)
        deadlock_report_break();
    if (backoff->sleep_ms < LONGEST_SLEEP_MS && vci->doorbell.name)
        backoff->sleep_ms *= 2;
    /* What woke us may be for the other sleepers, and one of them may have to take over. */
    pthread_cond_broadcast(&vci->changed);
}

/* A change made before the doorbell was armed rang nothing. So if this returns true, the caller
 * must check its condition once more before it sleeps. */
static bool arm_doorbell(struct vci *vci, struct backoff *backoff)
{
    if (vci->doorbell_is_watched || !doorbell_arm(&vci->doorbell, vci->shm.mailbox))
        return false;
    backoff->sleep_ms = 0;
    return true;
}

static void sleep_on_doorbell(struct vci *vci, struct backoff *backoff)
{
    vci->sleepers++;
    if (vci->doorbell_is_watched)
        pthread_cond_wait(&vci->changed, &vci->lock.mutex);
    else
        watch_doorbell(vci, backoff);
    vci->sleepers--;
}

void vci_sleep(struct vci *vci, struct backoff *backoff)
{
    if (!arm_doorbell(vci, backoff))
        sleep_on_doorbell(vci, backoff);
}

static void sleep_once(struct vci *vci, struct backoff *backoff, struct awaited awaited)
{
    if (backoff->rounds++ == 0)
        deadlock_report_begin();
    else if (deadlock_report_continue(vci, awaited))
        return;
    if (arm_doorbell(vci, backoff))
        return;
    if (vci_poll(vci, true) || failures_check(vci)) {
        deadlock_report_break();
        *backoff = (struct backoff){0};
        return;
    }
    sleep_on_doorbell(vci, backoff);
}

void vci_idle(struct vci *vci, struct backoff *backoff, struct awaited awaited)
{
    if (UNLIKELY(timing_is_simulated)) {
        simulation_idle(vci, awaited);
        return;
    }
    if (UNLIKELY(backoff_is_spent(backoff))) {
        sleep_once(vci, backoff, awaited);
        return;
    }
    if (LIKELY(++backoff->rounds < SPINS && !must_yield(vci))) {
        cpu_relax();
        return;
    }
    if (avoids_yields(vci)) {
        *backoff = BACKOFF_SPENT;
        return;
    }
    int64_t now = yield(vci);
    if (backoff->since == 0)
        backoff->since = now;
    backoff->turns = node->crowded && vci->shares_cpu ? backoff->turns + 1 : 0;
    if (backoff->turns == TURNS_BEFORE_SLEEP || now - backoff->since > SLEEP_AFTER)
        *backoff = BACKOFF_SPENT;
}

void vci_test(struct vci *vci)
{
    /* The program may compute for long between two tests. */
    if (vci->network)
        vci->network->polls_to_skip = 0;
    if (vci_poll(vci, false)) {
        vci->idle_tests = 0;
    } else if (UNLIKELY(timing_is_simulated)) {
        simulation_test(vci);
    } else if (++vci->idle_tests % TESTS_BETWEEN_YIELDS == 0) {
        failures_check(vci);
        yield(vci);
    } else if (vci_is_wanted(vci) || (must_yield(vci) && !avoids_yields(vci))) {
        yield(vci);
    }
}
