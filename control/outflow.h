/* outflow: the sender's side of flow control for one stream of output.
 *
 * Output spends credit, which the parent gives back as it gets rid of the bytes. So a parent can
 * always read its channel, and a stalled reader never holds up a signal or a fence. */
#pragma once

#include "control/channel.h"

/* Starts zeroed. */
struct outflow {
    int64_t credit; /* one message may overdraw it */
    struct waiting_output *first;
    struct waiting_output *last;
};

/* Sends MESSAGE, or keeps a copy until there is credit. */
void outflow_send(struct outflow *flow, struct channel *channel, const struct message *message);

/* As channel_splice. The flow must not be full. */
void outflow_splice(struct outflow *flow, struct channel *channel, const struct message *message,
                    int pipe, size_t count);
void outflow_add_credit(struct outflow *flow, struct channel *channel, uint32_t amount);

/* While it is full, its sources must pause. */
bool outflow_is_full(const struct outflow *flow);
bool outflow_is_empty(const struct outflow *flow);
void outflow_free(struct outflow *flow);

/* The credit that MESSAGE spends. */
uint32_t outflow_cost(const struct message *message);
