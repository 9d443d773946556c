/* credit: bounds what a receiver holds for receives that are not yet posted, so that it never has
 * to stop reading.
 *
 * Each sender starts with a little, spends it on eager messages, and gets it back as they are
 * received. One that runs out asks for a loan. The receiver lends to all its senders from one share
 * of its node's memory, and is repaid first. After a refusal, small sends too wait for their
 * receives. */
#pragma once

#include "mpi/p2p/endpoint.h"

struct loan {
    int64_t amount; /* 0 is a refusal */
    int64_t limit;  /* all that this sender then has */
};

extern HIDDEN int64_t credit_at_start;

/* Once, before the first endpoint. */
void credit_prepare(void);

/* About what the receiver needs to keep it. */
static inline int64_t eager_cost(size_t size)
{
    return (int64_t)(size + sizeof(struct unexpected_message) + 16);
}

/* The receiver's side. */

void credit_return_owed(struct endpoint *endpoint);

/* For an eager message that we no longer hold. */
static inline void credit_return(struct endpoint *endpoint, size_t size)
{
    endpoint->owed += eager_cost(size);
    if (UNLIKELY(endpoint->owed >= credit_at_start / 4))
        credit_return_owed(endpoint);
}

void credit_lend(struct endpoint *endpoint);

/* The sender's side. */

/* For a message that could as well wait for its receive. Half the credit is left to the small
 * standard sends, which a program may count on being buffered. */
static inline bool credit_can_spare(const struct endpoint *endpoint, size_t size)
{
    return endpoint->credit - eager_cost(size) >= credit_at_start / 2;
}

/* Returns whether an answer will come. There is no credit until then. */
bool credit_borrow(struct endpoint *endpoint);

void credit_handle_return(struct endpoint *endpoint, int64_t amount);
void credit_handle_loan(struct endpoint *endpoint, const struct loan *loan);
