#include "mpiexec/scheduler/connect_back.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "bootstrap/proxy_args.h"
#include "control/frame.h"
#include "control/listener.h"
#include "control/trace.h"

#include <stdlib.h>
#include <sys/resource.h>

/* For a scheduler to notice that its tasks have exited; and for one whose tasks are unwanted. */
#define STEP_END_SECONDS 5.0
#define STEP_CANCEL_SECONDS 0.5

enum {
    OTHER_DESCRIPTORS = 32 /* of mpiexec's own, and some to spare */
};

/* The nodes that are started together, for one job. */
struct node_batch {
    struct list_link others;
    struct connect_back *launch;
    struct node_tree nodes;
    struct expected_node *expected_nodes; /* one for each */
    size_t missing;
    struct event *deadline;
};

struct expected_node {
    struct node_batch *batch;
    struct tree_node *node;
    const char *name; /* in `by_name`, once its step has begun */
    struct proxy_connection *proxy;
};

/* A connection that has proved the secret. */
struct proxy_connection {
    struct list_link others;
    struct connect_back *launch;
    struct connection *connection;
    bool greeted;
    struct expected_node *expected; /* once it has said who it is */
};

struct connect_back {
    struct scheduler_config config;
    const struct connect_back_host *host;
    void *arg;
    struct proxy_command proxy_command;
    struct listener *listener;
    struct job_steps *steps;
    struct list batches;
    struct list proxies;
    struct table by_name; /* expected nodes, by the scheduler's name for them */
    struct table by_node;
    size_t missing;
};

static struct connection *take_connection(struct proxy_connection *proxy)
{
    struct connection *connection = proxy->connection;
    if (proxy->expected)
        proxy->expected->proxy = NULL;
    list_remove(&proxy->launch->proxies, &proxy->others);
    free(proxy);
    return connection;
}

/* Closes the connections of proxies that have checked in. Those that come later are refused. */
static void give_up(struct node_batch *batch)
{
    struct connect_back *launch = batch->launch;
    event_del(batch->deadline);
    for (size_t i = 0; i < batch->nodes.count; i++) {
        struct expected_node *expected = &batch->expected_nodes[i];
        if (expected->proxy)
            connection_destroy(take_connection(expected->proxy));
        if (expected->name)
            table_remove(&launch->by_name, bytes_of(expected->name));
        table_remove(&launch->by_node, KEY_OF(expected->node->id));
        job_steps_give_up(launch->steps, expected->node->id);
    }
    launch->missing -= batch->missing;
    if (launch->missing == 0)
        proxy_command_remove_secret_file(&launch->proxy_command);
}

/* Fails the whole launch that NODE is in. */
static void fail(const struct connect_back *launch, const struct tree_node *node, size_t others,
                 struct error *why)
{
    if (others > 0)
        error_prefix(why, "cannot start on %s and %zu more", node->name, others);
    else
        error_prefix(why, "cannot start on %s", node->name);
    const struct expected_node *expected = table_get(&launch->by_node, KEY_OF(node->id));
    give_up(expected->batch);
    launch->host->failed(launch->arg, &expected->batch->nodes, why->text);
}

/* ---- checking in ---- */

static enum decode read_check_in(struct proxy_connection *proxy, struct message *message,
                                 size_t *used, struct error *err)
{
    if (!proxy->greeted) {
        enum decode result = greeting_decode(connection_input(proxy->connection), used, err);
        connection_consume(proxy->connection, *used);
        if (result != DECODE_OK)
            return result;
        proxy->greeted = true;
    }
    struct frame_decoder decoder = {0};
    enum decode result =
        frames_decode(&decoder, connection_input(proxy->connection), used, message, err);
    bool in_one_frame = decoder.body.len == 0;
    frame_decoder_free(&decoder);
    if (in_one_frame && (result != DECODE_OK || message->type == MESSAGE_CHECK_IN))
        return result;
    error_set(err, "it sent something else before it checked in");
    return DECODE_MALFORMED;
}

static void refuse_machine(const struct connect_back *launch, const struct tree_node *node,
                           const char *machine)
{
    enum launcher_kind kind = launch->config.kind;
    struct error why;
    error_set(&why, "%s started its proxy on %s", launcher_command(kind),
              text_excerpt(bytes_of(machine)).text);
    if (kind == LAUNCHER_PBS || kind == LAUNCHER_PBSDSH)
        error_advise(&why, "leave PBS_NODEFILE as PBS set it, and give your own file to -f");
    else
        error_advise(&why, "-launcher ssh does without it");
    fail(launch, node, 0, &why);
}

/* A node checks in once. Anything else that has the secret is a stray copy of our command. */
static void accept_check_in(struct proxy_connection *proxy, const struct message *message,
                            size_t size)
{
    struct connect_back *launch = proxy->launch;
    trace_message("from", message->check_in.name, message);
    struct expected_node *expected = table_get(&launch->by_name, bytes_of(message->check_in.name));
    if (!expected || expected->node->address) {
        connection_destroy(take_connection(proxy));
        return;
    }
    if (*message->check_in.wrong_machine) {
        refuse_machine(launch, expected->node, message->check_in.wrong_machine);
        return;
    }
    expected->node->address = text_copy(message->check_in.address);
    expected->proxy = proxy;
    proxy->expected = expected;
    connection_consume(proxy->connection, size);
    if (--launch->missing == 0)
        proxy_command_remove_secret_file(&launch->proxy_command);
    if (--expected->batch->missing > 0)
        return;
    event_del(expected->batch->deadline);
    launch->host->ready(launch->arg, &expected->batch->nodes);
}

