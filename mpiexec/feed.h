/* feed: our stdin, sent to the ranks that read it, no faster than the slowest of them does. */
#pragma once

#include "hydra_proxy/links.h"
#include "job/roster.h"

struct feed;

/* Borrows all of these. FAILED is told if stdin cannot be read. */
struct feed *feed_create(struct event_base *loop, const struct roster *roster, struct links *links,
                         void (*failed)(void *arg, const char *why), void *arg);
void feed_destroy(struct feed *feed);

/* RANK can take AMOUNT more bytes. With STDIN_CLOSED, it wants no more. */
void feed_add_credit(struct feed *feed, uint32_t rank, uint32_t amount);
