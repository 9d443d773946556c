#include "mpi/p2p/progress_thread.h"

#include "base/memory.h"
#include "base/stdio_guard.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/waiting.h"
#include "mpi/util/timing.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    POLLS_BEFORE_SLEEP = 64, /* an answer or the next request often follows at once */
    CHANCES_BEFORE_STANDBY = 2,
};

/* The program is taken to be waiting in MPI if it has polled this lately. */
#define RECENTLY (30 * MICROSECOND)

/* A request that comes just after the program has left MPI waits for the rest of a tick. Ticks
 * double, so that is never much longer than the program has already been serving. */
#define TICK_MIN (50 * MICROSECOND)
#define TICK_MAX MILLISECOND

/* Starting and ending the service's thread takes as long as the rest of making and freeing a
 * window. So it stays for this long after its last user. */
#define LINGER (100 * MILLISECOND)

struct progress_thread {
    pthread_t thread;
    struct vci *vci;
    int users;                    /* under the mutex */
    _Atomic int64_t unused_since; /* or 0 */
    struct task help;             /* of the default VCI */

    /* Under the VCI's lock. */
    bool stopping;
    int wake; /* an eventfd that ends a tick, or -1 */
    int64_t last_help;
    unsigned chances; /* polls in a row that moved something while the program was there */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    int failure = threads_create(thread, run, argument);
    return failure ? fail(MPI_ERR_OTHER, "cannot start a thread: %s", strerror(failure))
                   : MPI_SUCCESS;
}

static bool help(struct task *task)
{
    struct progress_thread *thread = CONTAINER_OF(task, struct progress_thread, help);
    struct vci *vci = thread->vci;
    if (vci_is_wanted(vci) || !lock_try(&vci->lock))
        return false;
    bool moved = vci_poll(vci, false);
    thread->chances += moved;
    thread->last_help = timing_now();
    vci_unlock(vci);
    return moved;
}

/* One long write, or our own turn on its CPU, may have kept it from polling. */
static bool program_helps(const struct progress_thread *self)
{
    return self->last_help != 0 &&
           (timing_now() - self->last_help < RECENTLY || lock_seems_held(&vci_default->lock));
}

/* While the program serves, every message would wake us for nothing. So we watch only the clock. */
static void stand_by(struct progress_thread *self)
{
    if (self->wake < 0)
        self->wake = descriptors_above_stdio(eventfd(0, EFD_CLOEXEC));
    struct pollfd wake = {.fd = self->wake, .events = POLLIN};
    for (int64_t tick = TICK_MIN; self->chances > 0 && program_helps(self) && !self->stopping;
         tick = MIN(2 * tick, TICK_MAX)) {
        self->chances = 0;
        vci_unlock(self->vci);
        timing_sleep(&wake, 1, tick);
        vci_lock(self->vci);
    }
    self->chances = 0;
}

static void dispose(struct progress_thread *thread)
{
    thread->vci->thread = NULL;
    if (thread->wake >= 0)
        close(thread->wake);
    free(thread);
}

/* If so, it has the mutex. That is only tried, since its holder may be waiting for the VCI. */
static bool has_lingered(const struct progress_thread *self)
{
    int64_t since = self->unused_since;
    if (since == 0 || timing_now() - since < LINGER || pthread_mutex_trylock(&mutex) != 0)
        return false;
    if (self->users == 0)
        return true;
    pthread_mutex_unlock(&mutex);
    return false;
}

/* It may share its CPU with the program. A thread that yields then waits for a whole time slice,
 * while one that sleeps runs as soon as it is woken. */
static void *run(void *argument)
{
    struct progress_thread *self = argument;
    struct backoff backoff = {0};
    deadlock_report_set_idle(true);
    vci_lock(self->vci);
    bool ends_itself = false;
    for (unsigned idle = 0; !self->stopping && !(ends_itself = has_lingered(self)); idle++) {
        bool is_helped = program_helps(self);
        if (vci_poll(self->vci, false)) {
            self->chances = is_helped ? self->chances + 1 : 0;
            idle = is_helped ? POLLS_BEFORE_SLEEP : 0;
            backoff = (struct backoff){0};
        }
        if (is_helped && self->chances >= CHANCES_BEFORE_STANDBY) {
            stand_by(self);
            continue;
        }
        if (idle < POLLS_BEFORE_SLEEP && !vci_is_wanted(self->vci))
            continue;
        if (idle < POLLS_BEFORE_SLEEP)
            backoff = (struct backoff){0};
        else if (!backoff_is_spent(&backoff))
            backoff = BACKOFF_SPENT;
        vci_idle(self->vci, &backoff, (struct awaited){0});
    }
    vci_unlock(self->vci);
    deadlock_report_set_idle(false);
    if (ends_itself) {
        pthread_detach(self->thread);
        dispose(self);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static int create(struct vci *vci)
{
    struct progress_thread *thread = memory_zeroed(1, sizeof *thread);
    *thread = (struct progress_thread){.vci = vci, .help.advance = help, .wake = -1};
    int code = thread_start(&thread->thread, run, thread);
    if (code) {
        free(thread);
        return code;
    }
    vci->thread = thread;
    return MPI_SUCCESS;
}

static void destroy(struct progress_thread *thread)
{
    struct vci *vci = thread->vci;
    vci_lock(vci);
    thread->stopping = true;
    vci_notify(vci);
    if (thread->wake >= 0)
        eventfd_write(thread->wake, 1);
    vci_unlock(vci);
    pthread_join(thread->thread, NULL);
    dispose(thread);
}

static void begin_use(struct progress_thread *thread)
{
    if (thread->vci->index != VCI_SERVICE)
        return;
    thread->unused_since = 0;
    vci_lock(vci_default);
    vci_add_task(vci_default, &thread->help);
    vci_unlock(vci_default);
}

static void end_use(struct progress_thread *thread)
{
    if (thread->vci->index != VCI_SERVICE) {
        destroy(thread);
        return;
    }
    vci_lock(vci_default);
    vci_remove_task(vci_default, &thread->help);
    vci_unlock(vci_default);
    thread->unused_since = timing_now();
}

int progress_thread_start(struct vci *vci)
{
    /* There, every wait serves all VCIs. */
    if (timing_is_simulated)
        return MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    vci_share(vci);
    int code = vci->thread ? MPI_SUCCESS : create(vci);
    if (!code && vci->thread->users++ == 0)
        begin_use(vci->thread);
    pthread_mutex_unlock(&mutex);
    return code;
}

int progress_thread_stop(struct vci *vci)
{
    if (timing_is_simulated)
        return MPI_SUCCESS;
    pthread_mutex_lock(&mutex);
    struct progress_thread *thread = vci->thread;
    int code = thread ? MPI_SUCCESS : fail(MPI_ERR_OTHER, "no progress thread runs");
    if (thread && --thread->users == 0)
        end_use(thread);
    pthread_mutex_unlock(&mutex);
    return code;
}

void progress_thread_end_unused(void)
{
    pthread_mutex_lock(&mutex);
    const struct vci *vci = vci_if_made(VCI_SERVICE);
    if (vci && vci->thread && vci->thread->users == 0)
        destroy(vci->thread);
    pthread_mutex_unlock(&mutex);
}