static void on_readable(void *arg)
{
    struct proxy_connection *proxy = arg;
    const struct connect_back *launch = proxy->launch;
    if (connection_ended(proxy->connection)) {
        connection_destroy(take_connection(proxy));
        return;
    }
    if (proxy->expected)
        return;
    struct message message;
    struct error err;
    size_t used = 0;
    enum decode result = read_check_in(proxy, &message, &used, &err);
    if (result == DECODE_OK) {
        accept_check_in(proxy, &message, used);
    } else if (result == DECODE_MALFORMED) {
        connection_destroy(take_connection(proxy));
        error_prefix(&err, "cannot use a proxy that called");
        launch->host->failed(launch->arg, NULL, err.text);
    }
}

static void on_connected(void *arg, struct connection *connection)
{
    struct connect_back *launch = arg;
    struct proxy_connection *proxy = memory_zeroed(1, sizeof *proxy);
    *proxy = (struct proxy_connection){.launch = launch, .connection = connection};
    list_prepend(&launch->proxies, &proxy->others);
    connection_adopt(connection, on_readable, proxy);
}

struct connection *connect_back_take(struct connect_back *launch, uint32_t node)
{
    const struct expected_node *expected = table_get(&launch->by_node, KEY_OF(node));
    return expected && expected->proxy ? take_connection(expected->proxy) : NULL;
}

bool connect_back_has_checked_in(const struct connect_back *launch, uint32_t node)
{
    const struct expected_node *expected = table_get(&launch->by_node, KEY_OF(node));
    return expected && expected->node->address;
}

/* ---- nodes that never check in ---- */

static void on_deadline(void *arg)
{
    const struct node_batch *batch = arg;
    const struct connect_back *launch = batch->launch;
    const struct tree_node *node = batch->nodes.nodes;
    while (node->address)
        node++;
    struct error why;
    error_set(&why, "no answer within the --launch-timeout of %g s",
              launch->config.config->launch_timeout);
    job_steps_quote(launch->steps, node->id, &why);
    fail(launch, node, batch->missing - 1, &why);
}

static void on_step_failed(void *arg, const uint32_t *nodes, size_t count, const char *what)
{
    const struct connect_back *launch = arg;
    const struct tree_node *first = NULL;
    size_t missing = 0;
    for (size_t i = 0; i < count && launch->listener; i++) {
        const struct expected_node *expected = table_get(&launch->by_node, KEY_OF(nodes[i]));
        if (!expected->node->address && missing++ == 0)
            first = expected->node;
    }
    struct error why;
    error_set(&why, "%s", what);
    if (first)
        fail(launch, first, missing - 1, &why);
}

static void on_all_ended(void *arg)
{
    const struct connect_back *launch = arg;
    launch->host->all_ended(launch->arg);
}

static const struct job_steps_host job_steps_host = {on_step_failed, on_all_ended};

/* ---- starting ---- */

static int start_step(struct connect_back *launch, const struct strings *hosts,
                      const uint32_t *nodes, struct error *err)
{
    struct scheduler_command command = {0};
    int result = proxy_command_make(&launch->proxy_command, listener_address(launch->listener),
                                    hosts, &command, err);
    if (result == 0)
        result = job_steps_start(launch->steps, &command, nodes, hosts->count, err);
    scheduler_command_free(&command);
    return result;
}

/* As the scheduler spells NAME, and its het group. */
static const char *look_up(const struct connect_back *launch, const char *name, uint32_t *group)
{
    const struct allocation *allocation = launch->config.allocation;
    size_t index;
    bool found = allocation_find(allocation, name, &index);
    *group = found && allocation->heterogeneous ? allocation->positions[index] : 0;
    return found ? allocation->hosts.hosts[index].name : name;
}

/* Starts the first of BATCH's nodes from FIRST on that is not yet STARTED, and under Slurm all that
 * are in its het group. */
static int start_next_step(struct node_batch *batch, size_t first, bool *started, struct error *err)
{
    struct connect_back *launch = batch->launch;
    size_t end = launch->config.kind == LAUNCHER_SLURM ? batch->nodes.count : first + 1;
    struct strings hosts = {0};
    uint32_t *nodes = memory_zeroed(end - first, sizeof *nodes);
    uint32_t wanted;
    int result = 0;
    look_up(launch, batch->nodes.nodes[first].name, &wanted);
    for (size_t i = first; i < end && result == 0; i++) {
        const struct tree_node *node = &batch->nodes.nodes[i];
        uint32_t group;
        const char *name = look_up(launch, node->name, &group);
        if (started[i] || group != wanted)
            continue;
        if (node->user)
            result = error_set(err, "a scheduler cannot run as another user; use -launcher ssh");
        else if (table_put(&launch->by_name, bytes_of(name), &batch->expected_nodes[i]))
            result = error_set(err, "%s is listed under two names", name);
        batch->expected_nodes[i].name = name;
        started[i] = true;
        nodes[hosts.count] = node->id;
        strings_add(&hosts, name);
    }
    if (result == 0)
        result = start_step(launch, &hosts, nodes, err);
    strings_free(&hosts);
    free(nodes);
    return result;
}

