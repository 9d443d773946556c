/* trace: the lines that --trace prints. Each process makes its own, and they travel up the tree to
 * mpiexec's stderr. The state is global, since nearly every part of the launcher writes to it.
 *
 * A line must hold no secret. So callers show names and numbers, and of a value only its size. */
#pragma once

#include "control/message.h"

enum trace_topic {
    TRACE_PMI,
    TRACE_PMIX,
    TRACE_CONTROL,
    TRACE_LAUNCH,
    TRACE_TOPIC_COUNT,
};

extern const char *const trace_topic_names[TRACE_TOPIC_COUNT];

/* A bit for each topic that is traced. */
extern uint32_t trace_topics;
#define TRACE_ALL ((1U << TRACE_TOPIC_COUNT) - 1)

static inline bool trace_wants(enum trace_topic topic)
{
    return trace_topics >> topic & 1;
}

/* Where this process's lines go: to the console, or to the parent. */
struct trace_sink {
    void (*write)(void *arg, const struct message *line);
    size_t (*backlog)(void *arg); /* in bytes; while it is large, lines are dropped */
};

/* Borrows NODE, which is this process's name in the trace, and SINK. */
void trace_start(uint32_t topics, const char *node, const struct trace_sink *sink, void *arg);

/* These do nothing unless their topic is traced. PROC is the rank concerned, or NULL. */
void trace(enum trace_topic topic, const struct proc *proc, const char *format, ...) PRINTF_LIKE(3);
void trace_command(const struct proc *proc, char *const *argv);

/* Only the parent's end of a channel calls this, so that a message shows once for each hop.
 * DIRECTION is "to" or "from". */
void trace_message(const char *direction, const char *child, const struct message *message);

/* Takes a line from a child. */
void trace_pass_on(const struct message *line);
