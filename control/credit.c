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

static void spend(struct output_credit *credit, struct channel *channel,
                  const struct message *message)
{
    credit->balance -= output_credit_cost(message);
    channel_send(channel, message);
}

void output_credit_send(struct output_credit *credit, struct channel *channel,
                        const struct message *message)
{
    if (!output_credit_is_full(credit)) {
        spend(credit, channel, message);
        return;
    }
    struct bytes data = message->output.data;
    struct waiting_output *waiting = memory_zeroed(1, sizeof *waiting + data.len);
    waiting->message = *message;
    waiting->message.output.data.data = memcpy(waiting->data, data.data, data.len);
    if (credit->first)
        credit->last->next = waiting;
    else
        credit->first = waiting;
    credit->last = waiting;
}

void output_credit_splice(struct output_credit *credit, struct channel *channel,
                          const struct message *message, int pipe, size_t count)
{
    credit->balance -= output_credit_cost(message) + (int64_t)count;
    channel_splice(channel, message, pipe, count);
}

static void drop_first(struct output_credit *credit)
{
    struct waiting_output *first = credit->first;
    credit->first = first->next;
    free(first);
}

void output_credit_add(struct output_credit *credit, struct channel *channel, uint32_t amount)
{
    credit->balance += amount;
    while (credit->first && !output_credit_is_full(credit)) {
        spend(credit, channel, &credit->first->message);
        drop_first(credit);
    }
}

bool output_credit_is_full(const struct output_credit *credit)
{
    return credit->balance <= 0;
}

bool output_credit_is_empty(const struct output_credit *credit)
{
    return !credit->first;
}

void output_credit_free(struct output_credit *credit)
{
    while (credit->first)
        drop_first(credit);
}
