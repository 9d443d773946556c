#include "hydra_proxy/stdio/input.h"

#include "base/memory.h"
#include "base/table.h"
#include "process/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    WINDOW = 512 << 10
};

struct inlet {
    struct input *input;
    uint32_t rank;
    struct connection *pipe;
    uint32_t owed; /* credit to give once the pipe has taken everything */
    bool ended;
};

struct input {
    struct node *node;
    int inherited_fd;
    struct table inlets; /* by rank */
};

struct input *input_create(struct node *node, int inherited_fd)
{
    struct input *input = memory_zeroed(1, sizeof *input);
    *input = (struct input){.node = node, .inherited_fd = inherited_fd};
    if (inherited_fd)
        fcntl(inherited_fd, F_SETFD, FD_CLOEXEC);
    return input;
}

static void free_inlet(void *value)
{
    struct inlet *inlet = value;
    connection_destroy(inlet->pipe);
    free(inlet);
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    table_free(&input->inlets, free_inlet);
    free(input);
}

static void give_credit(const struct inlet *inlet, uint32_t amount)
{
    struct message credit = {.type = MESSAGE_STDIN_CREDIT, .proc = {0, inlet->rank}};
    credit.credit.amount = amount;
    channel_send(&inlet->input->node->parent, &credit);
}

void input_close(struct input *input, uint32_t rank)
{
    struct inlet *inlet = table_remove(&input->inlets, KEY_OF(rank));
    if (!inlet)
        return;
    give_credit(inlet, STDIN_CLOSED);
    free_inlet(inlet);
}

static void on_written(void *arg)
{
    struct inlet *inlet = arg;
    if (inlet->ended || connection_broken(inlet->pipe)) {
        input_close(inlet->input, inlet->rank);
        return;
    }
    give_credit(inlet, inlet->owed);
    inlet->owed = 0;
}

int input_open(struct input *input, uint32_t rank, struct error *err)
{
    if (input->inherited_fd)
        return input->inherited_fd;
    struct pair pipe;
    if (pair_open(&pipe, PAIR_TO_CHILD, err) < 0)
        return -1;
    struct inlet *inlet = memory_zeroed(1, sizeof *inlet);
    *inlet = (struct inlet){.input = input, .rank = rank};
    inlet->pipe = connection_create(input->node->loop, -1, pipe.ours, on_written, inlet);
    table_put(&input->inlets, KEY_OF(rank), inlet);
    give_credit(inlet, WINDOW);
    return pipe.theirs;
}

void input_feed(struct input *input, uint32_t rank, struct bytes data)
{
    struct inlet *inlet = table_get(&input->inlets, KEY_OF(rank));
    if (!inlet)
        return;
    inlet->owed += (uint32_t)data.len;
    inlet->ended = data.len == 0;
    connection_write(inlet->pipe, data, bytes_of(""));
}
