#include "overlay/children.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "control/credit.h"
#include "control/replay_log.h"
#include "job/nodeset.h"
#include "overlay/child.h"
#include "process/descendants.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    LOGINS_AT_ONCE = 128,
    /* Credit for one stream. Many children get less each, so that our memory stays bounded. */
    WINDOW_MIN = 16 << 10,
    WINDOW_MAX = 192 << 10, /* more would overflow the socket, and be copied */
    WINDOWS_TOTAL = 6 << 20,
};

struct child {
    struct children *children;
    struct child *link;
    struct node_tree branch;
    struct nodeset reach;
    uint32_t window;
    uint32_t owed[STREAM_COUNT]; /* credit that was spent and not yet given back */
    struct replay_log held;      /* until it is up */
    bool logging_in;
    bool forked;
};

struct children {
    struct children_config config;
    struct strings agent;
    struct buffer packed_agent;
    char *proxy_path;
    const struct children_host *host;
    void *arg;

    struct child **children;
    size_t count;
    size_t started; /* they start in order */
    size_t logging_in;
    size_t closed;
    struct table by_node;
    struct table by_pid;
    struct event *start_more;

    struct replay_log history; /* broadcasts that a child who comes up later needs too */
    bool suspended;
    bool ending;
};

static void replay(const struct replay_log *replay_log, struct child *link)
{
    for (size_t i = 0; i < replay_log->count; i++) {
        struct message message = replay_log_at(replay_log, i);
        child_send(link, &message);
    }
}

static uint32_t node_of(const struct child *child)
{
    return child->branch.nodes[0].id;
}

static void end_login(struct child *child)
{
    struct children *children = child->children;
    if (child->logging_in && children->logging_in-- == LOGINS_AT_ONCE)
        loop_soon(children->start_more);
    child->logging_in = false;
}

static void send_credit(const struct child *child, enum stdio_stream stream, uint32_t amount)
{
    child_send(child->link,
               &(struct message){.type = MESSAGE_OUTPUT_CREDIT, .credit = {stream, amount}});
}

static void send_setup(const struct child *child)
{
    struct buffer nodes = {0};
    tree_pack(&nodes, &child->branch);
    struct message message = {.type = MESSAGE_SETUP, .setup = child->children->config.setup};
    message.setup.nodes = buffer_bytes(&nodes);
    if (node_of(child) != 0 || !child->forked)
        message.setup.stdin_fd = 0;
    child_send(child->link, &message);
    buffer_free(&nodes);
}

static void on_up(void *arg)
{
    struct child *child = arg;
    const struct children *children = child->children;
    end_login(child);
    send_setup(child);
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
        send_credit(child, stream, child->window);
    if (children->suspended)
        child_send(child->link, &(struct message){.type = MESSAGE_SIGNAL, .signal = SIGTSTP});
    replay(&children->history, child->link);
    replay(&child->held, child->link);
    replay_log_free(&child->held);
}

/* Small amounts wait to be added up; a child that is owed so little still has credit. */
static bool is_due(const struct child *child, enum stdio_stream stream)
{
    return child->owed[stream] >= child->window / 4;
}

static void give_credit(struct child *child, enum stdio_stream stream)
{
    const struct children *children = child->children;
    if (is_due(child, stream) && children->host->has_room(children->arg, stream)) {
        send_credit(child, stream, child->owed[stream]);
        child->owed[stream] = 0;
    }
}

static int on_message(void *arg, const struct message *message, struct error *err)
{
    struct child *child = arg;
    const struct children *children = child->children;
    bool is_output = message->type == MESSAGE_OUTPUT;
    if (is_output && child->owed[message->output.stream] >= child->window)
        return error_set(err, "output beyond its credit");
    if (children->host->message(children->arg, node_of(child), message, err) < 0)
        return -1;
    if (is_output) {
        child->owed[message->output.stream] += output_credit_cost(message);
        give_credit(child, message->output.stream);
    }
    return 0;
}

static bool is_owed(void *arg)
{
    return is_due(arg, STREAM_STDOUT) || is_due(arg, STREAM_STDERR);
}

