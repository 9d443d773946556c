/* console: the job's output and our own messages, on their way to stdout and stderr. It adds
 * labels, and keeps everything in order when both lead to one place. */
#pragma once

#include "base/loop.h"
#include "control/trace.h"

struct console_host {
    /* The backlog has shrunk. */
    void (*drained)(void *arg);
    /* Output to STREAM, "stdout" or "stderr", was lost with this errno. */
    void (*failed)(void *arg, const char *stream, int error);
};

struct console;

struct console *console_create(struct event_base *loop, const struct console_host *host, void *arg,
                               struct error *err);
void console_destroy(struct console *console);

/* LABEL, unless it is empty, goes before each line. */
void console_write(struct console *console, struct proc proc, enum stdio_stream stream,
                   struct bytes label, struct bytes data);

/* Writes whole lines of our own, with no label. */
void console_print(struct console *console, enum stdio_stream stream, struct bytes lines);

/* Writes "mpiexec: TEXT" to stderr, on a line of its own. */
void console_say(struct console *console, const char *text);

/* Writes the lines of --trace to stderr. Its callbacks take the console. */
extern const struct trace_sink console_trace_sink;

/* Shows TEXT below the output, on a terminal, until it is hidden or there is more output. False if
 * it can never be shown. */
bool console_show_status(struct console *console, const char *text);
void console_hide_status(struct console *console);

bool console_has_room(const struct console *console, enum stdio_stream stream);
bool console_is_idle(const struct console *console);

/* Once idle: asks for write errors that a network file system reports only at a close. */
void console_confirm(struct console *console);

/* From now on, output is dropped where the reader has taken nothing for SECONDS. */
void console_drop_if_stalled(struct console *console, double seconds);

/* Output is dropped wherever the reader is behind now. */
void console_drop_if_behind(struct console *console);
