#include "mpiexec/pool/server.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/user_socket.h"
#include "control/channel.h"
#include "control/frame.h"
#include "mpiexec/pool/queue_text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#define EXPLAIN_WAIT_SECONDS 10.0
#define ACCEPT_RETRY_SECONDS 0.1
#define IS_ENDING "the pool is ending"

enum {
    INSPECT_REQUEST = '?', /* no frame begins with it */
    DESCRIPTORS_PER_NODE = 3,
    OTHER_DESCRIPTORS = 64,
};

struct pool_client {
    struct list_link others;
    struct pool_server *server;
    struct connection *connection;
    struct frame_decoder decoder;
    pid_t pid;
    bool is_asking; /* it has the offer, and is yet to make its request */
    bool is_watching;
    bool is_leaving; /* once what we have for it is written */
    struct pool_job *job;
    struct event *explain_wait;
};

struct pool_server {
    struct event_base *loop;
    const struct pool_server_host *host;
    void *arg;
    struct pool_offer *offer;
    struct event *listening;
    struct event *listen_again;
    struct event *advance;
    struct list clients;
    struct table watchers; /* by process */
    uint32_t asking_count;
    struct job_queue queue;
    struct relay relay;
    bool is_interrupted;
    bool has_told_of_gpus;
};

/* At once, so that a job hears why a node is lost before it sees that node's tunnel close. */
static void tell(const struct pool_client *client, struct message message)
{
    if (!client)
        return;
    channel_write(client->connection, &message);
    connection_write_now(client->connection);
}

static void tell_text(const struct pool_client *client, enum message_type type, const char *text)
{
    tell(client, (struct message){.type = type, .node.text = text});
}

static struct pool_client *watcher_of(const struct pool_server *server,
                                      const struct pool_request *request)
{
    pid_t parent = (pid_t)request->parent;
    return table_get(&server->watchers, KEY_OF(parent));
}

static void tell_watcher(const struct pool_server *server, const struct pool_job *job)
{
    const struct pool_client *watcher = watcher_of(server, &job->request);
    if (!watcher)
        return;
    struct buffer hosts = {0};
    queue_text_write_hosts(&server->queue, job, UINT32_MAX, &hosts);
    tell(watcher, (struct message){.type = MESSAGE_POOL_NEWS,
                                   .news = {(uint32_t)job->pid, buffer_text(&hosts)}});
    buffer_free(&hosts);
}

/* Or each task that is left would be started, only to fail. */
static void stop_watchers(const struct pool_server *server, const char *why)
{
    LIST_EACH (client, &server->clients, struct pool_client, others) {
        if (client->is_watching)
            tell_text(client, MESSAGE_POOL_REFUSAL, why);
    }
}

/* ---- the queue ---- */

/* A program that finds no GPU may well go on without one, slowly and in silence. */
static void tell_of_hidden_gpus(struct pool_server *server, const struct pool_grant *grant)
{
    if (server->has_told_of_gpus || !text_is_among("", (const char *const *)grant->gpus.items))
        return;
    server->has_told_of_gpus = true;
    server->host->notice(server->arg, "in a pool, a job that shares a node sees only the GPUs that "
                                      "it asks for with -gpus-per-proc");
}

static void on_started(void *arg, struct pool_job *job)
{
    struct pool_server *server = arg;
    struct pool_client *client = job->client;
    loop_forget(&client->explain_wait);
    struct pool_grant grant = {.lease = job->lease};
    allocator_describe(&server->queue.allocator, &job->holding, &grant);
    struct buffer packed = {0};
    pool_grant_pack(&packed, &grant);
    tell_watcher(server, job);
    tell(client, (struct message){.type = MESSAGE_POOL_GRANT, .pool = buffer_bytes(&packed)});
    tell_of_hidden_gpus(server, &grant);
    buffer_free(&packed);
    pool_grant_free(&grant);
}

static void on_refused(void *arg UNUSED, struct pool_job *job, const char *why)
{
    struct pool_client *client = job->client;
    loop_forget(&client->explain_wait);
    client->job = NULL;
    tell_text(client, MESSAGE_POOL_REFUSAL, why);
}

static const struct queue_host queue_host = {on_started, on_refused};

uint32_t pool_server_count_jobs(const struct pool_server *server)
{
    return server->asking_count + server->queue.waiting_count + server->queue.running_count;
}

static void advance(void *arg)
{
    struct pool_server *server = arg;
    queue_advance(&server->queue, loop_now());
    if (pool_server_count_jobs(server) == 0)
        server->host->idle(server->arg);
}

static void tell_of_loss(const struct pool_server *server, const struct pool_job *job,
                         uint32_t node, const char *why)
{
    struct error text;
    error_set(&text, "lost %s: %s", server->offer->nodes[node].name, why);
    tell_text(job->client, MESSAGE_NODE_LOST, text.text);
}