static void on_closed(void *arg, enum child_outcome outcome, const char *why)
{
    struct child *child = arg;
    struct children *children = child->children;
    end_login(child);
    children->closed++;
    nodeset_free(&child->reach);
    if (outcome == CHILD_UNREACHABLE) /* it may yet be started below another child */
        table_remove(&children->by_node, KEY_OF(child->branch.nodes[0].id));
    if (outcome == CHILD_UNREACHABLE && !children->ending)
        children->host->unreachable(children->arg, &child->branch, why);
    else if (outcome == CHILD_LOST)
        children->host->lost(children->arg, node_of(child), why);
    /* As if the child had sent them back, so that they find the nodes in their new place. */
    for (size_t i = 0; i < child->held.count && !children->ending; i++) {
        struct message message = replay_log_at(&child->held, i);
        struct error ignored;
        children->host->message(children->arg, node_of(child), &message, &ignored);
    }
    if (children_all_closed(children))
        children->host->all_closed(children->arg);
}

static void on_notice(void *arg, const char *text)
{
    const struct child *child = arg;
    child->children->host->notice(child->children->arg, node_of(child), text);
}

static const struct child_host child_host = {on_up, on_message, is_owed, on_notice, on_closed};

static void start_child(struct children *children, struct child *child)
{
    const struct children_config *config = &children->config;
    if (child->forked || !launcher_is_scheduler(config->setup.launcher)) {
        pid_t pid = child_start(child->link, config->starter, config->start_timeout);
        if (pid > 0)
            table_put(&children->by_pid, KEY_OF(pid), child);
    } else if (children->host->checked_in) {
        child_attach(child->link, children->host->checked_in(children->arg, node_of(child)));
    } else {
        const char *address = config->trust ? child->branch.nodes[0].address : NULL;
        child_dial(child->link, address, config->trust, config->start_timeout);
    }
}

static void start_more(void *arg)
{
    struct children *children = arg;
    while (children->started < children->count && children->logging_in < LOGINS_AT_ONCE &&
           !children->ending) {
        struct child *child = children->children[children->started++];
        child->logging_in = true;
        children->logging_in++;
        start_child(children, child);
    }
}

struct children *children_create(const struct children_config *config,
                                 const struct children_host *host, void *arg)
{
    struct children *children = memory_zeroed(1, sizeof *children);
    *children = (struct children){.config = *config, .host = host, .arg = arg};
    buffer_append(&children->packed_agent, config->setup.agent);
    children->config.setup.agent = buffer_bytes(&children->packed_agent);
    unpack_strings(&(struct unpack){.rest = config->setup.agent}, &children->agent);
    children->config.setup.proxy_path = children->proxy_path = text_copy(config->setup.proxy_path);
    children->start_more = loop_timer(config->loop, start_more, children);
    if (children->agent.count > 0)
        return children;
    children_destroy(children);
    return NULL;
}

void children_destroy(struct children *children)
{
    if (!children)
        return;
    for (size_t i = 0; i < children->count; i++) {
        child_destroy(children->children[i]->link);
        tree_free(&children->children[i]->branch);
        nodeset_free(&children->children[i]->reach);
        replay_log_free(&children->children[i]->held);
        free(children->children[i]);
    }
    replay_log_free(&children->history);
    free(children->children);
    table_free(&children->by_node, NULL);
    table_free(&children->by_pid, NULL);
    loop_forget(&children->start_more);
    strings_free(&children->agent);
    buffer_free(&children->packed_agent);
    free(children->proxy_path);
    free(children);
}

static void add_child(struct children *children, struct node_tree branch, enum launcher_kind kind,
                      size_t siblings)
{
    struct child *child = memory_zeroed(1, sizeof *child);
    *child =
        (struct child){.children = children, .branch = branch, .forked = kind == LAUNCHER_FORK};
    child->window = (uint32_t)MAX(WINDOW_MIN, MIN(WINDOW_MAX, WINDOWS_TOTAL / siblings));
    for (size_t i = 0; i < branch.count; i++)
        nodeset_append(&child->reach, branch.nodes[i].id);

    const struct tree_node *node = &branch.nodes[0];
    struct launch launch = {
        .kind = kind,
        .command = &children->agent,
        .node_timeout = children->config.setup.node_timeout_ms / 1e3,
        .proxy_path = children->proxy_path,
        .host = node->name,
        .user = node->user,
        .unwatched = !children->config.watching,
        .passed_fd = node->id == 0 ? (int)children->config.setup.stdin_fd : 0,
    };
    child->link = child_create(children->config.loop, &launch, &child_host, child);
    children->children = memory_grow(children->children, children->count, sizeof child);
    children->children[children->count++] = child;
    table_put(&children->by_node, KEY_OF(node->id), child);
    loop_soon(children->start_more);
}

