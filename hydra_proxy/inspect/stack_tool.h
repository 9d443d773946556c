/* stack_tool: runs a program that prints a process's stack, and says why one printed none. */
#pragma once

#include "hydra_proxy/node/node.h"

/* The path of our own, which a build without elfutils lacks. The caller frees it. */
char *stack_tool_find_unwinder(struct error *err);

/* ARGV begins with a path. *OUTPUT gets the descriptor from which to read what it prints. */
pid_t stack_tool_start(const struct node *node, char *const *argv, int *output, struct error *err);

/* Appends why a tool that printed OUTPUT has no stack of TARGET. */
void stack_tool_explain(pid_t target, struct bytes output, struct buffer *out);
