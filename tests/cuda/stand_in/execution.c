/* Runs the work that is due. A caller that waits does so itself. Two threads start when needed: one
 * stands for the device, and the other runs the host functions of all streams, one at a time. */
#include "tests/cuda/stand_in/streams.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 50
};

static pthread_cond_t work_is_due = PTHREAD_COND_INITIALIZER;

static bool run_next(struct stream *stream, bool with_host_functions)
{
    struct work *work = LIST_ITEM(stream->work.first, struct work, link);
    if (!work || stream->done >= stream->due || (work->is_host_function && !with_host_functions))
        return false;
    if (!work->run(work))
        return false;
    list_remove(&stream->work, &work->link);
    free(work);
    stream->done++;
    return true;
}

/* Returns whether work that is due is left. */
static bool advance(bool with_host_functions)
{
    LIST_EACH (stream, &streams, struct stream, link)
        while (run_next(stream, with_host_functions))
            continue;
    LIST_EACH (stream, &streams, struct stream, link)
        if (stream->done < stream->due)
            return true;
    return false;
}

/* A wait for a value has to poll, since the host writes it with a plain store. */
static void pause_unlocked(void)
{
    pthread_mutex_unlock(&driver_lock);
    usleep(POLL_MICROSECONDS);
    pthread_mutex_lock(&driver_lock);
}

static void *serve(void *with_host_functions)
{
    pthread_mutex_lock(&driver_lock);
    for (;;) {
        if (advance(with_host_functions))
            pause_unlocked();
        else
            pthread_cond_wait(&work_is_due, &driver_lock);
    }
    return NULL;
}

static void start_threads(void)
{
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, serve, NULL) ||
        pthread_create(&thread, NULL, serve, &streams))
        driver_fail("cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void streams_wake_threads(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_threads);
    pthread_cond_broadcast(&work_is_due);
}

static bool try_to_reach(struct position position)
{
    struct stream *stream = position.stream;
    if (stream->done >= position.count)
        return true;
    if (stream->due < position.count)
        stream->due = position.count;
    advance(false);
    return stream->done >= position.count;
}

bool position_query(struct position position)
{
    if (position.stream->asked_about >= position.count)
        return try_to_reach(position);
    position.stream->asked_about = position.count;
    return position.stream->done >= position.count;
}

void position_finish(struct position position)
{
    while (!try_to_reach(position))
        pause_unlocked();
}
