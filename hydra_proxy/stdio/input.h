/* input: forwards mpiexec's stdin to the ranks that are to get it. A rank reads mpiexec's own
 * descriptor if we inherited that, and otherwise a pipe that we fill from messages. */
#pragma once

#include "hydra_proxy/node/node.h"

struct input;

/* INHERITED_FD is 0 if there is none. */
struct input *input_create(struct node *node, int inherited_fd);
void input_destroy(struct input *input);

/* Returns the descriptor for the rank, which the caller closes, or -1. */
int input_open(struct input *input, uint32_t rank, struct error *err);

/* RANK has exited, so others need not wait for it to read. */
void input_close(struct input *input, uint32_t rank);

/* No DATA is the end of the input. */
void input_write(struct input *input, uint32_t rank, struct bytes data);
