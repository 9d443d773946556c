#include "mpi/p2p/waiting.h"

#include "base/clock.h"
#include "mpi/p2p/losses.h"

#include <poll.h>
#include <sched.h>

enum {
    SPINS = 1024,
    LONGEST_NAP_MS = 256,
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
static void note_yield(struct channel *channel, int64_t took, int64_t now)
{
    channel->shares_cpu = took > LONE_YIELD;
    if (took > LOST_SLICE) {
        int64_t span = 2 * channel->avoid_yields_for + LOST_SLICE;
        channel->avoid_yields_for = span < AVOID_YIELDS_MAX ? span : AVOID_YIELDS_MAX;
        channel->avoid_yields_until = now + channel->avoid_yields_for;
    } else {
        channel->avoid_yields_for -= (channel->avoid_yields_for + 7) / 8;
    }
}

static bool avoids_yields(const struct channel *channel)
{
    return channel->avoid_yields_for > 0 && clock_nanoseconds() < channel->avoid_yields_until;
}

/* Other jobs, faked nodes and our own threads can take CPUs without the launcher knowing, so each
 * yield also finds out whether we still share ours. Returns the time. */
static int64_t yield(struct channel *channel)
{
    channel_unlock(channel);
    int64_t before = clock_nanoseconds();
    sched_yield();
    int64_t after = clock_nanoseconds();
    channel_lock(channel);
    note_yield(channel, after - before, after);
    return after;
}

static bool must_yield(const struct channel *channel)
{
    return node->crowded || channel->shares_cpu || channel_is_wanted(channel);
}

void channel_wake(struct channel *channel)
{
    bell_ring(channel->shm.door);
    pthread_cond_broadcast(&channel->stirred);
}

static void watch_bell(struct channel *channel, struct patience *patience)
{
    struct pollfd wanted[] = {
        {.fd = channel->bell.fd, .events = POLLIN},
        {.fd = channel->tcp ? tcp_port_descriptor(channel->tcp) : -1, .events = POLLIN},
    };
    patience->nap_ms = patience->nap_ms ? patience->nap_ms : 1;
    channel->bell_is_watched = true;
    channel_unlock(channel);
    poll(wanted, 2, patience->nap_ms);
    channel_lock(channel);
    channel->bell_is_watched = false;
    if (wanted[0].revents)
        bell_silence(&channel->bell);
    if (wanted[0].revents || wanted[1].revents)
        stall_break();
    if (patience->nap_ms < LONGEST_NAP_MS && channel->bell.name)
        patience->nap_ms *= 2;
    /* What woke us may be for the other sleepers, and one of them may have to take over. */
    pthread_cond_broadcast(&channel->stirred);
}

static void doze(struct channel *channel, struct patience *patience, struct awaited awaited)
{
    if (patience->rounds++ == 0)
        stall_begin();
    else if (stall_continue(channel, awaited))
        return;
    /* The caller must look once more after the bell is out. */
    if (!channel->bell_is_watched && bell_hang_out(&channel->bell, channel->shm.door)) {
        patience->nap_ms = 0;
        return;
    }
    if (channel_poll(channel, true) || losses_look(channel)) {
        stall_break();
        *patience = (struct patience){0};
        return;
    }
    channel->sleepers++;
    if (channel->bell_is_watched)
        pthread_cond_wait(&channel->stirred, &channel->lock.mutex);
    else
        watch_bell(channel, patience);
    channel->sleepers--;
}

void channel_idle(struct channel *channel, struct patience *patience, struct awaited awaited)
{
    if (UNLIKELY(patience_is_spent(patience))) {
        doze(channel, patience, awaited);
        return;
    }
    if (LIKELY(++patience->rounds < SPINS && !must_yield(channel))) {
        cpu_relax();
        return;
    }
    if (avoids_yields(channel)) {
        *patience = PATIENCE_SPENT;
        return;
    }
    int64_t now = yield(channel);
    if (patience->since == 0)
        patience->since = now;
    else if (now - patience->since > SLEEP_AFTER)
        *patience = PATIENCE_SPENT;
}

void channel_test(struct channel *channel)
{
    if (channel_poll(channel, true)) {
        channel->vain_tests = 0;
    } else if (++channel->vain_tests % TESTS_BETWEEN_YIELDS == 0) {
        losses_look(channel);
        yield(channel);
    } else if (channel_is_wanted(channel) || (must_yield(channel) && !avoids_yields(channel))) {
        yield(channel);
    }
}
