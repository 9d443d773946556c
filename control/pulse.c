#include "control/pulse.h"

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

struct pulse {
    struct channel *channel;
    enum peer_kind kind;
    double timeout;
    double interval;
    pulse_callback *callback;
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

static void send_heartbeat(const struct pulse *pulse)
{
    channel_send(pulse->channel,
                 &(struct message){.type = MESSAGE_HEARTBEAT, .may_stop = pulse->warning_left > 0});
}

/* Our last heartbeat is a whole interval old, so it is acknowledged unless the path is cut. With
 * a full window the kernel sends probes instead. */
static bool kernel_answers(const struct pulse *pulse)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    int fd = connection_descriptor(pulse->channel->connection);
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 && info.tcpi_retransmits == 0 &&
           info.tcpi_probes == 0 && info.tcpi_last_ack_recv <= (info.tcpi_unacked ? 1000 : ~0U);
}

static bool is_excused(const struct pulse *pulse)
{
    if (pulse->kind == PEER_TCP)
        return kernel_answers(pulse);
    if (pulse->kind == PEER_LOCAL || pulse->peer_may_stop)
        return true;
    /* A single beat often passes in silence, and reading /proc is slow. */
    if (pulse->unanswered + pulse->interval < pulse->timeout / 4)
        return false;
    if (pulse->ssh_client)
        return ssh_socket_of_client_answers(pulse->ssh_client);
    return pulse->under_sshd && ssh_socket_of_login_answers();
}

static void beat(void *arg)
{
    struct pulse *pulse = arg;
    uint64_t received = connection_received(pulse->channel->connection);
    bool heard = received != pulse->received;
    double silence = pulse->silent + pulse->interval;
    pulse->received = received;
    pulse->silent = heard ? 0 : silence;
    pulse->unanswered = heard || is_excused(pulse) ? 0 : pulse->unanswered + pulse->interval;
    pulse->warning_left -= pulse->interval;
    send_heartbeat(pulse);
    loop_after(pulse->timer, pulse->interval);

    bool worth_naming = pulse->silent >= MIN(NAMED_AFTER_SECONDS, pulse->timeout / 2);
    if (pulse->unanswered >= pulse->timeout) {
        pulse->callback(pulse->arg, PULSE_LOST, pulse->unanswered);
    } else if (worth_naming != pulse->named) {
        pulse->named = worth_naming;
        pulse->callback(pulse->arg, pulse->named ? PULSE_SILENT : PULSE_BACK, silence);
    }
}

struct pulse *pulse_create(struct event_base *loop, struct channel *channel, enum peer_kind kind,
                           double timeout, pulse_callback *callback, void *arg)
{
    struct pulse *pulse = memory_zeroed(1, sizeof *pulse);
    *pulse = (struct pulse){
        .channel = channel,
        .kind = kind,
        .timeout = timeout,
        .interval = MIN(BEAT_SECONDS, timeout / BEATS_PER_TIMEOUT),
        .callback = callback,
        .arg = arg,
        .timer = loop_timer(loop, beat, pulse),
    };
    loop_after(pulse->timer, pulse->interval);
    return pulse;
}

void pulse_destroy(struct pulse *pulse)
{
    if (!pulse)
        return;
    loop_forget(&pulse->timer);
    free(pulse);
}

void pulse_follow_client(struct pulse *pulse, pid_t client)
{
    pulse->ssh_client = client;
}

void pulse_follow_login(struct pulse *pulse)
{
    pulse->under_sshd = true;
}

void pulse_hear(struct pulse *pulse, const struct message *heartbeat)
{
    pulse->peer_may_stop = heartbeat->may_stop;
}

void pulse_warn(struct pulse *pulse)
{
    pulse->warning_left = WARNING_SECONDS;
    send_heartbeat(pulse);
    connection_write_now(pulse->channel->connection);
}
