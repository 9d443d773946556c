#include "mpiexec/run/engine_server.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/user_socket.h"
#include "mpiexec/placement/simulated_hosts.h"
#include "process/descriptors.h"
#include "simulator/engine.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/personality.h>
#include <sys/socket.h>
#include <unistd.h>

/* The watch counts ticks and not seconds, so that a job which was suspended has lost only one. */
#define TICKS_PER_LIMIT 10

/* A process that gets less of a CPU than this is taken to be blocked. */
#define BLOCKED_CPU_SHARE 0.002

#define PERSONALITY_QUERY 0xffffffff

enum {
    READ_SIZE = 64 << 10
};

/* Not a connection of base/, which keeps its buffers. Only one rank speaks at a time, so buffers
 * that are freed after each turn stay few, and in the cache. */
struct rank_link {
    struct engine_server *server;
    struct list_link in_server;
    int fd;
    pid_t pid;
    bool has_joined;
    uint32_t rank;
    struct event *readable;
    struct event *writable;
    struct buffer partial; /* the start of a record */
    struct buffer unsent;
    size_t sent; /* of that */
};

struct engine_server {
    struct run *run;
    struct inspection *inspection;
    const struct simulated_hosts *hosts;
    struct engine *engine;
    int listener;
    int cpu; /* on which we stay once a rank has joined, or -1 */
    struct event *accepting;
    struct list links;
    struct rank_link **by_rank;
    bool *has_joined;
    bool is_deadlocked;
    bool has_concluded;

    struct event *watch;
    uint64_t turns_seen;
    int ticks; /* for which one turn has lasted */
    double cpu_seconds_seen;
    bool has_warned;
};

static void on_writable(void *arg)
{
    struct rank_link *link = arg;
    struct bytes rest = bytes_after(buffer_bytes(&link->unsent), link->sent);
    ssize_t count = send(link->fd, rest.data, rest.len, MSG_NOSIGNAL);
    link->sent += count > 0 ? (size_t)count : 0;
    if (link->sent < link->unsent.len && (count >= 0 || errno == EAGAIN)) {
        event_add(link->writable, NULL);
        return;
    }
    /* After an error, reading finds the end. */
    buffer_free(&link->unsent);
    link->sent = 0;
}

static void send_records(void *arg, uint32_t rank, struct buffer *records)
{
    struct rank_link *link = ((struct engine_server *)arg)->by_rank[rank];
    if (link->unsent.len > 0) {
        buffer_append(&link->unsent, buffer_bytes(records));
        buffer_free(records);
        return;
    }
    link->unsent = *records;
    *records = (struct buffer){0};
    on_writable(link);
}

/* The proxy has been started by now, so no rank inherits this. As a batch process we let a rank go
 * to sleep before we act on what it has sent, which saves two switches. */
