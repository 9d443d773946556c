#include "hydra_proxy/proxy.h"

#include "base/memory.h"
#include "base/text.h"
#include "bootstrap/launcher.h"
#include "hydra_proxy/check_in.h"
#include "hydra_proxy/echoes.h"
#include "hydra_proxy/leftovers.h"
#include "hydra_proxy/peek.h"
#include "hydra_proxy/ranks.h"
#include "process/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where nodes may not log in to each other, the packets are often just dropped. Giving up early
 * leaves mpiexec the time to start the child itself. */
#define CHILD_START_SECONDS 10.0
#define LEFTOVER_POLL_SECONDS 0.05

enum phase {
    PHASE_UNCONFIGURED,
    PHASE_RUNNING,
    PHASE_ENDING,   /* until the ranks, the child proxies and the leftovers are gone */
    PHASE_DRAINING, /* until the parent has taken all output */
    PHASE_DONE,     /* until our last message is written */
};

struct proxy {
    struct node node;
    const struct proxy_origin *origin;
    enum phase phase;
    pid_t watcher; /* our parent process, which cleans up if we are killed */
    bool orphaned;
    struct error why_orphaned;

    struct event *signals;
    struct echoes *echoes;
    struct pulse *pulse;
    struct event *poll;
    struct links *links;
    struct ranks_context parts;
    struct ranks *ranks;
    struct leftovers leftovers;
};

/* ---- ending ---- */

static bool node_is_clean(struct proxy *proxy)
{
    bool ranks_may_live = proxy->leftovers.how != ENDING_KILL && ranks_running(proxy->ranks) > 0;
    if (ranks_may_live || !links_all_closed(proxy->links))
        return false;
    if (leftovers_settle(&proxy->leftovers))
        return true;
    loop_after(proxy->poll, LEFTOVER_POLL_SECONDS);
    return false;
}

/* The one place where an ending makes progress. */
static void advance(void *arg)
{
    struct proxy *proxy = arg;
    if (proxy->phase == PHASE_ENDING && node_is_clean(proxy)) {
        output_close_pipes(proxy->parts.output);
        scratch_remove(&proxy->node.scratch);
        proxy->phase = PHASE_DRAINING;
    }
    if (proxy->phase == PHASE_DRAINING &&
        (proxy->orphaned || output_is_all_sent(proxy->parts.output))) {
        channel_send(&proxy->node.parent, &(struct message){.type = MESSAGE_DONE});
        proxy->phase = PHASE_DONE;
    }
    if (proxy->phase == PHASE_DONE &&
        (proxy->orphaned || connection_backlog(proxy->node.parent.connection) == 0))
        event_base_loopbreak(proxy->node.loop);
}

static void advance_soon(void *arg)
{
    struct proxy *proxy = arg;
    if (proxy->phase >= PHASE_ENDING)
        loop_soon(proxy->poll);
}

/* A scheduler may have sent the same signal to mpiexec and to the ranks. */
static void pass_on_signal(const struct proxy *proxy, int number)
{
    bool is_urgent = number == SIGKILL || number == SIGTSTP || number == SIGCONT;
    if (proxy->origin->parent == PEER_TCP && !is_urgent)
        echoes_request(proxy->echoes, number);
    else
        ranks_signal(proxy->ranks, number);
}

static void end_job(struct proxy *proxy, enum ending how, int signal)
{
    if (how <= proxy->leftovers.how || proxy->phase > PHASE_ENDING)
        return;
    proxy->phase = PHASE_ENDING;
    ranks_stop_starting(proxy->ranks);
    pid_t *groups = ranks_groups(proxy->ranks);
    leftovers_begin(&proxy->leftovers, how, signal, groups, ranks_running(proxy->ranks));
    free(groups);
    pass_on_signal(proxy, how == ENDING_SIGNAL ? signal : SIGKILL);
    if (how == ENDING_SIGNAL) /* a stopped rank could not act on it */
        ranks_signal(proxy->ranks, SIGCONT);
    advance_soon(proxy);
}

