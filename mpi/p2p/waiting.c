#include "mpi/p2p/waiting.h"

#include "mpi/p2p/failures.h"
#include "mpi/util/timing.h"

enum {
    SPINS = 1024,
    LONGEST_SLEEP_MS = 256,
    TESTS_BETWEEN_YIELDS = 256,
};

#define SLEEP_AFTER (10 * MILLISECOND)

/* A yield that takes longer than this has run another thread. */
#define LONE_YIELD (2 * MICROSECOND)

/* And one that takes longer than this has lost a whole time slice, to a thread that computes. */
#define LOST_SLICE MILLISECOND
#define AVOID_YIELDS_MAX (256 * MILLISECOND)

/* Beside such a thread every yield costs a slice, while a sleeper runs as soon as it is woken. So
 * we sleep instead for a while, which doubles as long as the next yield finds the same. */
static void record_yield(struct vci *vci, int64_t took, int64_t now)
{
    vci->shares_cpu = took > LONE_YIELD;
    if (took > LOST_SLICE) {
        int64_t span = 2 * vci->avoid_yields_for + LOST_SLICE;
        vci->avoid_yields_for = span < AVOID_YIELDS_MAX ? span : AVOID_YIELDS_MAX;
        vci->avoid_yields_until = now + vci->avoid_yields_for;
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
    int64_t before = timing_now();
    timing_yield();
    int64_t after = timing_now();
    vci_lock(vci);
    record_yield(vci, after - before, after);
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
    struct pollfd wanted[] = {
        {.fd = vci->doorbell.fd, .events = POLLIN},
        {.fd = vci->network ? vci->network->descriptor : -1, .events = POLLIN},
    };
    backoff->sleep_ms = backoff->sleep_ms ? backoff->sleep_ms : 1;
    vci->doorbell_is_watched = true;
    vci_unlock_briefly(vci);
    timing_sleep(wanted, 2, backoff->sleep_ms * MILLISECOND);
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
    else if (now - backoff->since > SLEEP_AFTER)
        *backoff = BACKOFF_SPENT;
}

void vci_test(struct vci *vci)
{
    if (vci_poll(vci, true)) {
        vci->idle_tests = 0;
    } else if (++vci->idle_tests % TESTS_BETWEEN_YIELDS == 0) {
        failures_check(vci);
        yield(vci);
    } else if (vci_is_wanted(vci) || (must_yield(vci) && !avoids_yields(vci))) {
        yield(vci);
    }
}
