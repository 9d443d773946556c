/* credit: the sender's side of flow control for one stream of output.
 *
 * Output spends credit, which the parent gives back as it gets rid of the bytes. So a parent can
 * always read its channel, and a stalled reader never holds up a signal or a fence. */
#pragma once

#include "control/channel.h"

/* Starts zeroed. */
struct output_credit {
    int64_t balance; /* one message may overdraw it */
    struct waiting_output *first;
    struct waiting_output *last;
};

/* Sends MESSAGE, or keeps a copy until there is credit. */
void output_credit_send(struct output_credit *credit, struct channel *channel,
                        const struct message *message);

/* As channel_splice. There must be credit left. */
void output_credit_splice(struct output_credit *credit, struct channel *channel,
                          const struct message *message, int pipe, size_t count);
void output_credit_add(struct output_credit *credit, struct channel *channel, uint32_t amount);

/* Whether the credit is used up, in which case the sources of output must pause. */
bool output_credit_is_full(const struct output_credit *credit);
bool output_credit_is_empty(const struct output_credit *credit);
void output_credit_free(struct output_credit *credit);

/* The credit that MESSAGE spends. */
uint32_t output_credit_cost(const struct message *message);
