#include "overlay/child.h"

#include "base/memory.h"
#include "base/text.h"
#include "control/dialer.h"
#include "control/frame.h"
#include "control/heartbeat.h"
#include "control/trace.h"
#include "process/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

/* How long ssh or a proxy gets to exit once its channel is closed. It is short, since a process
 * that a login script left behind can keep ssh open for ever. */
#define EXIT_SECONDS 1.0

enum {
    LAST_OUTPUT_KEPT = 230, /* bytes; the end of a command's output says why it failed */
    SSH_FAILED = 255,
    LAST_READS = 64, /* more than a pipe or a socket holds */
};

struct child {
    struct event_base *loop;
    struct launch launch;
    const struct child_host *host;
    void *arg;

    enum child_state state;
    pid_t pid; /* 0 unless there is a process to reap */
    struct channel channel;
    struct heartbeat *heartbeat;
    struct dialer *dialer;
    struct connection *errors;
    struct buffer last_output; /* the end of ssh's stderr, and of what the login shell printed */
    size_t login_bytes;
    bool greeted;

    struct event *timer;
    double timeout;
    double last_heard;
    bool end_expected;

    enum child_outcome outcome;
    char *why; /* NULL if the exit status tells */
};

static void on_timer(void *arg);

struct child *child_create(struct event_base *loop, const struct launch *launch,
                           const struct child_host *host, void *arg)
{
    struct child *child = memory_zeroed(1, sizeof *child);
    *child = (struct child){.loop = loop, .launch = *launch, .host = host, .arg = arg};
    child->timer = loop_timer(loop, on_timer, child);
    return child;
}

static void close_channel(struct child *child)
{
    heartbeat_destroy(child->heartbeat);
    dialer_destroy(child->dialer);
    child->heartbeat = NULL;
    child->dialer = NULL;
    channel_close(&child->channel);
}

void child_destroy(struct child *child)
{
    if (!child)
        return;
    close_channel(child);
    connection_destroy(child->errors);
    loop_forget(&child->timer);
    buffer_free(&child->last_output);
    free(child->why);
    free(child);
}

enum child_state child_state(const struct child *child)
{
    return child->state;
}

void child_send(struct child *child, const struct message *message)
{
    if (child->state == CHILD_UP)
        channel_send(&child->channel, message);
}

void child_warn_of_stop(struct child *child)
{
    if (child->state == CHILD_UP)
        heartbeat_warn(child->heartbeat);
}

/* The signal would kill a proxy that has not greeted us, since it has yet to block it. */
void child_relay_signal(const struct child *child, int number)
{
    if (child->state == CHILD_UP && child->launch.kind == LAUNCHER_FORK && child->greeted &&
        child->pid > 0)
        signals_relay(child->pid, number);
}

static void keep_output(struct child *child, struct bytes output)
{
    struct buffer *last_output = &child->last_output;
    buffer_append(last_output, bytes_after(output, output.len - MIN(output.len, LAST_OUTPUT_KEPT)));
    buffer_drop_front(last_output, last_output->len - MIN(last_output->len, LAST_OUTPUT_KEPT));
}

static void on_errors(void *arg)
{
    struct child *child = arg;
    struct bytes text = connection_input(child->errors);
    keep_output(child, text);
    connection_consume(child->errors, text.len);
}

/* The whole group, since ssh may have a ProxyCommand. */
static void kill_process(const struct child *child)
{
    if (child->pid > 0)
        kill(-child->pid, SIGKILL);
}

/* A proxy that is up cleans its node when its channel closes, so it is given time to. */
static void begin_closing(struct child *child, enum child_outcome outcome, const char *why)
{
    if (child->state != CHILD_UP && why)
        kill_process(child);
    else if (outcome == CHILD_LOST && child->pid > 0)
        kill(-child->pid, SIGCONT); /* in case that is why it fell silent */
    child->state = CHILD_CLOSING;
    child->outcome = outcome;
    child->why = why ? text_copy(why) : NULL;
    close_channel(child);
    loop_after(child->timer, child->pid > 0 ? EXIT_SECONDS : 0);
}

static void fail(struct child *child, const char *why)
{
    begin_closing(child, child->state == CHILD_UP ? CHILD_LOST : CHILD_UNREACHABLE, why);
}

static void describe_exit(const struct child *child, int status, struct error *err)
{
    const char *who =
        child->launch.kind == LAUNCHER_FORK ? "its proxy" : child->launch.command->items[0];
    int code = WEXITSTATUS(status);
    if (WIFSIGNALED(status))
        error_set(err, "%s was killed by %s", who, signals_name(WTERMSIG(status)).text);
    else if (code > 128 && code < 128 + NSIG) /* as its guard reports it */
        error_set(err, "its proxy was killed by %s", signals_name(code - 128).text);
    else
        error_set(err, "%s exited with status %d", who, code);
}