static void stay_on_this_cpu(struct engine_server *server)
{
    cpu_set_t cpus;
    server->cpu = MAX(sched_getcpu(), 0);
    CPU_ZERO(&cpus);
    CPU_SET(server->cpu, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    if (sched_getscheduler(0) == SCHED_OTHER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
}

static bool welcome(struct rank_link *link, const struct sim_record *join)
{
    struct engine_server *server = link->server;
    const struct simulated_hosts *hosts = server->hosts;
    const struct platform *platform = &hosts->platform;
    uint32_t rank = (uint32_t)join->peer;
    if (join->type != SIM_JOIN || join->token != hosts->size || rank >= hosts->size ||
        server->has_joined[rank])
        return false;
    link->has_joined = server->has_joined[rank] = true;
    if (server->cpu < 0)
        stay_on_this_cpu(server);
    link->rank = rank;
    server->by_rank[rank] = link;
    double slowdown = platform->real_speed > 0 ? platform->real_speed / platform->speed : 1;
    struct sim_welcome terms = {server->run->config->cpu_scale * slowdown, platform->eager_below,
                                platform->buffered_below, server->cpu, ""};
    snprintf(terms.host, sizeof terms.host, "%s", simulated_hosts_name(hosts, rank));
    struct bytes numbers = {(const char *)hosts->numbers, hosts->size * sizeof *hosts->numbers};
    struct sim_record record = {SIM_WELCOME, .size = sizeof terms + numbers.len};
    struct buffer out = {0};
    buffer_append(&out, KEY_OF(record));
    buffer_append(&out, KEY_OF(terms));
    buffer_append(&out, numbers);
    send_records(server, rank, &out);
    return true;
}

/* Takes the whole records off the front of *REST. False if one is malformed. */
static bool take_records(struct rank_link *link, struct bytes *rest)
{
    struct sim_record record;
    while (rest->len >= sizeof record) {
        memcpy(&record, rest->data, sizeof record);
        if (rest->len - sizeof record < record.size)
            break;
        const char *bytes = rest->data + sizeof record;
        if (link->has_joined ? !engine_receive(link->server->engine, link->rank, &record, bytes)
                             : !welcome(link, &record))
            return false;
        *rest = bytes_after(*rest, sizeof record + record.size);
    }
    return true;
}

static void close_link(struct rank_link *link)
{
    list_remove(&link->server->links, &link->in_server);
    loop_forget(&link->readable);
    loop_forget(&link->writable);
    close(link->fd);
    buffer_free(&link->partial);
    buffer_free(&link->unsent);
    free(link);
}

static void end_deadlock(void *arg)
{
    run_step(arg, (struct run_event){.type = EVENT_DEADLOCKED,
                                     .text = "the simulated job is deadlocked"});
}

/* It goes on while the job is being ended, so that ranks can act on a signal. */
static void advance(struct engine_server *server)
{
    if (engine_advance(server->engine) || server->is_deadlocked || !run_is_active(server->run))
        return;
    server->is_deadlocked = true;
    inspection_report_proven_deadlock(server->inspection, end_deadlock);
}

/* False if the connection has ended, or is of no use. */
static bool read_records(struct rank_link *link)
{
    struct buffer *partial = &link->partial;
    size_t room = MAX(partial->len, READ_SIZE);
    ssize_t count = recv(link->fd, buffer_reserve(partial, room), room, 0);
    if (count <= 0)
        return count < 0 && errno == EAGAIN;
    buffer_resize(partial, partial->len + (size_t)count);
    struct bytes rest = buffer_bytes(partial);
    if (!take_records(link, &rest)) {
        run_fail(link->server->run, "--simulate: a rank has started a second MPI process, which "
                                    "is not simulated");
        return false;
    }
    if (rest.len == 0)
        buffer_free(partial);
    else if (rest.len < partial->len)
        buffer_drop_front(partial, partial->len - rest.len);
    return true;
}

static void on_readable(void *arg)
{
    struct rank_link *link = arg;
    struct engine_server *server = link->server;
    if (!read_records(link)) {
        if (link->has_joined)
            engine_remove(server->engine, link->rank);
        close_link(link);
    }
    advance(server);
}

static void on_call(void *arg)
{
    struct engine_server *server = arg;
    pid_t pid;
    int fd = user_socket_accept(server->listener, &pid);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        loop_forget(&server->accepting);
        run_fail(server->run, "--simulate needs a descriptor for each rank; raise ulimit -Hn");
    }
    if (fd < 0)
        return;
    struct rank_link *link = memory_zeroed(1, sizeof *link);
    *link = (struct rank_link){server, .fd = fd, .pid = pid};
    link->readable = loop_watch(server->run->loop, fd, on_readable, link);
    link->writable = loop_writable(server->run->loop, fd, on_writable, link);
    list_append(&server->links, &link->in_server);
}

static double cpu_seconds_of(pid_t pid)
{
    clockid_t clock;
    struct timespec used = {0};
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* Ranks run in turn, so one that waits for another outside MPI would wait for ever. */
static void judge_long_turn(struct engine_server *server, struct engine_status status,
                            bool is_blocked)
{
    const struct run *run = server->run;
    struct proc proc = {0, status.runner};
    const char *suspicion = "it may only be computing, so the job goes on";
    if (is_blocked)
        suspicion = "it is blocked outside MPI, as on a file, a lock, a thread or input";
    else if (status.has_window)
        suspicion = "it seems to be spinning on the memory of a window; call MPI_Win_sync in the "
                    "loop";
    struct error text;
    error_set(&text,
              "--simulate: %s has not communicated for %g s, and no other rank can run "
              "until it does: %s",
              run_event_name_rank(proc, run_host_of(run, proc)).text, run->config->deadlock_after,
              suspicion);
    if (is_blocked || status.has_window) {
        error_advise(&text, "if it only needs more time, raise --deadlock-after");
        run_fail(run, text.text);
    } else if (!server->has_warned) {
        server->has_warned = true;
        console_say(run->console, text.text);
    }
}

static void on_tick(void *arg)
{
    struct engine_server *server = arg;
    double limit = server->run->config->deadlock_after;
    if (!run_is_active(server->run) || server->is_deadlocked)
        return;
    loop_after(server->watch, limit / TICKS_PER_LIMIT);
    struct engine_status status = engine_status(server->engine);
    server->ticks = status.has_runner && status.turns == server->turns_seen ? server->ticks + 1 : 0;
    server->turns_seen = status.turns;
    if (!status.has_runner || server->ticks % TICKS_PER_LIMIT != 0)
        return;
    double used = cpu_seconds_of(server->by_rank[status.runner]->pid);
    if (server->ticks > 0)
        judge_long_turn(server, status,
                        used - server->cpu_seconds_seen < limit * BLOCKED_CPU_SHARE);
    server->cpu_seconds_seen = used;
}

/* Ranks inherit this. Otherwise a program that orders its work by address would not repeat. And
 * with the same addresses in every rank, a switch between them costs less. Where a container
 * forbids it, the simulation is still right. */
static void fix_addresses(void)
{
    personality((unsigned)personality(PERSONALITY_QUERY) | ADDR_NO_RANDOMIZE);
}

struct engine_server *engine_server_create(struct run *run, struct inspection *inspection,
                                           struct error *err)
{
    const struct simulated_hosts *hosts = run->placement->simulated;
    int listener = user_socket_listen(hosts->socket_name);
    if (listener < 0) {
        error_from_errno(err, "--simulate: cannot listen for the ranks");
        return NULL;
    }
    descriptors_make_room(hosts->size);
    fix_addresses();
    struct engine_server *server = memory_zeroed(1, sizeof *server);
    *server = (struct engine_server){
        .run = run,
        .inspection = inspection,
        .hosts = hosts,
        .engine =
            engine_create(&hosts->platform, hosts->positions, hosts->size, send_records, server),
        .listener = listener,
        .cpu = -1,
        .accepting = loop_watch(run->loop, listener, on_call, server),
        .by_rank = memory_zeroed(hosts->size, sizeof(struct rank_link *)),
        .has_joined = memory_zeroed(hosts->size, sizeof(bool)),
        .watch = loop_timer(run->loop, on_tick, server),
    };
    if (run->config->deadlock_after > 0 && !run->config->debugged)
        loop_after(server->watch, 0);
    return server;
}

void engine_server_note_exit(struct engine_server *server, const struct message *ended)
{
    if (!server || server->has_joined[ended->proc.rank] || !run_is_active(server->run) ||
        ended->ended.fate != RANK_EXITED || ended->ended.code != 0)
        return;
    struct error text;
    error_set(&text,
              "--simulate: %s has ended without initialising Volley's MPI library, so it "
              "was not simulated",
              run_event_name_rank(ended->proc, run_host_of(server->run, ended->proc)).text);
    run_fail(server->run, text.text);
}

void engine_server_conclude(struct engine_server *server)
{
    if (!server || server->has_concluded)
        return;
    server->has_concluded = true;
    struct engine_status status = engine_status(server->engine);
    struct error text;
    error_set(&text, "simulated time: %.9f s", status.time);
    if (status.turns > 0)
        console_say(server->run->console, text.text);
}

void engine_server_destroy(struct engine_server *server)
{
    if (!server)
        return;
    LIST_EACH (link, &server->links, struct rank_link, in_server)
        close_link(link);
    loop_forget(&server->accepting);
    loop_forget(&server->watch);
    close(server->listener);
    engine_destroy(server->engine);
    free(server->by_rank);
    free(server->has_joined);
    free(server);
}
