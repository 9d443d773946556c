/* crashes: sends mpiexec the stack of a rank that is about to die of a signal. The rank calls from
 * hydra_proxy/preloaded/crash_handler.c, and holds still until we hang up. Of ranks that crash
 * together only the first gets a stack, and the others are held until it has died. */
#pragma once

#include "hydra_proxy/ranks/ranks.h"

struct crashes;

/* Sets the node's crash_socket, unless there can be no stacks. */
struct crashes *crashes_create(struct node *node, const struct ranks *ranks);
void crashes_destroy(struct crashes *crashes);

/* Lets all go, and holds no more. */
void crashes_stop(struct crashes *crashes);

/* To be told of every child that has been reaped. */
void crashes_reaped(struct crashes *crashes, pid_t pid);