void children_start(struct children *children, const struct node_tree *nodes, uint32_t fanout)
{
    size_t branches = children->ending ? 0 : MIN(nodes->count, fanout);
    size_t siblings = children->count + branches;
    for (size_t i = 0; i < branches; i++)
        add_child(children, tree_branch(nodes, branches, i), children->config.setup.launcher,
                  siblings);
}

void children_start_here(struct children *children, const struct node_tree *nodes)
{
    if (!children->ending)
        add_child(children, tree_branch(nodes, 1, 0), LAUNCHER_FORK, 1);
}

bool children_reaped(struct children *children, pid_t pid, int wait_status)
{
    struct child *child = table_remove(&children->by_pid, KEY_OF(pid));
    if (child)
        child_reaped(child->link, wait_status);
    return child;
}

bool children_all_closed(const struct children *children)
{
    return children->closed == children->count;
}

void children_each_child(const struct children *children,
                         void (*visit)(void *arg, const struct children_child *child), void *arg)
{
    for (size_t i = 0; i < children->count; i++) {
        const struct child *child = children->children[i];
        struct children_child seen = {
            .node = node_of(child),
            .name = child->branch.nodes[0].name,
            .reach = &child->reach,
            .height = tree_height(child->branch.count, children->config.setup.fanout),
            .is_up = child_state(child->link) == CHILD_UP,
        };
        if (child_state(child->link) <= CHILD_UP)
            visit(arg, &seen);
    }
}

/* Each level waits longer than the one below it, so that the node which is named is the one
 * that fell silent. */
static double patience_for(const struct children *children, const struct child *child,
                           enum ending how)
{
    /* Otherwise there is output or a checkpoint to lose, so an outage gets the --node-timeout. */
    if (how != ENDING_KILL)
        return 0;
    return DESCENDANTS_KILL_SECONDS +
           1.5 * tree_height(child->branch.count, children->config.setup.fanout);
}

void children_broadcast(struct children *children, const struct message *message)
{
    enum message_type type = message->type;
    if (type == MESSAGE_JOB || type == MESSAGE_SLOT_QUERY || type == MESSAGE_RANK_LEFT ||
        type == MESSAGE_PROGRESS_WANTED || type == MESSAGE_PIDS_WANTED)
        replay_log_add(&children->history, message);
    else if (type == MESSAGE_JOB_OVER)
        replay_log_drop_job(&children->history, message->proc.job);
    else if (type == MESSAGE_END)
        children->ending = true;
    else if (type == MESSAGE_SIGNAL && (message->signal == SIGTSTP || message->signal == SIGCONT))
        children->suspended = message->signal == SIGTSTP;

    for (size_t i = 0; i < children->count; i++) {
        struct child *child = children->children[i];
        child_send(child->link, message);
        if (message->type == MESSAGE_END)
            child_expect_end(child->link, patience_for(children, child, message->end.how));
    }
}

void children_send(struct children *children, uint32_t node, const struct message *message)
{
    struct child *child = table_get(&children->by_node, KEY_OF(node));
    for (size_t i = 0; i < children->count && !child; i++) {
        if (nodeset_contains(&children->children[i]->reach, node))
            child = children->children[i];
    }
    if (child && child_state(child->link) == CHILD_UP)
        child_send(child->link, message);
    else if (child && message_route(message->type) == ROUTE_ACROSS)
        replay_log_add(&child->held, message);
}

void children_warn_of_stop(struct children *children)
{
    for (size_t i = 0; i < children->count; i++)
        child_warn_of_stop(children->children[i]->link);
}

void children_relay_signal(const struct children *children, int number)
{
    for (size_t i = 0; i < children->count; i++)
        child_relay_signal(children->children[i]->link, number);
}

void children_give_credit(struct children *children)
{
    for (size_t i = 0; i < children->count; i++) {
        for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
            give_credit(children->children[i], stream);
    }
}

int children_take_back(struct children *children, uint32_t child, struct bytes packed,
                       struct node_tree *nodes, struct error *err)
{
    struct nodeset *reach = &((struct child *)table_get(&children->by_node, KEY_OF(child)))->reach;
    if (!tree_unpack(packed, nodes))
        return error_set(err, "a malformed list of nodes");
    for (size_t i = 0; i < nodes->count; i++) {
        uint32_t id = nodes->nodes[i].id;
        if (id == child || !nodeset_contains(reach, id))
            return error_set(err, "word of a node that is not below it");
        nodeset_remove(reach, id);
    }
    return 0;
}
