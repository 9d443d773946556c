#include "overlay/child.h"

#include "base/memory.h"
#include "base/text.h"
#include "control/dialer.h"
#include "control/frame.h"
#include "control/heartbeat.h"
#include "process/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

/* How long ssh or a proxy gets to exit once its channel is closed. */
#define EXIT_SECONDS 1.0

enum {
    REMARKS_KEPT = 230, /* bytes; the last words say why a command failed */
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
    struct buffer remarks; /* the end of ssh's stderr and of the login shell's noise */
    size_t noise;
    bool greeted;

    struct event *timer;
    double patience;
    double last_heard;
    bool end_expected;

    enum child_outcome outcome;
    char *why; /* NULL if the exit status tells */
};

static void on_timer(void *arg);

struct child *child_create(struct event_base *loop, const struct launch *launch,
                           const struct child_host *host, void *arg)
{
    struct child *link = memory_zeroed(1, sizeof *link);
    *link = (struct child){.loop = loop, .launch = *launch, .host = host, .arg = arg};
    link->timer = loop_timer(loop, on_timer, link);
    return link;
}

static void hang_up(struct child *link)
{
    heartbeat_destroy(link->heartbeat);
    dialer_destroy(link->dialer);
    link->heartbeat = NULL;
    link->dialer = NULL;
    channel_close(&link->channel);
}

void child_destroy(struct child *link)
{
    if (!link)
        return;
    hang_up(link);
    connection_destroy(link->errors);
    loop_forget(&link->timer);
    buffer_free(&link->remarks);
    free(link->why);
    free(link);
}

enum child_state child_state(const struct child *link)
{
    return link->state;
}

void child_send(struct child *link, const struct message *message)
{
    if (link->state == CHILD_UP)
        channel_send(&link->channel, message);
}

void child_warn_of_stop(struct child *link)
{
    if (link->state == CHILD_UP)
        heartbeat_warn(link->heartbeat);
}

/* Before its greeting, the proxy would die of it. */
void child_relay_signal(const struct child *link, int number)
{
    if (link->state == CHILD_UP && link->launch.kind == LAUNCHER_FORK && link->greeted &&
        link->pid > 0)
        signals_relay(link->pid, number);
}

static void remember(struct child *link, struct bytes remark)
{
    struct buffer *remarks = &link->remarks;
    buffer_append(remarks, bytes_after(remark, remark.len - MIN(remark.len, REMARKS_KEPT)));
    buffer_drop_front(remarks, remarks->len - MIN(remarks->len, REMARKS_KEPT));
}

static void on_errors(void *arg)
{
    struct child *link = arg;
    struct bytes text = connection_input(link->errors);
    remember(link, text);
    connection_consume(link->errors, text.len);
}

/* The whole group, since ssh may have a ProxyCommand. */
static void kill_process(const struct child *link)
{
    if (link->pid > 0)
        kill(-link->pid, SIGKILL);
}

/* A proxy that is up cleans its node when its channel closes, so it is given time to. */
static void begin_closing(struct child *link, enum child_outcome outcome, const char *why)
{
    if (link->state != CHILD_UP && why)
        kill_process(link);
    else if (outcome == CHILD_LOST && link->pid > 0)
        kill(-link->pid, SIGCONT); /* in case that is why it fell silent */
    link->state = CHILD_CLOSING;
    link->outcome = outcome;
    link->why = why ? text_copy(why) : NULL;
    hang_up(link);
    loop_after(link->timer, link->pid > 0 ? EXIT_SECONDS : 0);
}

static void fail(struct child *link, const char *why)
{
    begin_closing(link, link->state == CHILD_UP ? CHILD_LOST : CHILD_UNREACHABLE, why);
}

static void describe_exit(const struct child *link, int status, struct error *err)
{
    const char *who =
        link->launch.kind == LAUNCHER_FORK ? "its proxy" : link->launch.command->items[0];
    int code = WEXITSTATUS(status);
    if (WIFSIGNALED(status))
        error_set(err, "%s was killed by %s", who, signals_name(WTERMSIG(status)).text);
    else if (code > 128 && code < 128 + NSIG) /* as its guard reports it */
        error_set(err, "its proxy was killed by %s", signals_name(code - 128).text);
    else
        error_set(err, "%s exited with status %d", who, code);
}

