/* credit: the sender's side of flow control for one stream of output.
 *
 * Output spends credit, which the parent gives back as it gets rid of the bytes. So a parent can
 * always read its channel, and a stalled reader never holds up a signal or a fence. */
#pragma once

#include "control/channel.h"

/* Starts zeroed. */
struct output_credit {
    int64_t credit; /* one message may overdraw it */
    struct waiting_output *first;
    struct waiting_output *last;
};

/* Sends MESSAGE, or keeps a copy until there is credit. */
void output_credit_send(struct output_credit *flow, struct channel *channel,
                        const struct message *message);

/* As channel_splice. The flow must not be full. */
void output_credit_splice(struct output_credit *flow, struct channel *channel,
                          const struct message *message, int pipe, size_t count);
void output_credit_add_credit(struct output_credit *flow, struct channel *channel, uint32_t amount);

/* While it is full, its sources must pause. */
bool output_credit_is_full(const struct output_credit *flow);
bool output_credit_is_empty(const struct output_credit *flow);
void output_credit_free(struct output_credit *flow);

/* The credit that MESSAGE spends. */
uint32_t output_credit_cost(const struct message *message);
