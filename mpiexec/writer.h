/* writer: writes to stdout or stderr from a thread.
 *
 * These descriptors are shared with the caller, so we may not make them non-blocking, and a file
 * or a terminal can block whatever its flags say. The thread starts when it is first needed. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

struct writer;

/* Called from the loop when a part of the backlog has gone. ERROR is 0, or the errno with which
 * bytes were lost. */
typedef void writer_callback(void *arg, int error);

struct writer *writer_create(struct event_base *loop, int fd, writer_callback *callback, void *arg,
                             struct error *err);

/* A writer whose thread is stuck is left for the exit to end. */
void writer_destroy(struct writer *writer);

void writer_write(struct writer *writer, struct bytes bytes);

/* Bytes for which the callback is still to come. */
size_t writer_backlog(const struct writer *writer);

/* Whether the reader has taken any bytes since the last call. */
bool writer_has_moved(struct writer *writer);

/* If the descriptor is a pipe, lets it hold as much as it may. */
void writer_enlarge_pipe(struct writer *writer);
