#include "control/heartbeat.h"

#include "base/memory.h"
#include "control/ssh_socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/param.h>

#define BEAT_SECONDS 5.0
#define NAMED_AFTER_SECONDS 30.0
#define WARNING_SECONDS 10.0 /* Slurm sends SIGSTOP two seconds after SIGTSTP */

enum {
    BEATS_PER_TIMEOUT = 8
};

struct heartbeat {
    struct channel *channel;
    enum peer_kind kind;
    double timeout;
    double interval;
    heartbeat_callback *callback;
    void *arg;
    struct event *timer;
    pid_t ssh_client; /* or 0 */
    bool under_sshd;

    uint64_t received; /* at the last beat */
    double silent;
    double unanswered; /* the part of the silence that is not excused */
    bool named;
    bool peer_may_stop;
    double warning_left;
};

static void send_heartbeat(const struct heartbeat *heartbeat)
{
    channel_send(heartbeat->channel, &(struct message){.type = MESSAGE_HEARTBEAT,
                                                       .may_stop = heartbeat->warning_left > 0});
}

/* Our last heartbeat is a whole interval old, so it is acknowledged unless the path is cut. With
 * a full window the kernel sends probes instead. */
static bool kernel_answers(const struct heartbeat *heartbeat)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    int fd = connection_descriptor(heartbeat->channel->connection);
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_retransmits == 0 &&
           info.tcpi_probes == 0 && info.tcpi_last_ack_recv <= (info.tcpi_unacked ? 1000 : ~0U);
}

static bool is_excused(const struct heartbeat *heartbeat)
{
    if (heartbeat->kind == PEER_TCP)
        return kernel_answers(heartbeat);
    if (heartbeat->kind == PEER_LOCAL || heartbeat->peer_may_stop)
        return true;
    /* A single beat often passes in silence, and reading /proc is slow. */
    if (heartbeat->unanswered + heartbeat->interval < heartbeat->timeout / 4)
        return false;
    if (heartbeat->ssh_client)
        return ssh_socket_of_client_answers(heartbeat->ssh_client);
    return heartbeat->under_sshd && ssh_socket_of_login_answers();
}

static void beat(void *arg)
{
    struct heartbeat *heartbeat = arg;
    uint64_t received = connection_received(heartbeat->channel->connection);
    bool heard = received != heartbeat->received;
    double silence = heartbeat->silent + heartbeat->interval;
    heartbeat->received = received;
    heartbeat->silent = heard ? 0 : silence;
    heartbeat->unanswered =
        heard || is_excused(heartbeat) ? 0 : heartbeat->unanswered + heartbeat->interval;
    heartbeat->warning_left -= heartbeat->interval;
    send_heartbeat(heartbeat);
    loop_after(heartbeat->timer, heartbeat->interval);

    bool worth_naming = heartbeat->silent >= MIN(NAMED_AFTER_SECONDS, heartbeat->timeout / 2);
    if (heartbeat->unanswered >= heartbeat->timeout) {
        heartbeat->callback(heartbeat->arg, HEARTBEAT_LOST, heartbeat->unanswered);
    } else if (worth_naming != heartbeat->named) {
        heartbeat->named = worth_naming;
        heartbeat->callback(heartbeat->arg, heartbeat->named ? HEARTBEAT_SILENT : HEARTBEAT_BACK,
                            silence);
    }
}

struct heartbeat *heartbeat_create(struct event_base *loop, struct channel *channel,
                                   enum peer_kind kind, double timeout,
                                   heartbeat_callback *callback, void *arg)
{
    struct heartbeat *heartbeat = memory_zeroed(1, sizeof *heartbeat);
    *heartbeat = (struct heartbeat){
        .channel = channel,
        .kind = kind,
        .timeout = timeout,
        .interval = MIN(BEAT_SECONDS, timeout / BEATS_PER_TIMEOUT),
        .callback = callback,
        .arg = arg,
        .timer = loop_timer(loop, beat, heartbeat),
    };
    loop_after(heartbeat->timer, heartbeat->interval);
    return heartbeat;
}

void heartbeat_destroy(struct heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    loop_forget(&heartbeat->timer);
    free(heartbeat);
}

void heartbeat_follow_client(struct heartbeat *heartbeat, pid_t client)
{
    heartbeat->ssh_client = client;
}

void heartbeat_follow_login(struct heartbeat *heartbeat)
{
    heartbeat->under_sshd = true;
}

void heartbeat_receive(struct heartbeat *heartbeat, const struct message *beat)
{
    heartbeat->peer_may_stop = beat->may_stop;
}

void heartbeat_warn(struct heartbeat *heartbeat)
{
    heartbeat->warning_left = WARNING_SECONDS;
    send_heartbeat(heartbeat);
    connection_write_now(heartbeat->channel->connection);
}
