/* stacks: collects the stacks of this node's ranks by running our unwinder on a few of them at a
 * time, or eu-stack or gdb in a build that has none. The ranks run on afterwards. */
#pragma once

#include "hydra_proxy/node/node.h"
#include "job/census.h"

struct stack_target {
    struct proc proc;
    pid_t pid;
};

typedef void stacks_callback(void *arg, const struct census *stacks);

struct stacks;

struct stacks *stacks_create(struct node *node, stacks_callback *done, void *arg);
void stacks_destroy(struct stacks *stacks);

/* Takes over TARGETS, and works through them in order. Calls back from the loop within SECONDS. */
void stacks_collect(struct stacks *stacks, struct stack_target *targets, size_t count,
                    double seconds);

/* Ends any collection, with no call back. */
void stacks_cancel(struct stacks *stacks);

/* To be told of every child that has been reaped. */
void stacks_reaped(struct stacks *stacks, pid_t pid);
