#include "hydra_proxy/stdio/input.h"

#include "base/memory.h"
#include "base/table.h"
#include "process/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    WINDOW = 512 << 10
};

struct stdin_pipe {
    struct input *input;
    uint32_t rank;
    struct connection *connection;
    uint32_t owed; /* credit to give once the pipe has taken everything */
    bool ended;
};

struct input {
    struct node *node;
    int inherited_fd;
    struct table pipes; /* by rank */
};

struct input *input_create(struct node *node, int inherited_fd)
{
    struct input *input = memory_zeroed(1, sizeof *input);
    *input = (struct input){.node = node, .inherited_fd = inherited_fd};
    if (inherited_fd)
        fcntl(inherited_fd, F_SETFD, FD_CLOEXEC);
    return input;
}

static void free_pipe(void *value)
{
    struct stdin_pipe *pipe = value;
    connection_destroy(pipe->connection);
    free(pipe);
}

void input_destroy(struct input *input)
{
    if (!input)
        return;
    table_free(&input->pipes, free_pipe);
    free(input);
}

static void give_credit(const struct stdin_pipe *pipe, uint32_t amount)
{
    struct message credit = {.type = MESSAGE_STDIN_CREDIT, .proc = {0, pipe->rank}};
    credit.credit.amount = amount;
    channel_send(&pipe->input->node->parent, &credit);
}

void input_close(struct input *input, uint32_t rank)
{
    struct stdin_pipe *pipe = table_remove(&input->pipes, KEY_OF(rank));
    if (!pipe)
        return;
    give_credit(pipe, STDIN_CLOSED);
    free_pipe(pipe);
}

static void on_written(void *arg)
{
    struct stdin_pipe *pipe = arg;
    if (pipe->ended || connection_broken(pipe->connection)) {
        input_close(pipe->input, pipe->rank);
        return;
    }
    give_credit(pipe, pipe->owed);
    pipe->owed = 0;
}

int input_open(struct input *input, uint32_t rank, struct error *err)
{
    if (input->inherited_fd)
        return input->inherited_fd;
    struct pair pair;
    if (pair_open(&pair, PAIR_TO_CHILD, err) < 0)
        return -1;
    struct stdin_pipe *pipe = memory_zeroed(1, sizeof *pipe);
    *pipe = (struct stdin_pipe){.input = input, .rank = rank};
    pipe->connection = connection_create(input->node->loop, -1, pair.ours, on_written, pipe);
    table_put(&input->pipes, KEY_OF(rank), pipe);
    give_credit(pipe, WINDOW);
    return pair.theirs;
}

void input_write(struct input *input, uint32_t rank, struct bytes data)
{
    struct stdin_pipe *pipe = table_get(&input->pipes, KEY_OF(rank));
    if (!pipe)
        return;
    pipe->owed += (uint32_t)data.len;
    pipe->ended = data.len == 0;
    connection_write(pipe->connection, data, bytes_of(""));
}
