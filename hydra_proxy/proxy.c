#include "hydra_proxy/proxy.h"

#include "base/memory.h"
#include "bootstrap/allocation/allocation.h"
#include "hydra_proxy/check_in.h"
#include "hydra_proxy/from_parent.h"
#include "hydra_proxy/shutdown.h"
#include "hydra_proxy/stdio/pipe_scan.h"
#include "process/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_scheduled(const struct proxy *proxy)
{
    return proxy->origin->parent == PEER_TCP || scheduler_is_present(environ);
}

/* A scheduler may have sent the same signal to mpiexec and to the ranks. */
void proxy_pass_on_signal(const struct proxy *proxy, int number)
{
    bool is_urgent = number == SIGKILL || number == SIGTSTP || number == SIGCONT;
    if (!is_urgent && is_scheduled(proxy))
        signal_dedup_request(proxy->signal_dedup, number);
    else
        ranks_signal(proxy->ranks, number);
}

void proxy_route_modex(struct proxy *proxy, const struct message *message)
{
    if (message->modex.to == proxy->node.id)
        pmix_listener_deliver(proxy->parts.pmix, message);
    else
        node_route_modex(&proxy->node, proxy->children, message);
}

static void reap(struct proxy *proxy)
{
    int status;
    struct rusage usage;
    for (pid_t pid; proxy->ranks && (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        inspector_reaped(proxy->inspector, pid);
        tunnels_reaped(proxy->tunnels, pid);
        if (!ranks_reaped(proxy->ranks, pid, status, &usage))
            children_reaped(proxy->children, pid, status);
    }
    if (getppid() != proxy->reaper)
        shutdown_without_parent(proxy, "");
    else if (proxy->ranks && ranks_running(proxy->ranks) == 0)
        shutdown_advance_soon(proxy);
}

static void signal_ranks(void *arg, int number)
{
    const struct proxy *proxy = arg;
    ranks_signal(proxy->ranks, number);
}

static void on_ending_signal(struct proxy *proxy, int number)
{
    if (proxy->phase == PHASE_UNCONFIGURED) {
        shutdown_without_parent(proxy, "");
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
    signal_dedup_note(proxy->signal_dedup, arrived.number, arrived.at_guard);
    if (arrived.at_guard && arrived.number)
        tunnels_relay_signal(proxy->tunnels, arrived.number);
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
            signal_dedup_request(proxy->signal_dedup, arrived.number);
        break;
    case SIGTSTP: /* a scheduler is suspending the job, and SIGSTOP will follow */
        if (proxy->heartbeat) {
            heartbeat_warn(proxy->heartbeat);
            children_warn_of_stop(proxy->children);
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
    int input = take_over(STDIN_FILENO, node->starter.null_fd);
    int output = take_over(STDOUT_FILENO, STDERR_FILENO);
    if (input < 0 || output < 0)
        return error_from_errno(err, "cannot move the channel");
    setsockopt(output, SOL_SOCKET, SO_SNDBUF, &(int){PIPE_SCAN_SIZE}, sizeof(int));
    channel_open(&node->parent, node->loop, input, output, from_parent_read, proxy);
    channel_greet(node->parent.connection);
    return 0;
}

static int open_channel_over_tcp(struct proxy *proxy, struct error *err)
{
    const struct proxy_origin *origin = proxy->origin;
    struct connection *parent =
        check_in(proxy->node.loop, &origin->proxy_args, &origin->secret, err);
    if (!parent)
        return -1;
    channel_adopt(&proxy->node.parent, parent, from_parent_read, proxy);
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
    /* The death of our reaper then wakes us as that of a child does. */
    proxy->reaper = getppid();
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    node->loop = loop_create(err);
    if (!node->loop)
        return -1;
    proxy->signals = loop_watch(node->loop, signal_fd, on_signal, proxy);
    proxy->signal_dedup = signal_dedup_create(node->loop, signal_ranks, proxy);
    proxy->poll = loop_timer(node->loop, shutdown_advance, proxy);
    return proxy->origin->parent == PEER_TCP ? open_channel_over_tcp(proxy, err)
                                             : open_channel_on_stdio(proxy, err);
}

/* False if libpmix is still running, and so nothing could be freed. */
static bool close_proxy(struct proxy *proxy)
{
    scratch_free(&proxy->node.scratch);
    if (!pmix_listener_destroy(proxy->parts.pmix))
        return false;
    orphans_free(&proxy->orphans);
    tunnels_destroy(proxy->tunnels);
    inspector_destroy(proxy->inspector);
    ranks_destroy(proxy->ranks);
    bcast_copies_destroy(proxy->parts.bcast);
    ml_server_free(&proxy->ml_server);
    output_destroy(proxy->parts.output);
    input_destroy(proxy->parts.input);
    pmi_service_destroy(proxy->parts.pmi);
    node_topology_destroy(proxy->parts.node_topology);
    wireup_destroy(proxy->parts.wireup);
    children_destroy(proxy->children);
    heartbeat_destroy(proxy->heartbeat);
    signal_dedup_destroy(proxy->signal_dedup);
    channel_close(&proxy->node.parent);
    merger_destroy(proxy->merger);
    loop_forget(&proxy->poll);
    loop_forget(&proxy->signals);
    loop_destroy(proxy->node.loop);
    job_table_free(&proxy->node.job_table);
    idset_free(&proxy->node.subtree);
    starter_free(&proxy->node.starter);
    free(proxy->node.profile);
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
        err = proxy.why_parent_lost;
        failed = proxy.parent_lost && (proxy.orphans.how != ENDING_SUCCESS || err.text[0]);
    }
    if (err.text[0])
        fprintf(stderr, "hydra_proxy: %s\n", err.text);
    /* The node is clean. If our exit is slow, the parent kills our guard, and we must not stay
     * behind to be taken for a rank's leftover. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!close_proxy(&proxy))
        _exit(failed);
    return failed;
}