static void explain(const struct child *child, int status, struct error *err)
{
    struct error what;
    if (child->why)
        error_set(&what, "%s", child->why);
    else if (launcher_is_scheduler(child->launch.kind) || child->launch.kind == LAUNCHER_POOL)
        error_set(&what, "its proxy has died, or the connection to it was closed");
    else
        describe_exit(child, status, &what);
    struct excerpt said = text_excerpt(buffer_bytes(&child->last_output));
    if (said.text[0])
        error_set(err, "%s (%s)", what.text, said.text);
    else
        *err = what;

    if (child->outcome != CHILD_UNREACHABLE || child->why || !WIFEXITED(status))
        return;
    const char *user = child->launch.user;
    if (WEXITSTATUS(status) == SSH_FAILED)
        error_advise(err, "'ssh %s%s%s true' must work without a prompt", user ? user : "",
                     user ? "@" : "", child->launch.host);
    else if (WEXITSTATUS(status) == 127 || strstr(said.text, "hydra_proxy"))
        error_advise(err, "Volley must be installed at the same path on every node");
}

static void finish_closing(struct child *child, int status)
{
    for (int i = 0; child->errors && i < LAST_READS && connection_read_now(child->errors); i++)
        on_errors(child);
    connection_destroy(child->errors);
    child->errors = NULL;
    event_del(child->timer);
    child->state = CHILD_CLOSED;
    struct error why;
    explain(child, status, &why);
    child->host->closed(child->arg, child->outcome, why.text);
}

static void on_heartbeat(void *arg, enum heartbeat_event event, double seconds)
{
    struct child *child = arg;
    struct error text;
    if (event == HEARTBEAT_LOST) {
        error_set(&text, "no answer within the --node-timeout of %g s", child->launch.node_timeout);
        fail(child, text.text);
        return;
    }
    if (event == HEARTBEAT_SILENT)
        error_set(&text, "the proxy has been silent for %.0f s; it may be suspended or cut off",
                  seconds);
    else
        error_set(&text, "the proxy answers again");
    child->host->notice(child->arg, text.text);
}

static void send_and_trace(void *arg, const struct message *message)
{
    struct child *child = arg;
    trace_message("to", child->launch.host, message);
    channel_send_unfiltered(&child->channel, message);
}

static void come_up(struct child *child)
{
    if (trace_wants(TRACE_CONTROL))
        channel_set_filter(&child->channel, send_and_trace, child);
    child->state = CHILD_UP;
    event_del(child->timer);
    buffer_free(&child->last_output);
    enum launcher_kind kind = child->launch.kind;
    enum peer_kind peer = launcher_is_scheduler(kind) ? PEER_TCP : PEER_SSH;
    /* A pool closes its tunnels to a node that it gives up. */
    if (kind == LAUNCHER_FORK || kind == LAUNCHER_POOL)
        peer = PEER_LOCAL;
    child->heartbeat = heartbeat_create(child->loop, &child->channel, peer,
                                        child->launch.node_timeout, on_heartbeat, child);
    /* Another launcher's connection may end at a gateway, which never notices a dead node. */
    if (kind == LAUNCHER_SSH && text_equal(text_basename(child->launch.command->items[0]), "ssh"))
        heartbeat_follow_client(child->heartbeat, child->pid);
    child->host->up(child->arg);
}

static enum decode read_greeting(struct child *child, struct error *err)
{
    struct bytes in = connection_input(child->channel.connection);
    size_t used;
    enum decode result = greeting_decode(in, &used, err);
    if (result == DECODE_NEED_MORE) {
        /* Bytes kept back in case they begin the greeting show up in the next round. */
        keep_output(child, (struct bytes){in.data, used});
        child->login_bytes += used;
    }
    connection_consume(child->channel.connection, used);
    child->greeted = result == DECODE_OK;
    if (child->login_bytes <= NOISE_MAX)
        return result;
    error_set(err, "the login printed more than %d MiB before the proxy started", NOISE_MAX >> 20);
    return DECODE_MALFORMED;
}

static int take_message(struct child *child, const struct message *message, struct error *err)
{
    trace_message("from", child->launch.host, message);
    if (message->type == MESSAGE_TRACE) {
        trace_pass_on(message);
        return 0;
    }
    if (message->type == MESSAGE_HEARTBEAT) {
        heartbeat_receive(child->heartbeat, message);
        return 0;
    }
    enum route route = message_route(message->type);
    if (route != ROUTE_PARENT && route != ROUTE_MPIEXEC && route != ROUTE_ACROSS)
        return error_set(err, "a message that only a parent may send");
    if (message->type != MESSAGE_DONE)
        return child->host->message(child->arg, message, err);
    if (!child->end_expected)
        return error_set(err, "word that it was done, before the job was");
    begin_closing(child, CHILD_FINISHED, NULL);
    return 0;
}

