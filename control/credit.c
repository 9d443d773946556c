#include "control/credit.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

struct waiting_output {
    struct waiting_output *next;
    struct message message;
    char data[];
};

/* With the overhead counted, a window of tiny writes takes no more memory than any other. */
uint32_t output_credit_cost(const struct message *message)
{
    const uint32_t overhead = 128;
    return (uint32_t)message->output.data.len + overhead;
}

static void spend(struct output_credit *flow, struct channel *channel,
                  const struct message *message)
{
    flow->credit -= output_credit_cost(message);
    channel_send(channel, message);
}

void output_credit_send(struct output_credit *flow, struct channel *channel,
                        const struct message *message)
{
    if (!output_credit_is_full(flow)) {
        spend(flow, channel, message);
        return;
    }
    struct bytes data = message->output.data;
    struct waiting_output *waiting = memory_zeroed(1, sizeof *waiting + data.len);
    waiting->message = *message;
    waiting->message.output.data.data = memcpy(waiting->data, data.data, data.len);
    if (flow->first)
        flow->last->next = waiting;
    else
        flow->first = waiting;
    flow->last = waiting;
}

void output_credit_splice(struct output_credit *flow, struct channel *channel,
                          const struct message *message, int pipe, size_t count)
{
    flow->credit -= output_credit_cost(message) + (int64_t)count;
    channel_splice(channel, message, pipe, count);
}

static void drop_first(struct output_credit *flow)
{
    struct waiting_output *first = flow->first;
    flow->first = first->next;
    free(first);
}

void output_credit_add_credit(struct output_credit *flow, struct channel *channel, uint32_t amount)
{
    flow->credit += amount;
    while (flow->first && !output_credit_is_full(flow)) {
        spend(flow, channel, &flow->first->message);
        drop_first(flow);
    }
}

bool output_credit_is_full(const struct output_credit *flow)
{
    return flow->credit <= 0;
}

bool output_credit_is_empty(const struct output_credit *flow)
{
    return !flow->first;
}

void output_credit_free(struct output_credit *flow)
{
    while (flow->first)
        drop_first(flow);
}