/* With nobody to report to, all that is left to do is to leave nothing behind. */
static void become_orphan(struct proxy *proxy, const char *why)
{
    if (proxy->orphaned)
        return;
    proxy->orphaned = true;
    error_set(&proxy->why_orphaned, "%s", why);
    pulse_destroy(proxy->pulse);
    proxy->pulse = NULL;
    channel_close(&proxy->node.parent);
    if (proxy->phase == PHASE_UNCONFIGURED) {
        proxy->phase = PHASE_DONE;
    } else {
        links_broadcast(proxy->links,
                        &(struct message){.type = MESSAGE_END, .end.how = ENDING_KILL});
        links_give_credit(proxy->links);
        end_job(proxy, ENDING_KILL, 0);
    }
    advance_soon(proxy);
}

/* ---- from child proxies ---- */

static void hand_back(struct proxy *proxy, const struct tree *nodes)
{
    struct buffer packed = {0};
    tree_pack(&packed, nodes);
    struct message message = {.type = MESSAGE_UNREACHABLE, .unreachable = buffer_bytes(&packed)};
    channel_send(&proxy->node.parent, &message);
    buffer_free(&packed);
    for (size_t i = 0; i < nodes->count; i++)
        nodeset_remove(&proxy->node.reach, nodes->nodes[i].id);
    wireup_reach_shrank(proxy->parts.wireup);
}

static int on_handed_back(struct proxy *proxy, uint32_t child, struct bytes packed,
                          struct error *err)
{
    struct tree nodes;
    int result = links_take_back(proxy->links, child, packed, &nodes, err);
    if (result == 0)
        hand_back(proxy, &nodes);
    tree_free(&nodes);
    return result;
}

static void on_crossing(struct proxy *proxy, const struct message *message)
{
    if (message->modex.to == proxy->node.id)
        pmix_door_deliver(proxy->parts.pmix, message);
    else
        node_send_across(&proxy->node, proxy->links, message);
}

static int on_child_message(void *arg, uint32_t child, const struct message *message,
                            struct error *err)
{
    struct proxy *proxy = arg;
    if (message_check_proc(message, &proxy->node.roster, err) < 0)
        return -1;
    switch (message->type) {
    case MESSAGE_MODEX_REQUEST:
    case MESSAGE_MODEX_REPLY:
        on_crossing(proxy, message);
        return 0;
    case MESSAGE_OUTPUT:
        if (!proxy->orphaned)
            output_pass_on(proxy->parts.output, message);
        return 0;
    case MESSAGE_FENCE_ARRIVE:
        if (!wireup_child_arrived(proxy->parts.wireup, child, message))
            return error_set(err, "an arrival that fits no fence");
        return 0;
    case MESSAGE_RANK_ENDED:
        wireup_rank_ended(proxy->parts.wireup, message);
        return 0;
    case MESSAGE_UNREACHABLE:
        return on_handed_back(proxy, child, message->unreachable, err);
    default:
        channel_send(&proxy->node.parent, message);
        return 0;
    }
}

static bool has_room(void *arg, enum stream stream)
{
    const struct proxy *proxy = arg;
    return proxy->orphaned || output_has_room(proxy->parts.output, stream);
}

static void on_unreachable(void *arg, const struct tree *branch, const char *why UNUSED)
{
    hand_back(arg, branch);
}

static void on_lost(void *arg, uint32_t node, const char *why)
{
    struct proxy *proxy = arg;
    channel_send(&proxy->node.parent,
                 &(struct message){.type = MESSAGE_NODE_LOST, .node = {.id = node, .text = why}});
}

static void on_notice(void *arg, uint32_t node, const char *text)
{
    struct proxy *proxy = arg;
    channel_send(&proxy->node.parent,
                 &(struct message){.type = MESSAGE_NOTICE, .node = {.id = node, .text = text}});
}

static const struct links_host links_host = {
    .message = on_child_message,
    .has_room = has_room,
    .unreachable = on_unreachable,
    .lost = on_lost,
    .notice = on_notice,
    .all_closed = advance_soon,
};

/* ---- from the parent ---- */

static void answer(const struct proxy *proxy, struct proc proc, uint32_t call, bool ok,
                   struct bytes value)
{
    if (call & PMIX_HOST_CALL) {
        pmix_door_answer(proxy->parts.pmix, call, ok, value);
        return;
    }
    char *text = value.data ? text_from_bytes(value) : NULL;
    pmi_service_answer(proxy->parts.pmi, proc, call, ok, text);
    free(text);
}