static int read_messages(struct child *child, struct error *err)
{
    while (child->state == CHILD_UP) {
        struct message message;
        enum decode result = channel_receive(&child->channel, &message, err);
        if (result == DECODE_NEED_MORE)
            break;
        if (result == DECODE_MALFORMED || take_message(child, &message, err) < 0)
            return error_prefix(err, "its proxy broke the protocol");
    }
    return 0;
}

static void on_channel(void *arg)
{
    struct child *child = arg;
    struct error err;
    /* We are also called when a heartbeat of our own has been written. */
    if (connection_input(child->channel.connection).len > 0)
        child->last_heard = loop_now();
    if (!child->greeted && read_greeting(child, &err) == DECODE_MALFORMED) {
        fail(child, err.text);
        return;
    }
    if (child->greeted && child->state == CHILD_STARTING)
        come_up(child);
    if (child->greeted && read_messages(child, &err) < 0)
        fail(child, err.text);
    if (child->state <= CHILD_UP && connection_ended(child->channel.connection)) {
        if (!child->greeted)
            keep_output(child, connection_input(child->channel.connection));
        fail(child, NULL);
    }
}

static void check_silence(struct child *child)
{
    if (child->host->awaits_credit(child->arg))
        child->last_heard = loop_now();
    double left = child->last_heard + child->timeout - loop_now();
    if (left > 0)
        loop_after(child->timer, left);
    else
        fail(child, "it did not confirm the end of the job, so ranks may be left there");
}

static void on_timer(void *arg)
{
    struct child *child = arg;
    if (child->state == CHILD_STARTING) {
        struct error err;
        if (child->channel.connection)
            keep_output(child, connection_input(child->channel.connection));
        error_set(&err, "no answer within the --launch-timeout of %g s", child->timeout);
        fail(child, err.text);
    } else if (child->state == CHILD_UP) {
        check_silence(child);
    } else if (child->pid > 0) {
        kill_process(child);
        if (!child->why)
            child->why = text_copy("the connection was closed");
    } else {
        finish_closing(child, 0);
    }
}

pid_t child_start(struct child *child, const struct starter *starter, double timeout)
{
    struct launched launched;
    struct error err;
    if (launcher_start(starter, &child->launch, &launched, &err) < 0) {
        fail(child, err.text);
        return -1;
    }
    child->pid = launched.pid;
    child->state = CHILD_STARTING;
    child->timeout = timeout;
    channel_open(&child->channel, child->loop, launched.channel_fd, launched.channel_fd, on_channel,
                 child);
    if (launched.errors_fd >= 0)
        child->errors = connection_create(child->loop, launched.errors_fd, -1, on_errors, child);

    /* Over ssh we say nothing until the greeting, since a login script may read it away. */
    if (child->launch.kind == LAUNCHER_FORK)
        come_up(child);
    else
        loop_after(child->timer, timeout);
    return child->pid;
}

void child_attach(struct child *child, struct connection *connection)
{
    bool has_checked_in = child->launch.kind != LAUNCHER_POOL;
    if (!connection) {
        fail(child, has_checked_in ? "its proxy checked in, but is no longer there"
                                   : "the pool cannot be reached");
        return;
    }
    channel_adopt(&child->channel, connection, on_channel, child);
    child->greeted = has_checked_in;
    come_up(child);
}

static void on_dialled(void *arg, struct connection *connection)
{
    child_attach(arg, connection);
}

void child_dial(struct child *child, const char *address, const struct job_secret *secret,
                double timeout)
{
    if (!address) {
        fail(child, "its proxy does not listen");
        return;
    }
    child->state = CHILD_STARTING;
    child->timeout = timeout;
    child->dialer = dialer_create(child->loop, address, secret, on_dialled, child);
    loop_after(child->timer, timeout);
}

void child_reaped(struct child *child, int wait_status)
{
    child->pid = 0;
    for (int i = 0; i < LAST_READS && child->state <= CHILD_UP; i++) {
        bool more = connection_read_now(child->channel.connection);
        on_channel(child);
        if (!more)
            break;
    }
    if (child->state <= CHILD_UP)
        fail(child, NULL);
    finish_closing(child, wait_status);
}

void child_expect_end(struct child *child, double timeout)
{
    child->end_expected = true;
    if (child->state < CHILD_UP) {
        begin_closing(child, CHILD_FINISHED, "no longer wanted");
    } else if (child->state == CHILD_UP && timeout > 0) {
        child->timeout = timeout;
        child->last_heard = loop_now();
        loop_after(child->timer, timeout);
    }
}
