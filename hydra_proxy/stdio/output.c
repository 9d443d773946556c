#include "hydra_proxy/stdio/output.h"

#include "base/list.h"
#include "base/memory.h"
#include "control/credit.h"
#include "control/frame.h"
#include "hydra_proxy/stdio/pipe_scan.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* An unfinished line may be a prompt, so it is sent when its writer pauses. It may be a progress
 * bar that never pauses, so it is also sent when it grows old. */
#define PAUSE_SECONDS 0.25
#define OLD_SECONDS 2.0
#define BUFFER_CUT_SECONDS 30.0

enum {
    STDIO_BLOCK = 4096,
    RUNTIME_BUFFER = 8192,
    RUNTIME_BUFFER_SLACK = 512,
    BULK_SIZE = 32 << 10, /* so much at once is worth a larger pipe, and a splice */
    BUSY_PIPES_MAX = 16,  /* past a limit for each user, Linux makes new pipes tiny */
    TERMINAL_READ_SIZE = 64 << 10,
    TERMINAL_CAPACITY = 1 << 20, /* or less; FIONREAD counts only the first 4 KiB */
};

struct source_key {
    struct proc proc;
    uint32_t stream;
};

/* One pipe or terminal. */
struct output_source {
    struct list_link all;
    struct list_link stalled;
    struct output *output;
    struct source_key key;
    int fd;
    bool is_terminal;
    bool is_raw; /* unfinished lines are sent at once */
    struct event *readable;
    struct buffer held; /* the unfinished line */
    size_t burst;       /* bytes since the pipe was last empty at the end of a line */
    size_t last_write;  /* the size of what the unfinished line came with */
    bool left_some;     /* of that in the pipe */
    double held_since;
    struct event *timer;
    bool is_stalled;
    bool enlarged;
};

struct output {
    struct node *node;
    struct output_credit credits[STREAM_COUNT];
    struct list stalled[STREAM_COUNT];
    struct list all;
    struct table by_key;
    struct pipe_scan pipe_scan;
    unsigned enlarged;
    uint64_t total;
    bool holds_no_lines;
};

struct output *output_create(struct node *node)
{
    struct output *output = memory_zeroed(1, sizeof *output);
    output->node = node;
    return output;
}

static void stall(struct output_source *source)
{
    list_append(&source->output->stalled[source->key.stream], &source->stalled);
    source->is_stalled = true;
    event_del(source->readable);
    loop_forget(&source->timer);
}

void output_pass_on(struct output *output, const struct message *message)
{
    output_credit_send(&output->credits[message->output.stream], &output->node->parent, message);
}

static struct message message_of(const struct output_source *source, size_t count)
{
    struct message message = {.type = MESSAGE_OUTPUT, .proc = source->key.proc};
    message.output.stream = source->key.stream;
    message.output.data = (struct bytes){buffer_text(&source->held), count};
    return message;
}

static void send_front(struct output_source *source, size_t count)
{
    if (count == 0)
        return;
    struct message message = message_of(source, count);
    output_pass_on(source->output, &message);
    buffer_drop_front(&source->held, count);
    if (source->held.len > 0)
        return;
    source->burst = 0;
    if (!source->enlarged)
        buffer_free(&source->held);
}

static void close_source(struct output_source *source)
{
    struct output *output = source->output;
    send_front(source, source->held.len);
    if (source->is_stalled)
        list_remove(&output->stalled[source->key.stream], &source->stalled);
    list_remove(&output->all, &source->all);
    table_remove(&output->by_key, KEY_OF(source->key));
    output->enlarged -= source->enlarged;
    loop_forget(&source->readable);
    loop_forget(&source->timer);
    close(source->fd);
    buffer_free(&source->held);
    free(source);
}

/* A rank that fills its pipe is switched out less often with a larger one. */
static void enlarge(struct output_source *source)
{
    if (source->enlarged || source->output->enlarged == BUSY_PIPES_MAX)
        return;
    fcntl(source->fd, F_SETPIPE_SZ, PIPE_SCAN_SIZE);
    source->enlarged = true;
    source->output->enlarged++;
}