static void on_answer(void *arg, struct proc proc, uint32_t call, struct bytes value)
{
    answer(arg, proc, call, true, value);
}

static void on_pulse(void *arg, enum pulse_news news, double seconds UNUSED)
{
    if (news == PULSE_LOST)
        become_orphan(arg, "our parent has been silent for the --node-timeout");
}

static bool create_parts(struct proxy *proxy, const struct setup *setup)
{
    struct node *node = &proxy->node;
    struct links_config config = {
        .loop = node->loop,
        .starter = &node->starter,
        .trust = proxy->origin->parent == PEER_TCP ? &proxy->origin->trust : NULL,
        .setup = *setup,
        .start_timeout = MIN(CHILD_START_SECONDS, setup->launch_timeout_ms / 1e3 / 3),
        .watching = true,
    };
    proxy->links = links_create(&config, &links_host, proxy);
    if (!proxy->links)
        return false;
    proxy->pulse = pulse_create(node->loop, &node->parent, proxy->origin->parent,
                                setup->node_timeout_ms / 1e3, on_pulse, proxy);
    struct ranks_context *parts = &proxy->parts;
    parts->node = node;
    parts->wireup = wireup_create(node, proxy->links, on_answer, proxy);
    parts->machine = machine_create(node);
    parts->pmi = pmi_service_create(node, parts->wireup, parts->machine);
    parts->input = input_create(node, (int)setup->stdin_fd);
    parts->output = output_create(node);
    parts->pmix = pmix_door_create(&(struct pmix_host_context){node, proxy->links, parts->wireup,
                                                               parts->output, parts->machine});
    proxy->ranks = ranks_create(parts);
    proxy->leftovers = (struct leftovers){.node = node, .output = parts->output};
    return true;
}

static int configure(struct proxy *proxy, const struct setup *setup, struct error *err)
{
    struct node *node = &proxy->node;
    struct tree nodes;
    if (setup->launcher >= LAUNCHER_KIND_COUNT || setup->fanout == 0 ||
        setup->node_timeout_ms == 0 || !tree_unpack(setup->nodes, &nodes))
        return error_set(err, "a malformed 'setup' message");
    node->id = nodes.nodes[0].id;
    node->name = text_copy(nodes.nodes[0].name);
    node->other_user = nodes.nodes[0].user;
    for (size_t i = 0; i < nodes.count; i++)
        nodeset_append(&node->reach, nodes.nodes[i].id);
    signals_ignore_exactly(setup->ignored_signals);
    umask(setup->umask);

    bool created = create_parts(proxy, setup);
    if (created) {
        proxy->phase = PHASE_RUNNING;
        links_start(proxy->links, &(struct tree){nodes.nodes + 1, nodes.count - 1}, setup->fanout);
    }
    tree_free(&nodes);
    return created ? 0 : error_set(err, "a 'setup' message with no agent");
}

static int add_job(struct proxy *proxy, struct bytes packed, struct error *err)
{
    struct job_spec *spec = job_spec_unpack(packed);
    if (!spec || !job_spec_is_complete(spec) || spec->id != proxy->node.roster.count) {
        job_spec_destroy(spec);
        return error_set(err, "a malformed 'job' message");
    }
    roster_add(&proxy->node.roster, spec);
    wireup_add_job(proxy->parts.wireup, spec);
    ranks_add_job(proxy->ranks, spec);
    return 0;
}

static int survey(struct proxy *proxy, struct bytes packed, struct error *err)
{
    struct job_spec *spec = job_spec_unpack(packed);
    bool sound = spec && spec->apps[0].wdir;
    if (sound)
        machine_report_slots(proxy->parts.machine, spec);
    job_spec_destroy(spec);
    return sound ? 0 : error_set(err, "a malformed 'survey' message");
}

