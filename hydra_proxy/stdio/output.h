/* output: carries what ranks write to the parent, in whole lines, and passes on the output of
 * child proxies. When the parent gives no credit the pipes go unread, which stops the ranks. */
#pragma once

#include "base/table.h"
#include "hydra_proxy/node/node.h"

enum {
    OUTPUT_LINE_MAX = 4 << 20 /* a longer line travels in pieces */
};

struct output;

struct output *output_create(struct node *node);
void output_destroy(struct output *output);

/* Takes over FD, a pipe or a terminal that PROC writes STREAM to. Both are called pipes below. */
void output_add(struct output *output, struct proc proc, enum stdio_stream stream, int fd,
                bool is_terminal);
void output_pass_on(struct output *output, const struct message *message);

void output_add_credit(struct output *output, enum stdio_stream stream, uint32_t amount);
bool output_has_room(const struct output *output, enum stdio_stream stream);

/* Sends what PROC has just written, as far as there is credit. */
void output_catch_up(struct output *output, struct proc proc);

/* From now on no unfinished line is held for long, since we may soon be killed. */
void output_stop_holding_lines(struct output *output);

/* Whether any process can still write to a pipe. */
bool output_has_writers(const struct output *output);

/* Adds to NAMES the name that /proc gives the writer's end of each pipe. */
void output_name_pipes(struct output *output, struct table *names);

/* Whether a pipe goes unread for lack of credit, and the bytes taken from pipes so far. */
bool output_is_stalled(const struct output *output);
uint64_t output_total(const struct output *output);

/* Takes what is still in the pipes, and closes them. */
void output_close_pipes(struct output *output);
bool output_is_all_sent(const struct output *output);
