/* stdin_thread: our stdin, for a rank 0 that cannot have the descriptor itself.
 *
 * A thread does the reading, since we may not make a shared descriptor non-blocking. It starts
 * with the first credit, and leaves a terminal alone while we are in the background. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <stdint.h>

/* No DATA is the end of the input. FAILURE says why stdin cannot be read, or is NULL. */
typedef void stdin_thread_callback(void *arg, struct bytes data, const char *failure);

struct stdin_thread;

struct stdin_thread *stdin_thread_create(struct event_base *loop, stdin_thread_callback *callback,
                                         void *arg);
void stdin_thread_destroy(struct stdin_thread *input);

/* Allows about AMOUNT more bytes. */
void stdin_thread_add_credit(struct stdin_thread *input, uint32_t amount);