static size_t bytes_in_pipe(const struct output_source *source)
{
    int count = 0;
    ioctl(source->fd, FIONREAD, &count);
    return (size_t)count;
}

static void note_taken(struct output_source *source, size_t count, bool begins_line)
{
    source->burst += count;
    source->output->total += count;
    if (begins_line)
        source->held_since = loop_now();
}

/* As read, but 0 at the end of a terminal too, which gives only a few KiB for each call. */
static ssize_t read_source(const struct output_source *source, char *into, size_t count)
{
    if (!source->is_terminal)
        return read(source->fd, into, count);
    size_t total = 0;
    for (ssize_t got; total < count; total += (size_t)got) {
        got = read(source->fd, into + total, count - total);
        if (got < 0 && errno == EAGAIN && total == 0)
            return -1;
        if (got <= 0)
            break;
    }
    return (ssize_t)total;
}

/* Reads up to COUNT bytes and sends the lines that they finish. False at the end of the pipe. */
static bool copy_lines(struct output_source *source, size_t count)
{
    struct buffer *held = &source->held;
    char *fresh = buffer_reserve(held, count);
    ssize_t got = read_source(source, fresh, count);
    if (got <= 0)
        return got < 0;
    const char *newline = memrchr(fresh, '\n', (size_t)got);
    note_taken(source, (size_t)got, newline || held->len == 0);
    buffer_resize(held, held->len + (size_t)got);
    size_t whole = newline ? (size_t)(newline + 1 - held->data) : 0;
    bool sends_all = source->is_raw || held->len - whole >= OUTPUT_LINE_MAX;
    send_front(source, sends_all ? held->len : whole);
    return true;
}

/* The same without a copy. False, having done nothing, if that is not possible. */
static bool splice_lines(struct output_source *source, size_t count)
{
    struct output *output = source->output;
    struct node *node = output->node;
    if (source->held.len + count > FRAME_BODY_MAX / 2 || !node->parent.connection)
        return false;
    size_t whole =
        pipe_scan_whole_lines(&output->pipe_scan, source->fd, count, node->starter.null_fd);
    if (whole == 0)
        return false;
    struct message message = message_of(source, source->held.len);
    output_credit_splice(&output->credits[source->key.stream], &node->parent, &message, source->fd,
                         whole);
    buffer_resize(&source->held, 0);
    note_taken(source, whole, true);
    source->left_some = whole < count;
    if (whole == count)
        source->burst = 0;
    return true;
}

static void on_timer(void *arg)
{
    struct output_source *source = arg;
    if (bytes_in_pipe(source) == 0)
        send_front(source, source->held.len);
}

/* Python and C++ empty their buffers between two items of a line, when they are about full. */
static bool looks_like_full_buffer(size_t size)
{
    size_t shifted = size + RUNTIME_BUFFER_SLACK;
    return shifted >= RUNTIME_BUFFER &&
           shifted % RUNTIME_BUFFER <= (size_t)2 * RUNTIME_BUFFER_SLACK;
}

/* stdio writes whole blocks, wherever in a line they end. That is no prompt, and the rest of the
 * line may be minutes away. */
static void time_unfinished_line(struct output_source *source)
{
    bool may_wait = !source->output->holds_no_lines;
    if (source->held.len == 0 || (may_wait && source->burst % STDIO_BLOCK == 0)) {
        loop_forget(&source->timer);
        return;
    }
    if (!source->timer)
        source->timer = loop_timer(source->output->node->loop, on_timer, source);
    double until_old = source->held_since + OLD_SECONDS - loop_now();
    if (may_wait && looks_like_full_buffer(source->last_write))
        loop_after(source->timer, BUFFER_CUT_SECONDS);
    else
        loop_after(source->timer, MAX(0, MIN(PAUSE_SECONDS, until_old)));
}

