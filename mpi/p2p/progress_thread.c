#include "mpi/p2p/progress_thread.h"

#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/p2p/waiting.h"

#include <stdlib.h>

/* An answer or the next request often follows at once. */
enum {
    POLLS_BEFORE_SLEEP = 64
};

struct progress_thread {
    pthread_t thread;
    struct vci *vci;
    int users;
    bool stopping; /* under the VCI's lock */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    int failure = threads_create(thread, run, argument);
    return failure ? fail(MPI_ERR_OTHER, "cannot start a thread: %s", strerror(failure))
                   : MPI_SUCCESS;
}

/* It may share its CPU with the program. A thread that yields then waits for a whole time slice,
 * while one that sleeps runs as soon as it is woken. */
static void *run(void *argument)
{
    struct progress_thread *self = argument;
    struct backoff backoff = {0};
    deadlock_report_set_idle(true);
    vci_lock(self->vci);
    for (unsigned idle = 0; !self->stopping; idle++) {
        if (vci_poll(self->vci, false))
            idle = 0;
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
    return NULL;
}

static int create(struct vci *vci)
{
    struct progress_thread *thread = memory_zeroed(1, sizeof *thread);
    *thread = (struct progress_thread){.vci = vci};
    int code = thread_start(&thread->thread, run, thread);
    if (code)
        free(thread);
    else
        vci->thread = thread;
    return code;
}

int progress_thread_start(struct vci *vci)
{
    pthread_mutex_lock(&mutex);
    vci_share(vci);
    int code = vci->thread ? MPI_SUCCESS : create(vci);
    if (!code)
        vci->thread->users++;
    pthread_mutex_unlock(&mutex);
    return code;
}

int progress_thread_stop(struct vci *vci)
{
    pthread_mutex_lock(&mutex);
    struct progress_thread *thread = vci->thread;
    int code = thread ? MPI_SUCCESS : fail(MPI_ERR_OTHER, "no progress thread runs");
    if (thread && --thread->users == 0) {
        vci_lock(vci);
        thread->stopping = true;
        vci_notify(vci);
        vci_unlock(vci);
        pthread_join(thread->thread, NULL);
        free(thread);
        vci->thread = NULL;
    }
    pthread_mutex_unlock(&mutex);
    return code;
}
