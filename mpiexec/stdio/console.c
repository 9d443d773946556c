#include "mpiexec/stdio/console.h"

#include "base/memory.h"
#include "mpiexec/stdio/labels.h"
#include "mpiexec/stdio/output_thread.h"
#include "mpiexec/stdio/status_line.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define STALL_CHECK_SECONDS 0.25

enum {
    BACKLOG_MAX = 256 << 10
};

/* One place that output goes to. */
struct console_sink {
    struct console *console;
    const char *name;
    int fd;
    struct output_thread *output_thread;
    struct open_line line;
    bool used;
    bool dropping;
    double last_moved; /* when it was last seen to be read, or to have no backlog */
};

struct console {
    const struct console_host *host;
    void *arg;
    struct console_sink sinks[STREAM_COUNT];
    size_t sink_count; /* 1 if stdout and stderr are one file */
    struct buffer scratch;
    struct event *stall_timer;
    double stall_limit; /* seconds to wait for a stalled reader, or 0 for no limit */
    struct status_line status;
};

static size_t sink_index(const struct console *console, enum stdio_stream stream)
{
    return console->sink_count == 1 ? 0 : stream;
}

static bool is_behind(const struct console_sink *sink)
{
    return !sink->dropping && output_thread_backlog(sink->output_thread) > 0;
}

static void on_written(void *arg, int error)
{
    struct console_sink *sink = arg;
    const struct console *console = sink->console;
    sink->dropping |= error == EPIPE;
    if (error)
        console->host->failed(console->arg, sink->name, error);
    console->host->drained(console->arg);
}

static void start_dropping(struct console_sink *sink)
{
    sink->dropping = true;
    struct error text;
    error_set(&text, "the rest of the job's %s is dropped, since it is not being read", sink->name);
    console_say(sink->console, text.text);
}

static void look_for_stalls(void *arg)
{
    struct console *console = arg;
    for (size_t i = 0; i < console->sink_count; i++) {
        struct console_sink *sink = &console->sinks[i];
        if (output_thread_has_moved(sink->output_thread) || !is_behind(sink))
            sink->last_moved = loop_now();
        else if (loop_now() - sink->last_moved >= console->stall_limit)
            start_dropping(sink);
    }
    loop_after(console->stall_timer, STALL_CHECK_SECONDS);
    console->host->drained(console->arg);
}

static bool stdout_is_stderr(void)
{
    struct stat out;
    struct stat err;
    /* /dev/null may stand in, read-only, for just one of them. */
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
           out.st_dev == err.st_dev && out.st_ino == err.st_ino &&
           (!S_ISCHR(out.st_mode) || isatty(STDOUT_FILENO));
}

struct console *console_create(struct event_base *loop, const struct console_host *host, void *arg,
                               struct error *err)
{
    struct console *console = memory_zeroed(1, sizeof *console);
    *console = (struct console){.host = host, .arg = arg};
    console->sinks[STREAM_STDOUT] = (struct console_sink){.name = "stdout", .fd = STDOUT_FILENO};
    console->sinks[STREAM_STDERR] = (struct console_sink){.name = "stderr", .fd = STDERR_FILENO};
    console->sink_count = stdout_is_stderr() ? 1 : STREAM_COUNT;
    console->stall_timer = loop_timer(loop, look_for_stalls, console);
    for (size_t i = 0; i < console->sink_count; i++) {
        struct console_sink *sink = &console->sinks[i];
        sink->console = console;
        sink->output_thread = output_thread_create(loop, sink->fd, on_written, sink, err);
        if (!sink->output_thread) {
            console_destroy(console);
            return NULL;
        }
    }
    return console;
}

void console_destroy(struct console *console)
{
    if (!console)
        return;
    status_line_close(&console->status);
    for (size_t i = 0; i < console->sink_count; i++)
        output_thread_destroy(console->sinks[i].output_thread);
    loop_forget(&console->stall_timer);
    buffer_free(&console->scratch);
    free(console);
}

void console_hide_status(struct console *console)
{
    if (!status_line_hide(&console->status))
        output_thread_write(console->sinks[sink_index(console, STREAM_STDERR)].output_thread,
                            bytes_of(STATUS_LINE_ERASER));
}