static int obey(struct proxy *proxy, const struct message *message, struct error *err)
{
    const struct ranks_context *parts = &proxy->parts;
    switch (message->type) {
    case MESSAGE_HEARTBEAT:
        pulse_hear(proxy->pulse, message);
        return 0;
    case MESSAGE_OUTPUT_CREDIT:
        output_add_credit(parts->output, message->credit.stream, message->credit.amount);
        links_give_credit(proxy->links);
        return 0;
    case MESSAGE_FENCE_RELEASE:
        return wireup_release(parts->wireup, message) ? 0 : error_set(err, "a stray release");
    case MESSAGE_JOB:
        return add_job(proxy, message->job, err);
    case MESSAGE_SURVEY:
        return survey(proxy, message->job, err);
    case MESSAGE_RANK_EVENT:
    case MESSAGE_EVENT:
        pmix_door_deliver(parts->pmix, message);
        return 0;
    case MESSAGE_MODEX_REQUEST:
    case MESSAGE_MODEX_REPLY:
        on_crossing(proxy, message);
        return 0;
    case MESSAGE_SIGNAL:
        pass_on_signal(proxy, (int)message->signal);
        return 0;
    case MESSAGE_RANK_LEFT:
        wireup_rank_left(parts->wireup, message->proc, message->died);
        if (message->died)
            ranks_announce_death(proxy->ranks, message->proc.job);
        return 0;
    case MESSAGE_END:
        end_job(proxy, message->end.how, (int)message->end.signal);
        return 0;
    case MESSAGE_STDIN:
        input_feed(parts->input, message->proc.rank, message->input);
        return 0;
    case MESSAGE_REPLY:
        answer(proxy, message->proc, message->reply.call, message->reply.ok, message->reply.value);
        return 0;
    default:
        return error_set(err, "a message that a parent may not send now");
    }
}

static int on_parent_message(struct proxy *proxy, const struct message *message, struct error *err)
{
    if (proxy->phase == PHASE_UNCONFIGURED)
        return message->type == MESSAGE_SETUP ? configure(proxy, &message->setup, err)
                                              : error_set(err, "a message before 'setup'");
    if (message_check_proc(message, &proxy->node.roster, err) < 0)
        return -1;
    enum route route = message_route(message->type);
    if (route == ROUTE_ALL)
        links_broadcast(proxy->links, message);
    uint32_t node =
        route == ROUTE_RANK ? roster_node_of(&proxy->node.roster, message->proc) : proxy->node.id;
    if (node == proxy->node.id)
        return obey(proxy, message, err);
    links_send(proxy->links, node, message);
    return 0;
}

static void on_parent(void *arg)
{
    struct proxy *proxy = arg;
    struct message message;
    struct error err;
    enum decode result;
    while ((result = channel_receive(&proxy->node.parent, &message, &err)) == DECODE_OK) {
        if (on_parent_message(proxy, &message, &err) < 0)
            break;
    }
    if (result != DECODE_NEED_MORE) {
        error_prefix(&err, "our parent broke the protocol");
        become_orphan(proxy, err.text);
    } else if (connection_ended(proxy->node.parent.connection)) {
        become_orphan(proxy, "");
    } else if (proxy->phase > PHASE_ENDING) {
        advance_soon(proxy);
    }
}

/* ---- the process ---- */

static void reap(struct proxy *proxy)
{
    int status;
    for (pid_t pid; proxy->ranks && (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (!ranks_reaped(proxy->ranks, pid, status))
            links_reaped(proxy->links, pid, status);
    }
    if (getppid() != proxy->watcher)
        become_orphan(proxy, "");
    else if (proxy->ranks && ranks_running(proxy->ranks) == 0)
        advance_soon(proxy);
}

static void signal_ranks(void *arg, int number)
{
    const struct proxy *proxy = arg;
    ranks_signal(proxy->ranks, number);
}

static void on_ending_signal(struct proxy *proxy, int number)
{
    if (proxy->phase == PHASE_UNCONFIGURED) {
        become_orphan(proxy, "");
        return;
    }
    struct message message = {.type = MESSAGE_NODE_SIGNALLED};
    message.node.id = proxy->node.id;
    message.node.signal = (uint32_t)number;
    channel_send(&proxy->node.parent, &message);
}

static void on_signal(void *arg)
{
    struct proxy *proxy = arg;
    struct arrived_signal arrived = signals_next(event_get_fd(proxy->signals));
    echoes_note(proxy->echoes, arrived.number, arrived.at_guard);
    switch (arrived.number) {
    case SIGCHLD:
        reap(proxy);
        break;
    case SIGINT:
    case SIGTERM:
    case SIGHUP:
    case SIGQUIT:
        on_ending_signal(proxy, arrived.number);
        break;
    case SIGUSR1:
    case SIGUSR2:
        if (arrived.at_guard && proxy->ranks)
            echoes_request(proxy->echoes, arrived.number);
        break;
    case SIGTSTP: /* a scheduler is suspending the job, and SIGSTOP will follow */
        if (proxy->pulse) {
            pulse_warn(proxy->pulse);
            links_warn_of_stop(proxy->links);
        }
        break;
    default:
        break;
    }
}

/* Moves an end of the channel away from FD, where a library might read or print. */
static int take_over(int fd, int replacement)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    fcntl(moved, F_SETFL, O_NONBLOCK);
    dup2(replacement, fd);
    return moved;
}

