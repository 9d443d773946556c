#include "mpiexec/pool/pool.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/user_socket.h"
#include "mpiexec/pool/agents.h"
#include "mpiexec/pool/server.h"
#include "process/descriptors.h"
#include "process/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME_JOBS_SECONDS 3.0

/* For an mpiexec that the command has left in the background, and that is yet to reach us. */
#define LINGER_SECONDS 2.0

/* Jobs that stop with us must first get the news through to their nodes. */
#define STOP_DELAY_SECONDS 0.3

/* For a reader of our last messages that has stopped reading. */
#define STALL_SECONDS 1.0

struct pool {
    struct event_base *loop;
    struct starter starter;
    struct console *console;
    struct pool_command command;
    struct agents agents;
    int listener;               /* until the server has it */
    struct pool_server *server; /* once the agents are up */
    struct event *signals;
    struct event *name_jobs;
    struct event *stop;
    struct event *descendants_gone; /* of the command; NULL once we no longer wait for that */
    struct event *linger;

    bool has_failed; /* before the command ran */
    int status;
    int command_signal;           /* that it died of */
    struct arrived_signal ending; /* the last signal that asked us to end */
};

static void say(void *arg, const char *text)
{
    const struct pool *pool = arg;
    console_say(pool->console, text);
}

/* The only function that ends the agents in the normal way, and the loop. */
static void advance(void *arg)
{
    struct pool *pool = arg;
    if (pool->command.pid)
        return;
    if (pool->server && pool_server_count_jobs(pool->server) == 0) {
        if (pool->descendants_gone && !pool->ending.number && !pool->command_signal) {
            loop_after(pool->linger, LINGER_SECONDS);
            return;
        }
        pool_server_interrupt(pool->server, 0);
        agents_end(&pool->agents, ENDING_SUCCESS);
        event_del(pool->name_jobs);
    }
    if (!agents_have_ended(&pool->agents))
        return;
    console_drop_if_stalled(pool->console, STALL_SECONDS);
    if (console_is_idle(pool->console))
        event_base_loopbreak(pool->loop);
}

static void stop_lingering(void *arg)
{
    struct pool *pool = arg;
    loop_forget(&pool->descendants_gone);
    advance(pool);
}

static void on_lingered(void *arg)
{
    const struct pool *pool = arg;
    if (pool_server_count_jobs(pool->server) == 0)
        stop_lingering(arg);
}

static void give_up(struct pool *pool, int status)
{
    if (!pool->has_failed)
        pool->status = status;
    pool->has_failed = true;
    pool_command_close(&pool->command);
    agents_end(&pool->agents, ENDING_KILL);
}

/* ---- agents ---- */

static void on_ready(void *arg)
{
    static const struct pool_server_host server_host = {say, advance};
    struct pool *pool = arg;
    struct agents *agents = &pool->agents;
    pool->server = pool_server_create(pool->loop, pool->listener, agents->run.children,
                                      agents->allocator, &agents->offer, &server_host, pool);
    pool->listener = -1;
    agents->allocator = (struct allocator){0};
    pool->descendants_gone = loop_watch(pool->loop, pool->command.socket, stop_lingering, pool);
    pool_command_release(&pool->command);
}

static void on_failed(void *arg, const char *why)
{
    struct pool *pool = arg;
    if (!pool->has_failed)
        say(pool, why);
    if (!pool->server)
        give_up(pool, 1);
}

static void on_lost(void *arg, uint32_t node, const char *why)
{
    struct pool *pool = arg;
    struct error text;
    error_set(&text, "the pool has lost %s: %s", pool->agents.offer.nodes[node].name, why);
    say(pool, text.text);
    if (pool->server)
        pool_server_lose_node(pool->server, node, why);
}

/* Its jobs have the signal too. If a scheduler is ending the whole allocation, so have we. */
static void on_node_signalled(void *arg, uint32_t node, int number)
{
    struct pool *pool = arg;
    if (!pool->server || !pool_server_retire_node(pool->server, node) || pool->ending.number)
        return;
    struct error text;
    error_set(&text, "the agent on %s got %s, so the pool starts no more jobs there",
              pool->agents.offer.nodes[node].name, signals_name(number).text);
    say(pool, text.text);
}

static void on_tunnel_message(void *arg, uint32_t node, const struct message *message)
{
    struct pool *pool = arg;
    if (pool->server)
        pool_server_receive(pool->server, node, message);
}

static const struct agents_host agents_host = {
    on_ready, on_failed, on_lost, on_node_signalled, on_tunnel_message, say, advance,
};

/* ---- the command, and signals ---- */

static void name_jobs(void *arg)
{
    struct pool *pool = arg;
    uint32_t count = pool_server_count_jobs(pool->server);
    struct error text;
    error_set(&text, "the pool's command has ended; waiting for %u job%s that it has left", count,
              text_plural(count));
    if (count > 0)
        say(pool, text.text);
}