static void on_readable(void *arg)
{
    struct output_source *source = arg;
    size_t count = bytes_in_pipe(source);
    if (count > 0 && !output_has_room(source->output, source->key.stream)) {
        stall(source);
        return;
    }
    if (!source->left_some)
        source->last_write = count;
    source->left_some = false;
    bool is_bulk = count >= BULK_SIZE;
    if (is_bulk)
        enlarge(source);
    size_t wanted = source->is_terminal ? TERMINAL_READ_SIZE : MAX(count, 1);
    if ((is_bulk && splice_lines(source, count)) || copy_lines(source, wanted))
        time_unfinished_line(source);
    else
        close_source(source);
}

void output_add(struct output *output, struct proc proc, enum stdio_stream stream, int fd,
                bool is_terminal)
{
    struct output_source *source = memory_zeroed(1, sizeof *source);
    *source = (struct output_source){.output = output, .key = {proc, stream}, .fd = fd};
    source->is_terminal = is_terminal;
    source->is_raw = job_table_job(&output->node->job_table, proc.job)->output.raw;
    source->readable = loop_watch(output->node->loop, fd, on_readable, source);
    list_append(&output->all, &source->all);
    table_put(&output->by_key, KEY_OF(source->key), source);
}

/* Pipes are served in the order in which they stalled, so that none can starve the others. */
void output_add_credit(struct output *output, enum stdio_stream stream, uint32_t amount)
{
    output_credit_add(&output->credits[stream], &output->node->parent, amount);
    while (output_has_room(output, stream) && output->stalled[stream].first) {
        struct output_source *source =
            LIST_ITEM(output->stalled[stream].first, struct output_source, stalled);
        list_remove(&output->stalled[stream], &source->stalled);
        source->is_stalled = false;
        event_add(source->readable, NULL);
        source->held_since = loop_now(); /* the delay was ours */
        on_readable(source);
    }
}

bool output_has_room(const struct output *output, enum stdio_stream stream)
{
    return !output_credit_is_full(&output->credits[stream]);
}

static void empty_pipe(struct output_source *source)
{
    size_t count = source->is_terminal ? TERMINAL_CAPACITY : bytes_in_pipe(source);
    if (count > 0)
        copy_lines(source, count);
}

void output_catch_up(struct output *output, struct proc proc)
{
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct source_key key = {proc, stream};
        struct output_source *source = table_get(&output->by_key, KEY_OF(key));
        if (source && output_has_room(output, stream)) {
            empty_pipe(source);
            send_front(source, source->held.len);
        }
    }
}

void output_stop_holding_lines(struct output *output)
{
    output->holds_no_lines = true;
    LIST_EACH (source, &output->all, struct output_source, all) {
        if (!source->is_stalled)
            time_unfinished_line(source);
    }
}

bool output_has_writers(const struct output *output)
{
    LIST_EACH (source, &output->all, const struct output_source, all) {
        struct pollfd hang_up = {.fd = source->fd};
        if (poll(&hang_up, 1, 0) <= 0)
            return true;
    }
    return false;
}

void output_name_pipes(struct output *output, struct table *names)
{
    LIST_EACH (source, &output->all, struct output_source, all) {
        char name[64];
        struct stat pipe;
        if (source->is_terminal && ptsname_r(source->fd, name, sizeof name) == 0) {
            table_put(names, bytes_of(name), output);
        } else if (fstat(source->fd, &pipe) == 0) {
            snprintf(name, sizeof name, "pipe:[%ju]", (uintmax_t)pipe.st_ino);
            table_put(names, bytes_of(name), output);
        }
    }
}

bool output_is_stalled(const struct output *output)
{
    return output->stalled[STREAM_STDOUT].first || output->stalled[STREAM_STDERR].first;
}

uint64_t output_total(const struct output *output)
{
    return output->total;
}

void output_close_pipes(struct output *output)
{
    LIST_EACH (source, &output->all, struct output_source, all) {
        empty_pipe(source);
        close_source(source);
    }
}

bool output_is_all_sent(const struct output *output)
{
    return output_credit_is_empty(&output->credits[STREAM_STDOUT]) &&
           output_credit_is_empty(&output->credits[STREAM_STDERR]);
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    output_close_pipes(output);
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
        output_credit_free(&output->credits[stream]);
    pipe_scan_close(&output->pipe_scan);
    table_free(&output->by_key, NULL);
    free(output);
}
