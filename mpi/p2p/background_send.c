#include "mpi/p2p/background_send.h"

#include "base/memory.h"
#include "base/stdio_guard.h"
#include "mpi/p2p/endpoint.h"
#include "mpi/p2p/waiting.h"
#include "mpi/util/timing.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The thread looks in at this interval, so a program that streams never has to wake it. */
#define TICK (2 * MILLISECOND)

enum {
    IDLE_TICKS_BEFORE_PARKING = 20,
    TICKS_FOR_LAST_FLUSH = 250,
};

/* The thread always takes the VCI's mutex itself, since the lock may be switched off. */
struct send_thread {
    pthread_t thread;
    struct vci *vci;
    int wake; /* an eventfd; -1 if the thread could not be started */
    atomic_bool is_stopping;
    /* Under the mutex. */
    bool is_parked;
    bool is_polling;
};

/* The child of a fork has a copy of the sends, and must leave them alone. */
static _Atomic pid_t process_with_threads;

void background_send_begin(struct vci *vci)
{
    lock_suspend_favor(&vci->lock, vci_has_lock(vci));
    threads_switch_on_for_now();
    vci->is_locked_for_sends = true;
    vci->background_sends++;
}

void background_send_end(struct vci *vci)
{
    vci->background_sends--;
}

static void on_finished(struct transfer *send)
{
    background_send_end(send->comm->vci);
    send->finished = send->finished_for_owner;
    send->finished(send);
}

static bool needs_no_further_call(const struct transfer *send)
{
    enum context_use use = send->context % CONTEXT_USE_COUNT;
    bool is_collective = use == CONTEXT_COLLECTIVE || use == CONTEXT_PRIVATE;
    size_t limit = *send->endpoint->wire.transport->eager_limit;
    return send->is_send && !is_collective && !send->is_synchronous && send->payload.size <= limit;
}

void background_send_add(struct transfer *send)
{
    bool is_blocking = !send->finished;
    if (is_blocking || send->finished == on_finished || !needs_no_further_call(send) ||
        timing_is_simulated)
        return;
    background_send_begin(send->comm->vci);
    send->finished_for_owner = send->finished;
    send->finished = on_finished;
}

static unsigned count_flushes(const struct vci *vci)
{
    return atomic_load_explicit(&vci->flushes, memory_order_relaxed);
}

/* Until the sends are done, or the program is back. */
static void poll_for_program(struct send_thread *self)
{
    struct vci *vci = self->vci;
    struct backoff backoff = {0};
    self->is_polling = true;
    while (vci->background_sends > 0 && !vci_is_wanted(vci) && !self->is_stopping) {
        if (vci_poll_wires(vci, true)) {
            backoff = (struct backoff){0};
            continue;
        }
        unsigned flushes = count_flushes(vci);
        vci_sleep(vci, &backoff);
        if (count_flushes(vci) != flushes)
            break;
    }
    self->is_polling = false;
}

/* Under the mutex, which keeps the program out only while there are background sends. */
static void flush_gathered(struct vci *vci)
{
    if (vci->background_sends == 0)
        return;
    LIST_EACH (task, &vci->tasks, struct task, link)
        if (task->only_sends)
            task->advance(task);
    gathering_flush(vci);
}

/* The thread may be in the middle of a flush. But the caller too may have the mutex, if it has come
 * from a signal handler. */
static bool take_mutex_or_give_up(struct vci *vci)
{
    for (int ticks = 0; pthread_mutex_trylock(&vci->lock.mutex) != 0; ticks++) {
        if (ticks == TICKS_FOR_LAST_FLUSH)
            return false;
        timing_sleep(NULL, 0, TICK);
    }
    return true;
}

__attribute__((destructor)) void background_send_before_exit(void)
{
    if (process_with_threads != getpid())
        return;
    for (int index = 0; index < VCIS_MAX; index++) {
        struct vci *vci = vci_if_made(index);
        if (vci && vci->send_thread && take_mutex_or_give_up(vci)) {
            flush_gathered(vci);
            pthread_mutex_unlock(&vci->lock.mutex);
        }
    }
}

static void sleep_for(const struct send_thread *self, int64_t duration)
{
    eventfd_t ignored;
    if (timing_sleep(&(struct pollfd){.fd = self->wake, .events = POLLIN}, 1, duration) > 0)
        eventfd_read(self->wake, &ignored);
}

static void *run(void *argument)
{
    struct send_thread *self = argument;
    struct vci *vci = self->vci;
    deadlock_report_set_idle(true);
    for (int idle_ticks = 0; !self->is_stopping;) {
        unsigned flushes = count_flushes(vci);
        sleep_for(self, idle_ticks < IDLE_TICKS_BEFORE_PARKING ? TICK : TIMING_FOREVER);
        if (pthread_mutex_trylock(&vci->lock.mutex) != 0) {
            idle_ticks = 0;
            continue;
        }
        bool is_polled = count_flushes(vci) != flushes;
        idle_ticks = is_polled || vci->background_sends > 0 ? 0 : idle_ticks + 1;
        flush_gathered(vci);
        /* A thread that sleeps in an MPI call is woken for these sends too. */
        if (!is_polled && vci->background_sends > 0 && vci->sleepers == 0)
            poll_for_program(self);
        self->is_parked = idle_ticks >= IDLE_TICKS_BEFORE_PARKING;
        pthread_mutex_unlock(&vci->lock.mutex);
    }
    deadlock_report_set_idle(false);
    return NULL;
}

static struct send_thread *start(struct vci *vci)
{
    struct send_thread *self = memory_zeroed(1, sizeof *self);
    self->vci = vci;
    process_with_threads = getpid();
    self->wake = descriptors_above_stdio(eventfd(0, EFD_CLOEXEC));
    if (self->wake >= 0 && threads_create(&self->thread, run, self) != 0) {
        close(self->wake);
        self->wake = -1;
    }
    return self;
}

void background_send_unlock(struct vci *vci)
{
    if (vci->background_sends > 0 && !vci->send_thread)
        vci->send_thread = start(vci);
    struct send_thread *thread = vci->send_thread;
    /* Without the thread, what does not leave now goes on in the program's next calls. */
    if (thread && thread->wake < 0)
        flush_gathered(vci);
    bool is_needed = vci->background_sends > 0;
    if (is_needed && thread->is_parked) {
        thread->is_parked = false;
        eventfd_write(thread->wake, 1);
    }
    bool keeps_lock = is_needed || (thread && thread->is_polling);
    if (!keeps_lock) {
        vci->is_locked_for_sends = false;
        threads_switch_back();
        if (vci->sleepers == 0)
            lock_resume_favor(&vci->lock);
    }
    pthread_mutex_unlock(&vci->lock.mutex);
}

void background_send_stop(struct vci *vci)
{
    struct send_thread *thread = vci->send_thread;
    if (thread && thread->wake >= 0) {
        thread->is_stopping = true;
        eventfd_write(thread->wake, 1);
        vci_lock(vci);
        vci_notify(vci);
        vci_unlock(vci);
        pthread_join(thread->thread, NULL);
        close(thread->wake);
    }
    free(thread);
    vci->send_thread = NULL;
}
