#include "hydra_proxy/stdio/output.h"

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
#include <sys/queue.h>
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

struct outlet_key {
    struct proc proc;
    uint32_t stream;
};

/* One pipe or terminal. */
struct outlet {
    TAILQ_ENTRY(outlet) all;
    TAILQ_ENTRY(outlet) stalled;
    struct output *output;
    struct outlet_key key;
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

TAILQ_HEAD(outlet_list, outlet);

struct output {
    struct node *node;
    struct output_credit flows[STREAM_COUNT];
    struct outlet_list stalled[STREAM_COUNT];
    struct outlet_list all;
    struct table by_key;
    struct pipe_scan pipe_scan;
    unsigned enlarged;
    uint64_t total;
    bool hurries;
};

struct output *output_create(struct node *node)
{
    struct output *output = memory_zeroed(1, sizeof *output);
    output->node = node;
    TAILQ_INIT(&output->all);
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
        TAILQ_INIT(&output->stalled[stream]);
    return output;
}

static void stall(struct outlet *outlet)
{
    TAILQ_INSERT_TAIL(&outlet->output->stalled[outlet->key.stream], outlet, stalled);
    outlet->is_stalled = true;
    event_del(outlet->readable);
    loop_forget(&outlet->timer);
}

void output_pass_on(struct output *output, const struct message *message)
{
    output_credit_send(&output->flows[message->output.stream], &output->node->parent, message);
}

static struct message message_of(const struct outlet *outlet, size_t count)
{
    struct message message = {.type = MESSAGE_OUTPUT, .proc = outlet->key.proc};
    message.output.stream = outlet->key.stream;
    message.output.data = (struct bytes){buffer_text(&outlet->held), count};
    return message;
}

static void send_front(struct outlet *outlet, size_t count)
{
    if (count == 0)
        return;
    struct message message = message_of(outlet, count);
    output_pass_on(outlet->output, &message);
    buffer_drop_front(&outlet->held, count);
    if (outlet->held.len > 0)
        return;
    outlet->burst = 0;
    if (!outlet->enlarged)
        buffer_free(&outlet->held);
}

static void close_outlet(struct outlet *outlet)
{
    struct output *output = outlet->output;
    send_front(outlet, outlet->held.len);
    if (outlet->is_stalled)
        TAILQ_REMOVE(&output->stalled[outlet->key.stream], outlet, stalled);
    TAILQ_REMOVE(&output->all, outlet, all);
    table_remove(&output->by_key, KEY_OF(outlet->key));
    output->enlarged -= outlet->enlarged;
    loop_forget(&outlet->readable);
    loop_forget(&outlet->timer);
    close(outlet->fd);
    buffer_free(&outlet->held);
    free(outlet);
}

/* A rank that fills its pipe is switched out less often with a larger one. */
static void enlarge(struct outlet *outlet)
{
    if (outlet->enlarged || outlet->output->enlarged == BUSY_PIPES_MAX)
        return;
    fcntl(outlet->fd, F_SETPIPE_SZ, PEEK_PIPE_SIZE);
    outlet->enlarged = true;
    outlet->output->enlarged++;
}

static size_t bytes_in_pipe(const struct outlet *outlet)
{
    int count = 0;
    ioctl(outlet->fd, FIONREAD, &count);
    return (size_t)count;
}

static void note_taken(struct outlet *outlet, size_t count, bool begins_line)
{
    outlet->burst += count;
    outlet->output->total += count;
    if (begins_line)
        outlet->held_since = loop_now();
}

/* As read, but 0 at the end of a terminal too, which gives only a few KiB for each call. */
static ssize_t read_outlet(const struct outlet *outlet, char *into, size_t count)
{
    if (!outlet->is_terminal)
        return read(outlet->fd, into, count);
    size_t total = 0;
    for (ssize_t got; total < count; total += (size_t)got) {
        got = read(outlet->fd, into + total, count - total);
        if (got < 0 && errno == EAGAIN && total == 0)
            return -1;
        if (got <= 0)
            break;
    }
    return (ssize_t)total;
}

/* Reads up to COUNT bytes and sends the lines that they finish. False at the end of the pipe. */
static bool copy_lines(struct outlet *outlet, size_t count)
{
    struct buffer *held = &outlet->held;
    char *fresh = buffer_reserve(held, count);
    ssize_t got = read_outlet(outlet, fresh, count);
    if (got <= 0)
        return got < 0;
    const char *newline = memrchr(fresh, '\n', (size_t)got);
    note_taken(outlet, (size_t)got, newline || held->len == 0);
    buffer_resize(held, held->len + (size_t)got);
    size_t whole = newline ? (size_t)(newline + 1 - held->data) : 0;
    bool sends_all = outlet->is_raw || held->len - whole >= OUTPUT_LINE_MAX;
    send_front(outlet, sends_all ? held->len : whole);
    return true;
}

/* The same without a copy. False, having done nothing, if that is not possible. */
static bool splice_lines(struct outlet *outlet, size_t count)
{
    struct output *output = outlet->output;
    struct node *node = output->node;
    if (outlet->held.len + count > FRAME_BODY_MAX / 2 || !node->parent.connection)
        return false;
    size_t whole =
        pipe_scan_whole_lines(&output->pipe_scan, outlet->fd, count, node->starter.null_fd);
    if (whole == 0)
        return false;
    struct message message = message_of(outlet, outlet->held.len);
    output_credit_splice(&output->flows[outlet->key.stream], &node->parent, &message, outlet->fd,
                         whole);
    buffer_resize(&outlet->held, 0);
    note_taken(outlet, whole, true);
    outlet->left_some = whole < count;
    if (whole == count)
        outlet->burst = 0;
    return true;
}

static void on_timer(void *arg)
{
    struct outlet *outlet = arg;
    if (bytes_in_pipe(outlet) == 0)
        send_front(outlet, outlet->held.len);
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
static void time_unfinished_line(struct outlet *outlet)
{
    bool may_wait = !outlet->output->hurries;
    if (outlet->held.len == 0 || (may_wait && outlet->burst % STDIO_BLOCK == 0)) {
        loop_forget(&outlet->timer);
        return;
    }
    if (!outlet->timer)
        outlet->timer = loop_timer(outlet->output->node->loop, on_timer, outlet);
    double until_old = outlet->held_since + OLD_SECONDS - loop_now();
    if (may_wait && looks_like_full_buffer(outlet->last_write))
        loop_after(outlet->timer, BUFFER_CUT_SECONDS);
    else
        loop_after(outlet->timer, MAX(0, MIN(PAUSE_SECONDS, until_old)));
}

static void on_readable(void *arg)
{
    struct outlet *outlet = arg;
    size_t count = bytes_in_pipe(outlet);
    if (count > 0 && !output_has_room(outlet->output, outlet->key.stream)) {
        stall(outlet);
        return;
    }
    if (!outlet->left_some)
        outlet->last_write = count;
    outlet->left_some = false;
    bool is_bulk = count >= BULK_SIZE;
    if (is_bulk)
        enlarge(outlet);
    size_t wanted = outlet->is_terminal ? TERMINAL_READ_SIZE : MAX(count, 1);
    if ((is_bulk && splice_lines(outlet, count)) || copy_lines(outlet, wanted))
        time_unfinished_line(outlet);
    else
        close_outlet(outlet);
}

void output_add(struct output *output, struct proc proc, enum stdio_stream stream, int fd,
                bool is_terminal)
{
    struct outlet *outlet = memory_zeroed(1, sizeof *outlet);
    *outlet = (struct outlet){.output = output, .key = {proc, stream}, .fd = fd};
    outlet->is_terminal = is_terminal;
    outlet->is_raw = job_table_job(&output->node->job_table, proc.job)->output.raw;
    outlet->readable = loop_watch(output->node->loop, fd, on_readable, outlet);
    TAILQ_INSERT_TAIL(&output->all, outlet, all);
    table_put(&output->by_key, KEY_OF(outlet->key), outlet);
}

/* Pipes are served in the order in which they stalled, so that none can starve the others. */
void output_add_credit(struct output *output, enum stdio_stream stream, uint32_t amount)
{
    output_credit_add_credit(&output->flows[stream], &output->node->parent, amount);
    while (output_has_room(output, stream) && !TAILQ_EMPTY(&output->stalled[stream])) {
        struct outlet *outlet = TAILQ_FIRST(&output->stalled[stream]);
        TAILQ_REMOVE(&output->stalled[stream], outlet, stalled);
        outlet->is_stalled = false;
        event_add(outlet->readable, NULL);
        outlet->held_since = loop_now(); /* the delay was ours */
        on_readable(outlet);
    }
}

bool output_has_room(const struct output *output, enum stdio_stream stream)
{
    return !output_credit_is_full(&output->flows[stream]);
}

static void empty_pipe(struct outlet *outlet)
{
    size_t count = outlet->is_terminal ? TERMINAL_CAPACITY : bytes_in_pipe(outlet);
    if (count > 0)
        copy_lines(outlet, count);
}

void output_catch_up(struct output *output, struct proc proc)
{
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct outlet_key key = {proc, stream};
        struct outlet *outlet = table_get(&output->by_key, KEY_OF(key));
        if (outlet && output_has_room(output, stream)) {
            empty_pipe(outlet);
            send_front(outlet, outlet->held.len);
        }
    }
}

void output_hurry(struct output *output)
{
    output->hurries = true;
    for (struct outlet *outlet = TAILQ_FIRST(&output->all); outlet;
         outlet = TAILQ_NEXT(outlet, all)) {
        if (!outlet->is_stalled)
            time_unfinished_line(outlet);
    }
}

bool output_has_writers(const struct output *output)
{
    const struct outlet *outlet = TAILQ_FIRST(&output->all);
    for (; outlet; outlet = TAILQ_NEXT(outlet, all)) {
        struct pollfd hang_up = {.fd = outlet->fd};
        if (poll(&hang_up, 1, 0) <= 0)
            return true;
    }
    return false;
}

void output_name_pipes(struct output *output, struct table *names)
{
    for (struct outlet *outlet = TAILQ_FIRST(&output->all); outlet;
         outlet = TAILQ_NEXT(outlet, all)) {
        char name[64];
        struct stat pipe;
        if (outlet->is_terminal && ptsname_r(outlet->fd, name, sizeof name) == 0) {
            table_put(names, bytes_of(name), output);
        } else if (fstat(outlet->fd, &pipe) == 0) {
            snprintf(name, sizeof name, "pipe:[%ju]", (uintmax_t)pipe.st_ino);
            table_put(names, bytes_of(name), output);
        }
    }
}

bool output_is_stalled(const struct output *output)
{
    return !TAILQ_EMPTY(&output->stalled[STREAM_STDOUT]) ||
           !TAILQ_EMPTY(&output->stalled[STREAM_STDERR]);
}

uint64_t output_total(const struct output *output)
{
    return output->total;
}

void output_close_pipes(struct output *output)
{
    for (struct outlet *outlet = TAILQ_FIRST(&output->all), *next; outlet; outlet = next) {
        next = TAILQ_NEXT(outlet, all);
        empty_pipe(outlet);
        close_outlet(outlet);
    }
}

bool output_is_all_sent(const struct output *output)
{
    return output_credit_is_empty(&output->flows[STREAM_STDOUT]) &&
           output_credit_is_empty(&output->flows[STREAM_STDERR]);
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    output_close_pipes(output);
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
        output_credit_free(&output->flows[stream]);
    pipe_scan_close(&output->pipe_scan);
    table_free(&output->by_key, NULL);
    free(output);
}
