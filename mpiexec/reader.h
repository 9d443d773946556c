/* reader: our stdin, for a rank 0 that cannot have the descriptor itself.
 *
 * A thread does the reading, since we may not make a shared descriptor non-blocking. It starts
 * with the first credit, and leaves a terminal alone while we are in the background. */
#pragma once

#include "base/buffer.h"
#include "base/loop.h"

#include <stdint.h>

struct reader_host {
    /* No DATA is the end of the input. */
    void (*input)(void *arg, struct bytes data);
    void (*failed)(void *arg, const char *why);
};

struct reader;

struct reader *reader_create(struct event_base *loop, const struct reader_host *host, void *arg);
void reader_destroy(struct reader *reader);

/* Allows about AMOUNT more bytes. */
void reader_add_credit(struct reader *reader, uint32_t amount);
