#include "hydra_proxy/output.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "control/outflow.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/stat.h>

/* An unfinished line may be a prompt, so it is sent when its writer pauses. It may be a progress
 * bar that never pauses, so it is also sent when it grows old. */
#define PAUSE_SECONDS 0.25
#define OLD_SECONDS 2.0

enum {
    STDIO_BLOCK = 4096,
    DEFAULT_PIPE_SIZE = 64 << 10,
    BUSY_PIPE_SIZE = 256 << 10,
    BUSY_PIPES_MAX = 16, /* past a limit for each user, Linux makes new pipes tiny */
    LAST_READS = 16,     /* enough to empty a pipe, and a bound if somebody keeps filling it */
};

struct outlet_key {
    struct proc proc;
    uint32_t stream;
};

/* One pipe. The input of its connection is the unfinished line. */
struct outlet {
    TAILQ_ENTRY(outlet) all;
    TAILQ_ENTRY(outlet) stalled;
    struct output *output;
    struct outlet_key key;
    int fd;
    struct connection *pipe;
    size_t unfinished; /* input known to hold no newline */
    size_t burst;      /* bytes since we last held nothing */
    double held_since;
    struct event *timer;
    bool is_stalled;
    bool enlarged;
};

TAILQ_HEAD(outlet_list, outlet);

struct output {
    struct node *node;
    struct outflow flows[STREAM_COUNT];
    struct outlet_list stalled[STREAM_COUNT];
    struct outlet_list all;
    struct table by_key;
    unsigned enlarged;
    uint64_t total;
};

struct output *output_create(struct node *node)
{
    struct output *output = memory_zeroed(1, sizeof *output);
    output->node = node;
    TAILQ_INIT(&output->all);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        TAILQ_INIT(&output->stalled[stream]);
    return output;
}

static void set_stalled(struct outlet *outlet, bool stalled)
{
    struct outlet_list *list = &outlet->output->stalled[outlet->key.stream];
    if (stalled && !outlet->is_stalled)
        TAILQ_INSERT_TAIL(list, outlet, stalled);
    else if (!stalled && outlet->is_stalled)
        TAILQ_REMOVE(list, outlet, stalled);
    outlet->is_stalled = stalled;
    connection_pause(outlet->pipe, stalled);
}

static void close_outlet(struct outlet *outlet)
{
    struct output *output = outlet->output;
    set_stalled(outlet, false);
    TAILQ_REMOVE(&output->all, outlet, all);
    table_remove(&output->by_key, KEY_OF(outlet->key));
    output->enlarged -= outlet->enlarged;
    connection_destroy(outlet->pipe);
    loop_forget(&outlet->timer);
    free(outlet);
}

void output_pass_on(struct output *output, const struct message *message)
{
    outflow_send(&output->flows[message->output.stream], &output->node->parent, message);
}

static void send_front(struct outlet *outlet, size_t count)
{
    struct bytes held = connection_input(outlet->pipe);
    if (count > 0) {
        struct message message = {.type = MESSAGE_OUTPUT, .proc = outlet->key.proc};
        message.output.stream = outlet->key.stream;
        message.output.data = (struct bytes){held.data, count};
        output_pass_on(outlet->output, &message);
        connection_consume(outlet->pipe, count);
    }
    outlet->unfinished = held.len - count;
    if (outlet->unfinished == 0)
        outlet->burst = 0;
}

static void send_all(struct outlet *outlet)
{
    send_front(outlet, connection_input(outlet->pipe).len);
}