static void explain(const struct child *link, int status, struct error *err)
{
    struct error what;
    if (link->why)
        error_set(&what, "%s", link->why);
    else if (launcher_is_scheduler(link->launch.kind))
        error_set(&what, "its proxy has died, or the connection to it was closed");
    else
        describe_exit(link, status, &what);
    struct excerpt said = text_excerpt(buffer_bytes(&link->remarks));
    if (said.text[0])
        error_set(err, "%s (%s)", what.text, said.text);
    else
        *err = what;

    if (link->outcome != CHILD_UNREACHABLE || link->why || !WIFEXITED(status))
        return;
    const char *user = link->launch.user;
    if (WEXITSTATUS(status) == SSH_FAILED)
        error_advise(err, "'ssh %s%s%s true' must work without a prompt", user ? user : "",
                     user ? "@" : "", link->launch.host);
    else if (WEXITSTATUS(status) == 127 || strstr(said.text, "hydra_proxy"))
        error_advise(err, "Volley must be installed at the same path on every node");
}

static void finish_closing(struct child *link, int status)
{
    for (int i = 0; link->errors && i < LAST_READS && connection_read_now(link->errors); i++)
        on_errors(link);
    connection_destroy(link->errors);
    link->errors = NULL;
    event_del(link->timer);
    link->state = CHILD_CLOSED;
    struct error why;
    explain(link, status, &why);
    link->host->closed(link->arg, link->outcome, why.text);
}

static void on_heartbeat(void *arg, enum heartbeat_news news, double seconds)
{
    struct child *link = arg;
    struct error text;
    if (news == HEARTBEAT_LOST) {
        error_set(&text, "no answer within the --node-timeout of %g s", link->launch.node_timeout);
        fail(link, text.text);
        return;
    }
    if (news == HEARTBEAT_SILENT)
        error_set(&text, "the proxy has been silent for %.0f s; it may be suspended or cut off",
                  seconds);
    else
        error_set(&text, "the proxy answers again");
    link->host->notice(link->arg, text.text);
}

static void come_up(struct child *link)
{
    link->state = CHILD_UP;
    event_del(link->timer);
    buffer_free(&link->remarks);
    enum launcher_kind kind = link->launch.kind;
    enum peer_kind peer = launcher_is_scheduler(kind) ? PEER_TCP : PEER_HIDDEN;
    link->heartbeat =
        heartbeat_create(link->loop, &link->channel, kind == LAUNCHER_FORK ? PEER_LOCAL : peer,
                         link->launch.node_timeout, on_heartbeat, link);
    /* Another agent's connection may end at a gateway, and never notice that the node is gone. */
    if (kind == LAUNCHER_SSH && text_equal(basename(link->launch.command->items[0]), "ssh"))
        heartbeat_follow_client(link->heartbeat, link->pid);
    link->host->up(link->arg);
}

static enum decode read_greeting(struct child *link, struct error *err)
{
    struct bytes in = connection_input(link->channel.connection);
    size_t used;
    enum decode result = greeting_decode(in, &used, err);
    if (result == DECODE_NEED_MORE) {
        /* Bytes kept back in case they begin the greeting show up in the next round. */
        remember(link, (struct bytes){in.data, used});
        link->noise += used;
    }
    connection_consume(link->channel.connection, used);
    link->greeted = result == DECODE_OK;
    if (link->noise <= NOISE_MAX)
        return result;
    error_set(err, "the login printed more than %d MiB before the proxy started", NOISE_MAX >> 20);
    return DECODE_MALFORMED;
}

static int take_message(struct child *link, const struct message *message, struct error *err)
{
    if (message->type == MESSAGE_HEARTBEAT) {
        heartbeat_hear(link->heartbeat, message);
        return 0;
    }
    enum route route = message_route(message->type);
    if (route != ROUTE_PARENT && route != ROUTE_MPIEXEC && route != ROUTE_ACROSS)
        return error_set(err, "a message that only a parent may send");
    if (message->type != MESSAGE_DONE)
        return link->host->message(link->arg, message, err);
    if (!link->end_expected)
        return error_set(err, "word that it was done, before the job was");
    begin_closing(link, CHILD_FINISHED, NULL);
    return 0;
}

