/* stdin_thread: our stdin, for a rank 0 that cannot have the descriptor itself.
 *
 * A thread does the reading, since we may not make a shared descriptor non-blocking. It starts
 * with the first credit, and leaves a terminal alone while we are in the background. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <stdint.h>

struct stdin_thread_host {
    /* No DATA is the end of the input. */
    void (*input)(void *arg, struct bytes data);
    void (*failed)(void *arg, const char *why);
};

struct stdin_thread;

struct stdin_thread *stdin_thread_create(struct event_base *loop,
                                         const struct stdin_thread_host *host, void *arg);
void stdin_thread_destroy(struct stdin_thread *input);

/* Allows about AMOUNT more bytes. */
void stdin_thread_add_credit(struct stdin_thread *input, uint32_t amount);