static void on_tunnel_closed(void *arg, struct pool_job *job, uint32_t node, const char *why)
{
    struct pool_server *server = arg;
    if (why)
        tell_of_loss(server, job, node, why);
    queue_settle(&server->queue, job);
    loop_soon(server->advance);
}

static const struct relay_host relay_host = {on_tunnel_closed};

/* ---- clients ---- */

static void set_asking(struct pool_client *client, bool is_asking)
{
    client->server->asking_count += (uint32_t)is_asking - client->is_asking;
    client->is_asking = is_asking;
}

static void close_client(struct pool_client *client)
{
    struct pool_server *server = client->server;
    if (client->job) {
        client->job->client = NULL;
        queue_settle(&server->queue, client->job);
    }
    if (client->is_watching)
        table_remove(&server->watchers, KEY_OF(client->pid));
    set_asking(client, false);
    loop_soon(server->advance);
    list_remove(&server->clients, &client->others);
    connection_destroy(client->connection);
    frame_decoder_free(&client->decoder);
    loop_forget(&client->explain_wait);
    free(client);
}

static void explain_wait(void *arg)
{
    const struct pool_client *client = arg;
    struct error text;
    queue_text_explain_wait(&client->server->queue, client->job, &text);
    tell_text(client, MESSAGE_NOTICE, text.text);
}

static void make_offer(struct pool_client *client)
{
    struct buffer packed = {0};
    pool_offer_pack(&packed, client->server->offer);
    tell(client, (struct message){.type = MESSAGE_POOL_OFFER, .pool = buffer_bytes(&packed)});
    buffer_free(&packed);
    set_asking(client, true);
}

/* Waiting jobs must leave the descriptors that running ones need for their tunnels, or none of them
 * would ever end. */
static int check_descriptors(const struct pool_server *server, struct error *err)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t needed = (rlim_t)pool_server_count_jobs(server) + server->relay.by_id.count +
                    (rlim_t)server->offer->count * DESCRIPTORS_PER_NODE + OTHER_DESCRIPTORS;
    if (needed <= limit.rlim_cur / 2 || server->queue.waiting_count == 0)
        return 0;
    error_set(err, "%u jobs already wait in the pool, which is all that its open files allow",
              server->queue.waiting_count);
    return error_advise(err, "start fewer at a time, use --tasks, or raise 'ulimit -Hn'");
}

static int admit(const struct pool_server *server, struct bytes packed,
                 struct pool_request *request, struct error *err)
{
    if (server->is_interrupted)
        return error_set(err, IS_ENDING);
    if (!pool_request_unpack(packed, server->offer->count, request))
        return error_set(err, "the job has one node of the pool under two names");
    /* Only a few tasks wait at a time. */
    return watcher_of(server, request) ? 0 : check_descriptors(server, err);
}

/* Tasks are all started by one process, which would start every one of them at once if they could
 * skip the queue. And it shows how many wait, so their logs need not say it. */
static int enqueue(struct pool_client *client, struct bytes packed, struct error *err)
{
    struct pool_server *server = client->server;
    struct pool_request request = {0};
    if (admit(server, packed, &request, err) < 0) {
        pool_request_free(&request);
        return -1;
    }
    bool is_task = watcher_of(server, &request);
    request.skips_queue &= !is_task;
    client->job = queue_add(&server->queue, request, err);
    if (!client->job)
        return -1;
    client->job->client = client;
    client->job->pid = client->pid;
    client->job->since = loop_now();
    tell_watcher(server, client->job);
    if (!is_task) {
        client->explain_wait = loop_timer(server->loop, explain_wait, client);
        loop_after(client->explain_wait, EXPLAIN_WAIT_SECONDS);
    }
    return 0;
}

static void take_request(struct pool_client *client, struct bytes packed)
{
    struct error why;
    set_asking(client, false);
    if (enqueue(client, packed, &why) < 0)
        tell_text(client, MESSAGE_POOL_REFUSAL, why.text);
    loop_soon(client->server->advance);
}

/* The connection is closed instead if its job or its node is gone. */
static void make_tunnel(struct pool_client *client, uint32_t lease, uint32_t part)
{
    struct pool_server *server = client->server;
    struct pool_job *job = table_get(&server->queue.by_lease, KEY_OF(lease));
    if (job && part < job->holding.count &&
        children_is_up(server->relay.agents, job->holding.parts[part].node)) {
        relay_open(&server->relay, job, job->holding.parts[part].node, client->connection);
        client->connection = NULL;
    }
    close_client(client);
}

static void write_report(struct pool_client *client)
{
    struct buffer report = {0};
    queue_text_write_report(&client->server->queue, loop_now(), &report);
    connection_write(client->connection, buffer_bytes(&report), bytes_of(""));
    buffer_free(&report);
    client->is_leaving = true;
}

