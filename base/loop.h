/* loop: libevent's events with the defaults that all of our code wants. */
#pragma once

#include "base/error.h"

#include <event2/event.h>

struct event_base *loop_create(struct error *err);
void loop_destroy(struct event_base *loop);

/* Seconds on a clock that never steps back. */
double loop_now(void);

typedef void loop_callback(void *arg);

/* An event that calls CALLBACK for as long as FD is readable. It is already added. */
struct event *loop_watch(struct event_base *loop, int fd, loop_callback *callback, void *arg);

/* An event that calls CALLBACK once FD is writable, each time that it is added. */
struct event *loop_writable(struct event_base *loop, int fd, loop_callback *callback, void *arg);

/* An event with no descriptor, for loop_after and loop_soon. */
struct event *loop_timer(struct event_base *loop, loop_callback *callback, void *arg);

/* Runs the timer once, after the loop has looked for I/O and SECONDS have passed. */
void loop_after(struct event *timer, double seconds);

/* Runs the event once the current callback has returned. Repeated calls count as one. */
void loop_soon(struct event *event);

/* Frees *EVENT unless it is NULL, and clears it. */
void loop_forget(struct event **event);
