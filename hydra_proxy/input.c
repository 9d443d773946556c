#include "hydra_proxy/input.h"

#include "base/memory.h"
#include "process/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    WINDOW = 512 << 10
};

struct input {
    struct node *node;
    int inherited_fd;
    struct connection *pipe;
    uint32_t owed; /* credit to give once the pipe has taken everything */
    bool ended;
};

struct input *input_create(struct node *node, int inherited_fd)
{
    struct input *input = memory_zeroed(1, sizeof *input);
    *input = (struct input){.node = node, .inherited_fd = inherited_fd, .owed = WINDOW};
    if (inherited_fd)
        fcntl(inherited_fd, F_SETFD, FD_CLOEXEC);
    return input;
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    connection_destroy(input->pipe);
    free(input);
}

static void on_written(void *arg)
{
    struct input *input = arg;
    if (input->ended || connection_broken(input->pipe)) {
        connection_destroy(input->pipe);
        input->pipe = NULL;
        return;
    }
    struct message credit = {.type = MESSAGE_STDIN_CREDIT, .credit.amount = input->owed};
    channel_send(&input->node->parent, &credit);
    input->owed = 0;
}

int input_open(struct input *input, struct error *err)
{
    if (input->inherited_fd)
        return input->inherited_fd;
    struct pair pipe;
    if (pair_open(&pipe, PAIR_TO_CHILD, err) < 0)
        return -1;
    input->pipe = connection_create(input->node->loop, -1, pipe.ours, on_written, input);
    on_written(input);
    return pipe.theirs;
}

void input_feed(struct input *input, struct bytes data)
{
    if (!input->pipe)
        return;
    input->owed += (uint32_t)data.len;
    input->ended = data.len == 0;
    connection_write(input->pipe, data, bytes_of(""));
}
