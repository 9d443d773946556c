#include "mpi/p2p/progress_thread.h"

#include "base/memory.h"
#include "mpi/core/errors.h"
#include "mpi/p2p/waiting.h"

#include <signal.h>
#include <stdlib.h>

/* An answer or the next request often follows at once. */
enum {
    POLLS_BEFORE_SLEEP = 64
};

struct progress_thread {
    pthread_t thread;
    struct channel *channel;
    int users;
    bool stopping; /* under the channel's lock */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure ? fail(MPI_ERR_OTHER, "cannot start a thread: %s", strerror(failure))
                   : MPI_SUCCESS;
}

/* It may share its CPU with the program. A thread that yields then waits for a whole time slice,
 * while one that sleeps runs as soon as it is woken. */
static void *run(void *argument)
{
    struct progress_thread *self = argument;
    struct patience patience = {0};
    stall_set_idle(true);
    channel_lock(self->channel);
    for (unsigned idle = 0; !self->stopping; idle++) {
        if (channel_poll(self->channel, false))
            idle = 0;
        if (idle < POLLS_BEFORE_SLEEP && !channel_is_wanted(self->channel))
            continue;
        if (idle < POLLS_BEFORE_SLEEP)
            patience = (struct patience){0};
        else if (!patience_is_spent(&patience))
            patience = PATIENCE_SPENT;
        channel_idle(self->channel, &patience, (struct awaited){0});
    }
    channel_unlock(self->channel);
    stall_set_idle(false);
    return NULL;
}

static int create(struct channel *channel)
{
    struct progress_thread *thread = memory_zeroed(1, sizeof *thread);
    *thread = (struct progress_thread){.channel = channel};
    int code = thread_start(&thread->thread, run, thread);
    if (code)
        free(thread);
    else
        channel->thread = thread;
    return code;
}

int progress_thread_start(struct channel *channel)
{
    pthread_mutex_lock(&mutex);
    channel_share(channel);
    int code = channel->thread ? MPI_SUCCESS : create(channel);
    if (!code)
        channel->thread->users++;
    pthread_mutex_unlock(&mutex);
    return code;
}

int progress_thread_stop(struct channel *channel)
{
    pthread_mutex_lock(&mutex);
    struct progress_thread *thread = channel->thread;
    int code = thread ? MPI_SUCCESS : fail(MPI_ERR_OTHER, "no progress thread runs");
    if (thread && --thread->users == 0) {
        channel_lock(channel);
        thread->stopping = true;
        channel_stir(channel);
        channel_unlock(channel);
        pthread_join(thread->thread, NULL);
        free(thread);
        channel->thread = NULL;
    }
    pthread_mutex_unlock(&mutex);
    return code;
}
