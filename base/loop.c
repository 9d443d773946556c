#include "base/loop.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>

struct loop_handler {
    loop_callback *callback;
    void *arg;
};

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
    return (double)clock_nanoseconds() / SECOND;
}

static void call(evutil_socket_t fd UNUSED, short what UNUSED, void *arg)
{
    const struct loop_handler *binding = arg;
    binding->callback(binding->arg);
}

static struct event *bind_event(struct event_base *loop, int fd, short what,
                                loop_callback *callback, void *arg)
{
    struct loop_handler *binding = memory_zeroed(1, sizeof *binding);
    *binding = (struct loop_handler){callback, arg};
    return memory_check(event_new(loop, fd, what, call, binding));
}

struct event *loop_watch(struct event_base *loop, int fd, loop_callback *callback, void *arg)
{
    struct event *event = bind_event(loop, fd, EV_READ | EV_PERSIST, callback, arg);
    event_add(event, NULL);
    return event;
}

struct event *loop_writable(struct event_base *loop, int fd, loop_callback *callback, void *arg)
{
    return bind_event(loop, fd, EV_WRITE, callback, arg);
}

struct event *loop_timer(struct event_base *loop, loop_callback *callback, void *arg)
{
    return bind_event(loop, -1, 0, callback, arg);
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
    if (!*event)
        return;
    free(event_get_callback_arg(*event));
    event_free(*event);
    *event = NULL;
}