static int read_messages(struct child *link, struct error *err)
{
    while (link->state == CHILD_UP) {
        struct message message;
        enum decode result = channel_receive(&link->channel, &message, err);
        if (result == DECODE_NEED_MORE)
            break;
        if (result == DECODE_MALFORMED || take_message(link, &message, err) < 0)
            return error_prefix(err, "its proxy broke the protocol");
    }
    return 0;
}

static void on_channel(void *arg)
{
    struct child *link = arg;
    struct error err;
    /* We are also called when a heartbeat of our own has been written. */
    if (connection_input(link->channel.connection).len > 0)
        link->last_heard = loop_now();
    if (!link->greeted && read_greeting(link, &err) == DECODE_MALFORMED) {
        fail(link, err.text);
        return;
    }
    if (link->greeted && link->state == CHILD_STARTING)
        come_up(link);
    if (link->greeted && read_messages(link, &err) < 0)
        fail(link, err.text);
    if (link->state <= CHILD_UP && connection_ended(link->channel.connection)) {
        if (!link->greeted)
            remember(link, connection_input(link->channel.connection));
        fail(link, NULL);
    }
}

static void check_silence(struct child *link)
{
    if (link->host->is_owed(link->arg))
        link->last_heard = loop_now();
    double left = link->last_heard + link->patience - loop_now();
    if (left > 0)
        loop_after(link->timer, left);
    else
        fail(link, "it did not confirm the end of the job, so ranks may be left there");
}

static void on_timer(void *arg)
{
    struct child *link = arg;
    if (link->state == CHILD_STARTING) {
        struct error err;
        if (link->channel.connection)
            remember(link, connection_input(link->channel.connection));
        error_set(&err, "no answer within the --launch-timeout of %g s", link->patience);
        fail(link, err.text);
    } else if (link->state == CHILD_UP) {
        check_silence(link);
    } else if (link->pid > 0) {
        kill_process(link);
        if (!link->why)
            link->why = text_copy("the connection was closed");
    } else {
        finish_closing(link, 0);
    }
}

pid_t child_start(struct child *link, const struct starter *starter, double timeout)
{
    struct launched launched;
    struct error err;
    if (launcher_start(starter, &link->launch, &launched, &err) < 0) {
        fail(link, err.text);
        return -1;
    }
    link->pid = launched.pid;
    link->state = CHILD_STARTING;
    link->patience = timeout;
    channel_open(&link->channel, link->loop, launched.channel_fd, launched.channel_fd, on_channel,
                 link);
    if (launched.errors_fd >= 0)
        link->errors = connection_create(link->loop, launched.errors_fd, -1, on_errors, link);

    /* Over ssh we say nothing until the greeting, since a login script may read it away. */
    if (link->launch.kind == LAUNCHER_FORK)
        come_up(link);
    else
        loop_after(link->timer, timeout);
    return link->pid;
}

void child_attach(struct child *link, struct connection *connection)
{
    if (!connection) {
        fail(link, "its proxy checked in, but is no longer there");
        return;
    }
    channel_adopt(&link->channel, connection, on_channel, link);
    link->greeted = true; /* when it checked in */
    come_up(link);
}

static void on_dialled(void *arg, struct connection *connection)
{
    child_attach(arg, connection);
}

void child_dial(struct child *link, const char *address, const struct job_secret *trust,
                double timeout)
{
    if (!address) {
        fail(link, "its proxy does not listen");
        return;
    }
    link->state = CHILD_STARTING;
    link->patience = timeout;
    link->dialer = dialer_create(link->loop, address, trust, on_dialled, link);
    loop_after(link->timer, timeout);
}

void child_reaped(struct child *link, int wait_status)
{
    link->pid = 0;
    for (int i = 0; i < LAST_READS && link->state <= CHILD_UP; i++) {
        bool more = connection_read_now(link->channel.connection);
        on_channel(link);
        if (!more)
            break;
    }
    if (link->state <= CHILD_UP)
        fail(link, NULL);
    finish_closing(link, wait_status);
}

void child_expect_end(struct child *link, double patience)
{
    link->end_expected = true;
    if (link->state < CHILD_UP) {
        begin_closing(link, CHILD_FINISHED, "no longer wanted");
    } else if (link->state == CHILD_UP && patience > 0) {
        link->patience = patience;
        link->last_heard = loop_now();
        loop_after(link->timer, patience);
    }
}