/* Jobs that a command leaves running go on, unless it was interrupted. */
static void on_command_ended(struct pool *pool, int wait_status)
{
    pool->command.pid = 0;
    int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    int status = signals_shell_status(wait_status);
    if (!pool->has_failed)
        pool->command_signal = signal;
    if (!pool->server) {
        give_up(pool, status);
        return;
    }
    pool->status = status;
    loop_after(pool->name_jobs, NAME_JOBS_SECONDS);
    if (pool->ending.number)
        pool_server_interrupt(pool->server, pool->ending.from_terminal ? 0 : pool->ending.number);
    else if (signal)
        pool_server_interrupt(pool->server, SIGTERM);
}

static void reap(struct pool *pool)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == pool->command.pid)
            on_command_ended(pool, status);
        else
            agents_reaped(&pool->agents, pid, status);
    }
    advance(pool);
}

/* A signal is the command's for as long as that runs, and then the jobs'. A terminal sends its
 * hang-up only to the leader of its session, which we may be. */
static void pass_on(struct pool *pool, struct arrived_signal signal)
{
    bool asks_to_end = signal.number != SIGUSR1 && signal.number != SIGUSR2;
    signal.from_terminal &= signal.number != SIGHUP;
    if (asks_to_end)
        pool->ending = signal;
    if (pool->command.pid && !signal.from_terminal)
        kill(pool->command.pid, signal.number);
    if (pool->command.pid || !asks_to_end)
        return;
    if (pool->server && pool_server_count_jobs(pool->server) > 0)
        pool_server_interrupt(pool->server, signal.number);
    else
        agents_end(&pool->agents, ENDING_KILL);
}

static void stop(void *arg)
{
    const struct pool *pool = arg;
    children_warn_of_stop(pool->agents.run.children);
    signals_act_by_default(SIGTSTP);
}

static void on_signal(void *arg)
{
    struct pool *pool = arg;
    struct arrived_signal signal = signals_next(event_get_fd(pool->signals));
    if (signal.number == SIGCHLD)
        reap(pool);
    else if (signal.number == SIGTSTP)
        loop_after(pool->stop, STOP_DELAY_SECONDS);
    else if (signal.number == SIGCONT)
        event_del(pool->stop);
    else if (signal.number)
        pass_on(pool, signal);
}

/* ---- the whole ---- */

static void on_write_failed(void *arg UNUSED, const char *stream UNUSED, int error UNUSED)
{
}

static int open_loop(struct pool *pool, const struct job_config *config, struct error *err)
{
    static const int handled[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT,
                                  SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT};
    static const struct console_host console_host = {advance, on_write_failed};
    int signal_fd = signals_open(handled, COUNT_OF(handled), err);
    if (signal_fd < 0 || starter_init(&pool->starter, err) < 0)
        return -1;
    pool->loop = loop_create(err);
    if (!pool->loop)
        return -1;
    pool->signals = loop_watch(pool->loop, signal_fd, on_signal, pool);
    pool->name_jobs = loop_timer(pool->loop, name_jobs, pool);
    pool->stop = loop_timer(pool->loop, stop, pool);
    pool->linger = loop_timer(pool->loop, on_lingered, pool);
    pool->console = console_create(pool->loop, &console_host, pool, err);
    trace_start(config->trace_topics, "pool", &console_trace_sink, pool->console);
    return pool->console ? 0 : -1;
}

static int open_pool(struct pool *pool, const struct job_config *config, pool_body *body, void *arg,
                     struct error *err)
{
    char *stem = user_socket_name(POOL_SOCKET_PREFIX);
    char *name = text_format("%s" POOL_SOCKET_SUFFIX, stem, PROTOCOL_VERSION);
    int result = pool_command_fork(&pool->command, config, name, body, arg, err);
    if (result == 0 && (pool->listener = user_socket_listen(name)) < 0)
        result = error_from_errno(err, "cannot open the pool's socket");
    free(name);
    free(stem);
    descriptors_hide_inherited();
    if (result < 0 || open_loop(pool, config, err) < 0)
        return -1;
    return agents_start(&pool->agents, pool->loop, &pool->starter, config, err);
}

int pool_run(const struct job_config *config, struct pool_hosts *hosts, pool_body *body, void *arg,
             int *signal, struct error *err)
{
    struct pool pool = {
        .agents = {hosts, &agents_host, .arg = &pool}, .listener = -1, .status = -1};
    if (open_pool(&pool, config, body, arg, err) == 0) {
        reap(&pool); /* the command may have died before we watched for that */
        event_base_dispatch(pool.loop);
    }
    *signal = pool.command_signal;
    loop_forget(&pool.descendants_gone);
    pool_command_close(&pool.command);
    pool_server_destroy(pool.server);
    if (pool.listener >= 0)
        close(pool.listener);
    agents_free(&pool.agents);
    console_destroy(pool.console);
    loop_forget(&pool.signals);
    loop_forget(&pool.name_jobs);
    loop_forget(&pool.stop);
    loop_forget(&pool.linger);
    loop_destroy(pool.loop);
    starter_free(&pool.starter);
    return pool.status;
}