static int open_channel_on_stdio(struct proxy *proxy, struct error *err)
{
    struct node *node = &proxy->node;
    int from_parent = take_over(STDIN_FILENO, node->starter.null_fd);
    int to_parent = take_over(STDOUT_FILENO, STDERR_FILENO);
    if (from_parent < 0 || to_parent < 0)
        return error_from_errno(err, "cannot move the channel");
    setsockopt(to_parent, SOL_SOCKET, SO_SNDBUF, &(int){PEEK_PIPE_SIZE}, sizeof(int));
    channel_open(&node->parent, node->loop, from_parent, to_parent, on_parent, proxy);
    channel_greet(node->parent.connection);
    return 0;
}

static int open_channel_by_calling(struct proxy *proxy, struct error *err)
{
    const struct proxy_origin *origin = proxy->origin;
    struct connection *parent = check_in(proxy->node.loop, &origin->ticket, &origin->trust, err);
    if (!parent)
        return -1;
    channel_adopt(&proxy->node.parent, parent, on_parent, proxy);
    return 0;
}

static int open_proxy(struct proxy *proxy, struct error *err)
{
    const int handled[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                           SIGUSR1, SIGUSR2, SIGTSTP, SIGNAL_FROM_GUARD};
    struct node *node = &proxy->node;
    int signal_fd = signals_open(handled, COUNT_OF(handled), err);
    if (signal_fd < 0 || starter_init(&node->starter, err) < 0 ||
        scratch_choose(&node->scratch, err) < 0)
        return -1;
    /* The death of our watcher then wakes us as that of a child does. */
    proxy->watcher = getppid();
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    node->loop = loop_create(err);
    if (!node->loop)
        return -1;
    proxy->signals = loop_watch(node->loop, signal_fd, on_signal, proxy);
    proxy->echoes = echoes_create(node->loop, signal_ranks, proxy);
    proxy->poll = loop_timer(node->loop, advance, proxy);
    return proxy->origin->parent == PEER_TCP ? open_channel_by_calling(proxy, err)
                                             : open_channel_on_stdio(proxy, err);
}

/* False if libpmix is still running, and so nothing could be freed. */
static bool close_proxy(struct proxy *proxy)
{
    scratch_free(&proxy->node.scratch);
    if (!pmix_door_destroy(proxy->parts.pmix))
        return false;
    leftovers_free(&proxy->leftovers);
    ranks_destroy(proxy->ranks);
    output_destroy(proxy->parts.output);
    input_destroy(proxy->parts.input);
    pmi_service_destroy(proxy->parts.pmi);
    machine_destroy(proxy->parts.machine);
    wireup_destroy(proxy->parts.wireup);
    links_destroy(proxy->links);
    pulse_destroy(proxy->pulse);
    echoes_destroy(proxy->echoes);
    channel_close(&proxy->node.parent);
    loop_forget(&proxy->poll);
    loop_forget(&proxy->signals);
    loop_destroy(proxy->node.loop);
    roster_free(&proxy->node.roster);
    nodeset_free(&proxy->node.reach);
    starter_free(&proxy->node.starter);
    free(proxy->node.name);
    return true;
}

int proxy_run(const struct proxy_origin *origin)
{
    struct proxy proxy = {.origin = origin};
    struct error err = {""};
    bool failed = open_proxy(&proxy, &err) < 0;
    if (!failed) {
        event_base_dispatch(proxy.node.loop);
        err = proxy.why_orphaned;
        failed = proxy.orphaned && (proxy.leftovers.how != ENDING_SUCCESS || err.text[0]);
    }
    if (err.text[0])
        fprintf(stderr, "hydra_proxy: %s\n", err.text);
    if (!close_proxy(&proxy))
        _exit(failed);
    return failed;
}
