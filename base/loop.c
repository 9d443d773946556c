#include "base/loop.h"

#include "base/memory.h"

#include <time.h>

struct event_base *loop_create(struct error *err)
{
    /* EVENT_NOEPOLL and its like are meant for the user's program, not for us. */
    struct event_config *config = memory_check(event_config_new());
    event_config_set_flag(config, EVENT_BASE_FLAG_IGNORE_ENV | EVENT_BASE_FLAG_NOLOCK);
    struct event_base *loop = event_base_new_with_config(config);
    if (!loop)
        error_from_errno(err, "cannot create an event loop");
    event_config_free(config);
    return loop;
}

void loop_destroy(struct event_base *loop)
{
    if (loop)
        event_base_free(loop);
}

double loop_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

struct event *loop_watch(struct event_base *loop, int fd, event_callback_fn callback, void *arg)
{
    struct event *event = memory_check(event_new(loop, fd, EV_READ | EV_PERSIST, callback, arg));
    event_add(event, NULL);
    return event;
}

struct event *loop_timer(struct event_base *loop, event_callback_fn callback, void *arg)
{
    return memory_check(evtimer_new(loop, callback, arg));
}

void loop_after(struct event *timer, double seconds)
{
    time_t whole = (time_t)seconds;
    struct timeval delay = {whole, (suseconds_t)((seconds - (double)whole) * 1e6)};
    event_add(timer, &delay);
}

void loop_soon(struct event *event)
{
    event_active(event, EV_TIMEOUT, 0);
}

void loop_forget(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}