/* A rank that fills its pipe is switched out less often with a larger one. */
static void enlarge(struct outlet *outlet)
{
    if (outlet->enlarged || outlet->output->enlarged == BUSY_PIPES_MAX)
        return;
    fcntl(outlet->fd, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
    outlet->enlarged = true;
    outlet->output->enlarged++;
}

static void send_lines(struct outlet *outlet)
{
    struct bytes held = connection_input(outlet->pipe);
    struct bytes fresh = bytes_after(held, outlet->unfinished);
    outlet->burst += fresh.len;
    outlet->output->total += fresh.len;
    if (fresh.len >= DEFAULT_PIPE_SIZE)
        enlarge(outlet);

    const char *newline = memrchr(fresh.data, '\n', fresh.len);
    size_t whole = newline ? (size_t)(newline + 1 - held.data) : 0;
    if (newline || outlet->unfinished == 0)
        outlet->held_since = loop_now();
    send_front(outlet, held.len - whole >= OUTPUT_LINE_MAX ? held.len : whole);
}

static void on_timer(evutil_socket_t fd, short what, void *arg);

/* stdio writes whole blocks, wherever in a line they end. That is no prompt, and the rest of the
 * line may be minutes away. */
static void time_unfinished_line(struct outlet *outlet)
{
    if (outlet->is_stalled || outlet->burst % STDIO_BLOCK == 0) {
        if (outlet->timer)
            event_del(outlet->timer);
        return;
    }
    if (!outlet->timer)
        outlet->timer = loop_timer(outlet->output->node->loop, on_timer, outlet);
    double until_old = outlet->held_since + OLD_SECONDS - loop_now();
    loop_after(outlet->timer, MAX(0, MIN(PAUSE_SECONDS, until_old)));
}

static void on_input(void *arg)
{
    struct outlet *outlet = arg;
    send_lines(outlet);
    if (connection_ended(outlet->pipe)) {
        send_all(outlet);
        close_outlet(outlet);
        return;
    }
    set_stalled(outlet, !output_has_room(outlet->output, outlet->key.stream));
    time_unfinished_line(outlet);
}

static void on_timer(evutil_socket_t fd, short what, void *arg)
{
    struct outlet *outlet = arg;
    if (!connection_read_now(outlet->pipe))
        send_all(outlet);
    on_input(outlet);
}

void output_add(struct output *output, struct proc proc, enum stream stream, int fd)
{
    struct outlet *outlet = memory_zeroed(1, sizeof *outlet);
    *outlet = (struct outlet){.output = output, .key = {proc, stream}, .fd = fd};
    outlet->pipe = connection_create(output->node->loop, fd, -1, on_input, outlet);
    TAILQ_INSERT_TAIL(&output->all, outlet, all);
    table_put(&output->by_key, KEY_OF(outlet->key), outlet);
}

void output_add_credit(struct output *output, enum stream stream, uint32_t amount)
{
    outflow_add_credit(&output->flows[stream], &output->node->parent, amount);
    while (output_has_room(output, stream) && !TAILQ_EMPTY(&output->stalled[stream])) {
        struct outlet *outlet = TAILQ_FIRST(&output->stalled[stream]);
        set_stalled(outlet, false);
        outlet->held_since = loop_now(); /* the delay was ours */
        time_unfinished_line(outlet);
    }
}

bool output_has_room(const struct output *output, enum stream stream)
{
    return !outflow_is_full(&output->flows[stream]);
}

void output_catch_up(struct output *output, struct proc proc)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++) {
        struct outlet_key key = {proc, stream};
        for (int i = 0; i < LAST_READS && output_has_room(output, stream); i++) {
            struct outlet *outlet = table_get(&output->by_key, KEY_OF(key));
            if (outlet) {
                connection_read_now(outlet->pipe);
                on_input(outlet);
            }
        }
    }
}

static bool is_our_pipe(const struct output *output, const struct stat *file)
{
    const struct outlet *outlet = TAILQ_FIRST(&output->all);
    for (; outlet; outlet = TAILQ_NEXT(outlet, all)) {
        struct stat ours;
        if (fstat(outlet->fd, &ours) == 0 && ours.st_ino == file->st_ino &&
            ours.st_dev == file->st_dev)
            return true;
    }
    return false;
}

bool output_is_held_by(const struct output *output, pid_t pid)
{
    bool held = false;
    for (int fd = 1; fd <= 2 && !held; fd++) {
        char *path = text_format("/proc/%d/fd/%d", pid, fd);
        struct stat file;
        held = stat(path, &file) == 0 && S_ISFIFO(file.st_mode) && is_our_pipe(output, &file);
        free(path);
    }
    return held;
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
        for (int i = 0; i < LAST_READS && connection_read_now(outlet->pipe); i++)
            send_lines(outlet);
        send_all(outlet);
        close_outlet(outlet);
    }
}

bool output_is_all_sent(const struct output *output)
{
    return outflow_is_empty(&output->flows[STREAM_STDOUT]) &&
           outflow_is_empty(&output->flows[STREAM_STDERR]);
}

void output_destroy(struct output *output)
{
    if (!output)
        return;
    output_close_pipes(output);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        outflow_free(&output->flows[stream]);
    table_free(&output->by_key, NULL);
    free(output);
}
