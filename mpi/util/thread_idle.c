#include "mpi/util/thread_idle.h"

#include "base/memory.h"
#include "mpi/util/thread_facts.h"
#include "mpi/util/timing.h"
#include "pmi_wire/wait_record.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

struct thread {
    pid_t id;
    bool is_exempt;
    int64_t blocked_until; /* in an MPI call, as it last said itself */
    uint64_t switches;     /* when it was last seen parked */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Under the mutex. */
static struct {
    struct thread *threads;
    size_t count;
    size_t alive;          /* at the last look */
    int64_t last_activity; /* that cannot be ruled out, of any thread */
} seen;

static struct thread *thread_of(pid_t id)
{
    for (size_t i = 0; i < seen.count; i++) {
        if (seen.threads[i].id == id)
            return &seen.threads[i];
    }
    seen.threads = memory_grow(seen.threads, seen.count, sizeof *seen.threads);
    seen.threads[seen.count] = (struct thread){.id = id};
    return &seen.threads[seen.count++];
}

static pid_t own_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

void thread_idle_exempt_self(bool is_exempt)
{
    pthread_mutex_lock(&mutex);
    struct thread *thread = thread_of(own_id());
    /* Only a look would forget a thread that exits, and there may never be one. */
    if (is_exempt)
        thread->is_exempt = true;
    else
        *thread = seen.threads[--seen.count];
    pthread_mutex_unlock(&mutex);
}

/* Exempt ones stay, since they say so only once and a list can miss them. */
static void forget_all_but(const pid_t *ids, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < seen.count; i++) {
        bool stays = seen.threads[i].is_exempt;
        for (size_t k = 0; k < count && !stays; k++)
            stays = ids[k] == seen.threads[i].id;
        if (stays)
            seen.threads[kept++] = seen.threads[i];
    }
    seen.count = kept;
}

static bool has_stayed_parked(struct thread *thread)
{
    uint64_t before = thread->switches;
    return thread_facts_is_parked(thread->id, &thread->switches) && thread->switches == before;
}

/* Whether all of IDS are idle. Those in MPI calls count as idle only up to their last report. */
static bool all_are_idle(const pid_t *ids, size_t count, struct thread_idle *thread_idle)
{
    int64_t lapsed = thread_idle->until - WAIT_LEASE_MS * MILLISECOND;
    pid_t self = own_id();
    bool any_parked = false;
    bool any_active = false;
    for (size_t i = 0; i < count; i++) {
        struct thread *thread = thread_of(ids[i]);
        if (thread->id == self || thread->is_exempt)
            continue;
        if (thread->blocked_until > MAX(lapsed, 0)) {
            thread_idle->until = MIN(thread_idle->until, thread->blocked_until);
            thread_idle->has_other_waiters = true;
        } else if (has_stayed_parked(thread)) {
            any_parked = true;
        } else {
            any_active = true;
        }
    }
    return !any_active && !(any_parked && thread_facts_await_signal());
}

/* A list can miss threads that come and go, but then it differs from the count. */
static bool look_at_others(struct thread_idle *thread_idle)
{
    size_t alive = thread_facts_count();
    size_t count;
    pid_t *ids = thread_facts_list(&count);
    bool any_has_exited = alive < seen.alive;
    bool is_complete = alive > 0 && alive == count;
    seen.alive = alive;
    forget_all_but(ids, count);
    bool is_still = all_are_idle(ids, count, thread_idle) && is_complete && !any_has_exited;
    free(ids);
    return is_still;
}

struct thread_idle thread_idle_look(int64_t since, int64_t now)
{
    struct thread_idle thread_idle = {.until = now};
    pthread_mutex_lock(&mutex);
    thread_of(own_id())->blocked_until = now;
    seen.last_activity = MAX(seen.last_activity, since);
    if (!look_at_others(&thread_idle))
        seen.last_activity = timing_now();
    thread_idle.since = seen.last_activity;
    pthread_mutex_unlock(&mutex);
    return thread_idle;
}