/* What went into a pipe can reach the terminal at any time, as it does through tee. */
static bool output_may_return(const struct console *console)
{
    struct stat out;
    return console->sink_count > 1 && console->sinks[STREAM_STDOUT].used &&
           fstat(STDOUT_FILENO, &out) == 0 && !S_ISREG(out.st_mode);
}

bool console_show_status(struct console *console, const char *text)
{
    if (!status_line_open(&console->status) || output_may_return(console))
        return false;
    const struct console_sink *sink = &console->sinks[sink_index(console, STREAM_STDERR)];
    if (!sink->line.is_open && output_thread_backlog(sink->output_thread) == 0)
        status_line_show(&console->status, text);
    return true;
}

static void put(struct console_sink *sink, struct bytes data)
{
    if (sink->dropping || data.len == 0)
        return;
    console_hide_status(sink->console);
    output_thread_write(sink->output_thread, data);
    sink->line.is_open = data.data[data.len - 1] != '\n';
    sink->used = true;
}

void console_write(struct console *console, struct proc proc, enum stdio_stream stream,
                   struct bytes label, struct bytes data)
{
    struct console_sink *sink = &console->sinks[sink_index(console, stream)];
    if (label.len > 0) {
        buffer_resize(&console->scratch, 0);
        labels_add(&sink->line, proc, stream, label, data, &console->scratch);
        data = buffer_bytes(&console->scratch);
    }
    put(sink, data);
}

void console_print(struct console *console, enum stdio_stream stream, struct bytes lines)
{
    struct console_sink *sink = &console->sinks[sink_index(console, stream)];
    if (sink->line.is_open)
        put(sink, bytes_of("\n"));
    put(sink, lines);
}

void console_say(struct console *console, const char *text)
{
    buffer_resize(&console->scratch, 0);
    buffer_printf(&console->scratch, "mpiexec: %s\n", text);
    console_print(console, STREAM_STDERR, buffer_bytes(&console->scratch));
}

static void write_trace_line(void *arg, const struct message *line)
{
    struct console *console = arg;
    struct tm time = {0};
    localtime_r(&(time_t){line->trace.time.seconds}, &time);
    buffer_resize(&console->scratch, 0);
    buffer_printf(&console->scratch, "[trace] %02d:%02d:%02d.%06u %s\n", time.tm_hour, time.tm_min,
                  time.tm_sec, line->trace.time.microseconds, line->trace.text);
    console_print(console, STREAM_STDERR, buffer_bytes(&console->scratch));
}

static size_t backlog_of_stderr(void *arg)
{
    const struct console *console = arg;
    return output_thread_backlog(console->sinks[sink_index(console, STREAM_STDERR)].output_thread);
}

const struct trace_sink console_trace_sink = {write_trace_line, backlog_of_stderr};

bool console_has_room(const struct console *console, enum stdio_stream stream)
{
    const struct console_sink *sink = &console->sinks[sink_index(console, stream)];
    return sink->dropping || output_thread_backlog(sink->output_thread) < BACKLOG_MAX;
}

bool console_is_idle(const struct console *console)
{
    for (size_t i = 0; i < console->sink_count; i++) {
        if (is_behind(&console->sinks[i]))
            return false;
    }
    return true;
}

void console_confirm(struct console *console)
{
    for (size_t i = 0; i < console->sink_count; i++) {
        struct console_sink *sink = &console->sinks[i];
        int copy = sink->used && !sink->dropping ? dup(sink->fd) : -1;
        sink->used = false;
        if (copy >= 0 && close(copy) < 0)
            console->host->failed(console->arg, sink->name, errno);
    }
}

/* What fits into a pipe reaches even a reader that comes back after we have gone. */
void console_drop_if_stalled(struct console *console, double seconds)
{
    if (console->stall_limit > 0) {
        console->stall_limit = MIN(console->stall_limit, seconds);
        return;
    }
    console->stall_limit = seconds;
    for (size_t i = 0; i < console->sink_count; i++) {
        output_thread_enlarge_pipe(console->sinks[i].output_thread);
        console->sinks[i].last_moved = loop_now();
    }
    loop_after(console->stall_timer, STALL_CHECK_SECONDS);
}

void console_drop_if_behind(struct console *console)
{
    for (size_t i = 0; i < console->sink_count; i++) {
        if (is_behind(&console->sinks[i]))
            start_dropping(&console->sinks[i]);
    }
}
