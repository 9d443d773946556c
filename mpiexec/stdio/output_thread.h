/* output_thread: writes to stdout or stderr from a thread.
 *
 * These descriptors are shared with the caller, so we may not make them non-blocking, and a file
 * or a terminal can block whatever its flags say. The thread starts when it is first needed. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

struct output_thread;

/* Called from the loop when a part of the backlog has gone. ERROR is 0, or the errno with which
 * bytes were lost. */
typedef void output_thread_callback(void *arg, int error);

struct output_thread *output_thread_create(struct event_base *loop, int fd,
                                           output_thread_callback *callback, void *arg,
                                           struct error *err);

/* A writer whose thread is stuck is left for the exit to end. */
void output_thread_destroy(struct output_thread *writer);

void output_thread_write(struct output_thread *writer, struct bytes bytes);

/* Bytes for which the callback is still to come. */
size_t output_thread_backlog(const struct output_thread *writer);

/* Whether the reader has taken any bytes since the last call. */
bool output_thread_has_moved(struct output_thread *writer);

/* If the descriptor is a pipe, lets it hold as much as it may. */
void output_thread_enlarge_pipe(struct output_thread *writer);