static struct node_batch *add_batch(struct connect_back *launch, const struct node_tree *nodes)
{
    struct node_batch *batch = memory_zeroed(1, sizeof *batch);
    *batch = (struct node_batch){
        .launch = launch, .nodes = tree_branch(nodes, 1, 0), .missing = nodes->count};
    batch->expected_nodes = memory_zeroed(nodes->count, sizeof *batch->expected_nodes);
    for (size_t i = 0; i < nodes->count; i++) {
        batch->expected_nodes[i] =
            (struct expected_node){.batch = batch, .node = &batch->nodes.nodes[i]};
        table_put(&launch->by_node, KEY_OF(nodes->nodes[i].id), &batch->expected_nodes[i]);
    }
    batch->deadline = loop_timer(launch->config.loop, on_deadline, batch);
    loop_after(batch->deadline, launch->config.config->launch_timeout);
    list_prepend(&launch->batches, &batch->others);
    launch->missing += nodes->count;
    listener_expect(launch->listener, nodes->count);
    return batch;
}

/* Each node holds a connection until all have checked in, and each command has a pipe. Without
 * room for those, the last nodes would wait in silence for the --launch-timeout. */
static int check_descriptors(const struct connect_back *launch, size_t nodes, struct error *err)
{
    size_t for_each = launch->config.kind == LAUNCHER_SLURM ? 1 : 2;
    size_t needed = nodes * for_each + OTHER_DESCRIPTORS;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || needed <= limit.rlim_cur)
        return 0;
    error_set(err, "that takes %zu open files, and the limit is %zu", needed,
              (size_t)limit.rlim_cur);
    return error_advise(err, "raise 'ulimit -Hn', or use -launcher ssh");
}

void connect_back_start(struct connect_back *launch, const struct node_tree *nodes)
{
    struct error why;
    struct node_batch *batch = add_batch(launch, nodes);
    if (check_descriptors(launch, nodes->count, &why) < 0) {
        fail(launch, nodes->nodes, nodes->count - 1, &why);
        return;
    }
    bool *started = memory_zeroed(nodes->count, sizeof *started);
    for (size_t i = 0; i < nodes->count; i++) {
        if (!started[i] && start_next_step(batch, i, started, &why) < 0) {
            fail(launch, &nodes->nodes[i], 0, &why);
            break;
        }
    }
    free(started);
}

static int open_connect_back(struct connect_back *launch, struct error *err)
{
    const struct job_config *config = launch->config.config;
    struct listen_options options = {config->interface, config->ports};
    if (proxy_command_open(&launch->proxy_command, &launch->config, err) < 0)
        return -1;
    launch->listener = listener_create(launch->config.loop, &options, &launch->proxy_command.secret,
                                       on_connected, launch, err);
    return launch->listener ? 0 : -1;
}

struct connect_back *connect_back_create(const struct scheduler_config *config,
                                         const struct connect_back_host *host, void *arg,
                                         struct error *err)
{
    struct connect_back *launch = memory_zeroed(1, sizeof *launch);
    *launch = (struct connect_back){.config = *config, .host = host, .arg = arg};
    launch->steps = job_steps_create(config->loop, config->starter, &job_steps_host, launch);
    if (open_connect_back(launch, err) == 0)
        return launch;
    connect_back_destroy(launch);
    return NULL;
}

/* ---- ending ---- */

bool connect_back_reaped(struct connect_back *launch, pid_t pid, int wait_status)
{
    return job_steps_reaped(launch->steps, pid, wait_status);
}

void connect_back_close(struct connect_back *launch)
{
    listener_destroy(launch->listener);
    launch->listener = NULL;
    proxy_command_remove_secret_file(&launch->proxy_command);
    LIST_EACH (proxy, &launch->proxies, struct proxy_connection, others)
        connection_destroy(take_connection(proxy));
    LIST_EACH (batch, &launch->batches, struct node_batch, others)
        event_del(batch->deadline);
}

bool connect_back_finish(struct connect_back *launch)
{
    job_steps_end(launch->steps, launch->missing ? STEP_CANCEL_SECONDS : STEP_END_SECONDS);
    return job_steps_all_ended(launch->steps);
}

void connect_back_destroy(struct connect_back *launch)
{
    if (!launch)
        return;
    connect_back_close(launch);
    LIST_EACH (batch, &launch->batches, struct node_batch, others) {
        loop_forget(&batch->deadline);
        tree_free(&batch->nodes);
        free(batch->expected_nodes);
        free(batch);
    }
    job_steps_destroy(launch->steps);
    table_free(&launch->by_name, NULL);
    table_free(&launch->by_node, NULL);
    free(launch);
}