/* Serves one message. False if there is none, or the client is no more. */
static bool serve(struct pool_client *client)
{
    struct message message;
    struct error ignored;
    size_t used;
    enum decode result = frames_decode(&client->decoder, connection_input(client->connection),
                                       &used, &message, &ignored);
    enum message_type type = result == DECODE_OK ? message.type : MESSAGE_TYPE_COUNT;
    if (type == MESSAGE_POOL_QUERY && !client->job) {
        make_offer(client);
    } else if (type == MESSAGE_POOL_REQUEST && client->is_asking) {
        take_request(client, message.pool);
    } else if (type == MESSAGE_POOL_WATCH) {
        client->is_watching = true;
        table_put(&client->server->watchers, KEY_OF(client->pid), client);
        tell(client, (struct message){.type = MESSAGE_POOL_WATCH});
    }
    connection_consume(client->connection, used);
    if (type == MESSAGE_POOL_ATTACH) {
        make_tunnel(client, message.attach.lease, message.attach.node);
        return false;
    }
    if (result == DECODE_MALFORMED ||
        (result == DECODE_NEED_MORE && connection_ended(client->connection)))
        close_client(client);
    return result == DECODE_OK;
}

static void on_client(void *arg)
{
    struct pool_client *client = arg;
    struct connection *connection = client->connection;
    struct bytes input = connection_input(connection);
    if (client->is_leaving) {
        if (connection_backlog(connection) == 0)
            close_client(client);
    } else if (input.len == 1 && input.data[0] == INSPECT_REQUEST) {
        write_report(client);
    } else {
        while (serve(client))
            continue;
    }
}

static void listen_again(void *arg)
{
    const struct pool_server *server = arg;
    event_add(server->listening, NULL);
}

static void on_connection(void *arg)
{
    struct pool_server *server = arg;
    pid_t pid;
    int fd = user_socket_accept(event_get_fd(server->listening), &pid);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        event_del(server->listening);
        loop_after(server->listen_again, ACCEPT_RETRY_SECONDS);
    }
    if (fd < 0)
        return;
    struct pool_client *client = memory_zeroed(1, sizeof *client);
    *client = (struct pool_client){.server = server, .pid = pid};
    client->connection = connection_create(server->loop, fd, fd, on_client, client);
    list_append(&server->clients, &client->others);
}

/* ---- the whole ---- */

struct pool_server *pool_server_create(struct event_base *loop, int listener,
                                       struct children *agents, struct allocator allocator,
                                       struct pool_offer *offer,
                                       const struct pool_server_host *host, void *arg)
{
    struct pool_server *server = memory_zeroed(1, sizeof *server);
    *server = (struct pool_server){
        .loop = loop,
        .host = host,
        .arg = arg,
        .offer = offer,
        .listening = loop_watch(loop, listener, on_connection, server),
        .listen_again = loop_timer(loop, listen_again, server),
        .advance = loop_timer(loop, advance, server),
        .queue = {&queue_host, server, offer, .allocator = allocator},
        .relay = {agents, &relay_host, .arg = server},
    };
    return server;
}

void pool_server_destroy(struct pool_server *server)
{
    if (!server)
        return;
    relay_free(&server->relay);
    LIST_EACH (client, &server->clients, struct pool_client, others)
        close_client(client);
    queue_free(&server->queue);
    table_free(&server->watchers, NULL);
    int listener = event_get_fd(server->listening);
    loop_forget(&server->listening);
    close(listener);
    loop_forget(&server->listen_again);
    loop_forget(&server->advance);
    free(server);
}

void pool_server_receive(struct pool_server *server, uint32_t node, const struct message *message)
{
    relay_receive(&server->relay, node, message);
}

static bool has_node_left(const struct pool_offer *offer)
{
    for (uint32_t node = 0; node < offer->count; node++) {
        if (!offer->nodes[node].is_gone)
            return true;
    }
    return false;
}

bool pool_server_retire_node(struct pool_server *server, uint32_t node)
{
    if (server->offer->nodes[node].is_gone)
        return false;
    server->offer->nodes[node].is_gone = true;
    if (!has_node_left(server->offer))
        stop_watchers(server, "the pool has no node left");
    queue_remove_node(&server->queue, node);
    loop_soon(server->advance);
    return true;
}

void pool_server_lose_node(struct pool_server *server, uint32_t node, const char *why)
{
    pool_server_retire_node(server, node);
    LIST_EACH (job, &server->queue.running, struct pool_job, others) {
        if (pool_job_runs_on(job, node))
            tell_of_loss(server, job, node, why);
    }
    relay_drop_node(&server->relay, node);
}

void pool_server_interrupt(struct pool_server *server, int number)
{
    server->is_interrupted = true;
    if (server->queue.waiting_count > 0)
        loop_soon(server->advance);
    stop_watchers(server, IS_ENDING);
    queue_refuse_waiting(&server->queue, IS_ENDING);
    LIST_EACH (job, &server->queue.running, struct pool_job, others) {
        if (number)
            tell(job->client, (struct message){.type = MESSAGE_SIGNAL, .signal = (uint32_t)number});
        else
            tell_text(job->client, MESSAGE_POOL_REFUSAL, IS_ENDING);
    }
}
