#include "overlay/children.h"

#include "base/idset.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "control/credit.h"
#include "control/replay_log.h"
#include "control/trace.h"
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

/* One child proxy, and the nodes below it. */
struct branch {
    struct children *children;
    struct child *child;
    struct node_tree tree;
    struct idset ids;
    uint32_t window;
    uint32_t owed[STREAM_COUNT]; /* credit that was spent and not yet given back */
    struct replay_log held;      /* messages from other proxies, until the child is up */
    bool logging_in;
    bool forked;
};

struct children {
    struct children_config config;
    struct strings launcher_argv;
    struct buffer packed_argv;
    char *proxy_path;
    const struct children_host *host;
    void *arg;

    struct branch **branches;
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

static void replay(const struct replay_log *replay_log, struct child *child)
{
    for (size_t i = 0; i < replay_log->count; i++) {
        struct message message = replay_log_at(replay_log, i);
        child_send(child, &message);
    }
}

static uint32_t node_of(const struct branch *branch)
{
    return branch->tree.nodes[0].id;
}

static void end_login(struct branch *branch)
{
    struct children *children = branch->children;
    if (branch->logging_in && children->logging_in-- == LOGINS_AT_ONCE)
        loop_soon(children->start_more);
    branch->logging_in = false;
}

static void send_credit(const struct branch *branch, enum stdio_stream stream, uint32_t amount)
{
    child_send(branch->child,
               &(struct message){.type = MESSAGE_OUTPUT_CREDIT, .credit = {stream, amount}});
}

static void send_setup(const struct branch *branch)
{
    struct buffer nodes = {0};
    tree_pack(&nodes, &branch->tree);
    struct message message = {.type = MESSAGE_SETUP, .setup = branch->children->config.setup};
    message.setup.trace_topics = trace_topics;
    message.setup.nodes = buffer_bytes(&nodes);
    if (node_of(branch) != 0 || !branch->forked)
        message.setup.stdin_fd = 0;
    child_send(branch->child, &message);
    buffer_free(&nodes);
}

static void on_up(void *arg)
{
    struct branch *branch = arg;
    const struct children *children = branch->children;
    end_login(branch);
    send_setup(branch);
    for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
        send_credit(branch, stream, branch->window);
    if (children->suspended)
        child_send(branch->child, &(struct message){.type = MESSAGE_SIGNAL, .signal = SIGTSTP});
    replay(&children->history, branch->child);
    replay(&branch->held, branch->child);
    replay_log_free(&branch->held);
}

/* Small amounts wait to be added up; a child that is owed so little still has credit. */
static bool is_due(const struct branch *branch, enum stdio_stream stream)
{
    return branch->owed[stream] >= branch->window / 4;
}

static void give_credit(struct branch *branch, enum stdio_stream stream)
{
    const struct children *children = branch->children;
    if (is_due(branch, stream) && children->host->has_room(children->arg, stream)) {
        send_credit(branch, stream, branch->owed[stream]);
        branch->owed[stream] = 0;
    }
}

static int on_message(void *arg, const struct message *message, struct error *err)
{
    struct branch *branch = arg;
    const struct children *children = branch->children;
    bool is_output = message->type == MESSAGE_OUTPUT;
    if (is_output && branch->owed[message->output.stream] >= branch->window)
        return error_set(err, "output beyond its credit");
    if (children->host->message(children->arg, node_of(branch), message, err) < 0)
        return -1;
    if (is_output) {
        branch->owed[message->output.stream] += output_credit_cost(message);
        give_credit(branch, message->output.stream);
    }
    return 0;
}

static bool awaits_credit(void *arg)
{
    return is_due(arg, STREAM_STDOUT) || is_due(arg, STREAM_STDERR);
}

static void on_closed(void *arg, enum child_outcome outcome, const char *why)
{
    struct branch *branch = arg;
    struct children *children = branch->children;
    end_login(branch);
    children->closed++;
    idset_free(&branch->ids);
    if (outcome == CHILD_UNREACHABLE) /* it may yet be started below another child */
        table_remove(&children->by_node, KEY_OF(branch->tree.nodes[0].id));
    if (outcome == CHILD_UNREACHABLE && !children->ending)
        children->host->unreachable(children->arg, &branch->tree, why);
    else if (outcome == CHILD_LOST)
        children->host->lost(children->arg, node_of(branch), why);
    /* As if the child had sent them back, so that they find the nodes in their new place. */
    for (size_t i = 0; i < branch->held.count && !children->ending; i++) {
        struct message message = replay_log_at(&branch->held, i);
        struct error ignored;
        children->host->message(children->arg, node_of(branch), &message, &ignored);
    }
    if (children_all_closed(children))
        children->host->all_closed(children->arg);
}

static void on_notice(void *arg, const char *text)
{
    const struct branch *branch = arg;
    branch->children->host->notice(branch->children->arg, node_of(branch), text);
}

static const struct child_host child_host = {on_up, on_message, awaits_credit, on_notice,
                                             on_closed};

static void start_child(struct children *children, struct branch *branch)
{
    const struct children_config *config = &children->config;
    enum launcher_kind kind = config->setup.launcher;
    if (branch->forked || (kind != LAUNCHER_POOL && !launcher_is_scheduler(kind))) {
        pid_t pid = child_start(branch->child, config->starter, config->start_timeout);
        if (pid > 0)
            table_put(&children->by_pid, KEY_OF(pid), branch);
    } else if (children->host->checked_in) {
        child_attach(branch->child, children->host->checked_in(children->arg, node_of(branch)));
    } else {
        const char *address = config->secret ? branch->tree.nodes[0].address : NULL;
        child_dial(branch->child, address, config->secret, config->start_timeout);
    }
}

static void start_more(void *arg)
{
    struct children *children = arg;
    while (children->started < children->count && children->logging_in < LOGINS_AT_ONCE &&
           !children->ending) {
        struct branch *branch = children->branches[children->started++];
        branch->logging_in = true;
        children->logging_in++;
        start_child(children, branch);
    }
}

struct children *children_create(const struct children_config *config,
                                 const struct children_host *host, void *arg)
{
    struct children *children = memory_zeroed(1, sizeof *children);
    *children = (struct children){.config = *config, .host = host, .arg = arg};
    buffer_append(&children->packed_argv, config->setup.launcher_argv);
    children->config.setup.launcher_argv = buffer_bytes(&children->packed_argv);
    unpack_strings(&(struct unpack){.rest = config->setup.launcher_argv}, &children->launcher_argv);
    children->config.setup.proxy_path = children->proxy_path = text_copy(config->setup.proxy_path);
    children->start_more = loop_timer(config->loop, start_more, children);
    if (children->launcher_argv.count > 0)
        return children;
    children_destroy(children);
    return NULL;
}

void children_destroy(struct children *children)
{
    if (!children)
        return;
    for (size_t i = 0; i < children->count; i++) {
        child_destroy(children->branches[i]->child);
        tree_free(&children->branches[i]->tree);
        idset_free(&children->branches[i]->ids);
        replay_log_free(&children->branches[i]->held);
        free(children->branches[i]);
    }
    replay_log_free(&children->history);
    free(children->branches);
    table_free(&children->by_node, NULL);
    table_free(&children->by_pid, NULL);
    loop_forget(&children->start_more);
    strings_free(&children->launcher_argv);
    buffer_free(&children->packed_argv);
    free(children->proxy_path);
    free(children);
}

static void add_branch(struct children *children, struct node_tree tree, enum launcher_kind kind,
                       size_t siblings)
{
    struct branch *branch = memory_zeroed(1, sizeof *branch);
    *branch = (struct branch){.children = children, .tree = tree, .forked = kind == LAUNCHER_FORK};
    branch->window = (uint32_t)MAX(WINDOW_MIN, MIN(WINDOW_MAX, WINDOWS_TOTAL / siblings));
    for (size_t i = 0; i < tree.count; i++)
        idset_add(&branch->ids, tree.nodes[i].id);

    const struct tree_node *node = &tree.nodes[0];
    struct launch launch = {
        .kind = kind,
        .command = &children->launcher_argv,
        .node_timeout = children->config.setup.node_timeout_ms / 1e3,
        .proxy_path = children->proxy_path,
        .host = node->name,
        .user = node->user,
        .unwatched = !children->config.watching,
        .passed_fd = node->id == 0 ? (int)children->config.setup.stdin_fd : 0,
    };
    branch->child = child_create(children->config.loop, &launch, &child_host, branch);
    children->branches = memory_grow(children->branches, children->count, sizeof branch);
    children->branches[children->count++] = branch;
    table_put(&children->by_node, KEY_OF(node->id), branch);
    loop_soon(children->start_more);
}

void children_start(struct children *children, const struct node_tree *nodes, uint32_t fanout)
{
    size_t count = children->ending ? 0 : MIN(nodes->count, fanout);
    size_t siblings = children->count + count;
    for (size_t i = 0; i < count; i++)
        add_branch(children, tree_branch(nodes, count, i), children->config.setup.launcher,
                   siblings);
}

void children_start_here(struct children *children, const struct node_tree *nodes)
{
    if (!children->ending)
        add_branch(children, tree_branch(nodes, 1, 0), LAUNCHER_FORK, 1);
}

bool children_reaped(struct children *children, pid_t pid, int wait_status)
{
    struct branch *branch = table_remove(&children->by_pid, KEY_OF(pid));
    if (branch)
        child_reaped(branch->child, wait_status);
    return branch;
}

bool children_all_closed(const struct children *children)
{
    return children->closed == children->count;
}

bool children_is_up(const struct children *children, uint32_t child)
{
    const struct branch *branch = table_get(&children->by_node, KEY_OF(child));
    return branch && child_state(branch->child) == CHILD_UP;
}

void children_each(const struct children *children,
                   void (*visit)(void *arg, const struct child_info *child), void *arg)
{
    for (size_t i = 0; i < children->count; i++) {
        const struct branch *branch = children->branches[i];
        struct child_info seen = {
            .node = node_of(branch),
            .name = branch->tree.nodes[0].name,
            .subtree = &branch->ids,
            .height = tree_height(branch->tree.count, children->config.setup.fanout),
            .is_up = child_state(branch->child) == CHILD_UP,
        };
        if (child_state(branch->child) <= CHILD_UP)
            visit(arg, &seen);
    }
}

/* Each level waits longer than the one below it, so that the node which is named is the one
 * that fell silent. */
static double end_timeout(const struct children *children, const struct branch *branch,
                          enum ending how)
{
    /* In any other ending there is output or a checkpoint to lose, so --node-timeout applies. */
    if (how != ENDING_KILL)
        return 0;
    return DESCENDANTS_KILL_SECONDS +
           1.5 * tree_height(branch->tree.count, children->config.setup.fanout);
}

void children_broadcast(struct children *children, const struct message *message)
{
    enum message_type type = message->type;
    if (type == MESSAGE_JOB || type == MESSAGE_SLOT_QUERY || type == MESSAGE_RANK_LEFT ||
        type == MESSAGE_PROGRESS_WANTED || type == MESSAGE_PIDS_WANTED ||
        type == MESSAGE_ML_SERVER || type == MESSAGE_INVENTORY_QUERY)
        replay_log_add(&children->history, message);
    else if (type == MESSAGE_JOB_OVER)
        replay_log_drop_job(&children->history, message->proc.job);
    else if (type == MESSAGE_END)
        children->ending = true;
    else if (type == MESSAGE_SIGNAL && (message->signal == SIGTSTP || message->signal == SIGCONT))
        children->suspended = message->signal == SIGTSTP;

    for (size_t i = 0; i < children->count; i++) {
        struct branch *branch = children->branches[i];
        child_send(branch->child, message);
        if (message->type == MESSAGE_END)
            child_expect_end(branch->child, end_timeout(children, branch, message->end.how));
    }
}

void children_send(struct children *children, uint32_t node, const struct message *message)
{
    struct branch *branch = table_get(&children->by_node, KEY_OF(node));
    for (size_t i = 0; i < children->count && !branch; i++) {
        if (idset_has(&children->branches[i]->ids, node))
            branch = children->branches[i];
    }
    if (branch && child_state(branch->child) == CHILD_UP)
        child_send(branch->child, message);
    else if (branch && message_route(message->type) == ROUTE_ACROSS)
        replay_log_add(&branch->held, message);
}

void children_warn_of_stop(struct children *children)
{
    for (size_t i = 0; i < children->count; i++)
        child_warn_of_stop(children->branches[i]->child);
}

void children_relay_signal(const struct children *children, int number)
{
    for (size_t i = 0; i < children->count; i++)
        child_relay_signal(children->branches[i]->child, number);
}

void children_give_credit(struct children *children)
{
    for (size_t i = 0; i < children->count; i++) {
        for (enum stdio_stream stream = 0; stream < STREAM_COUNT; stream++)
            give_credit(children->branches[i], stream);
    }
}

int children_take_back(struct children *children, uint32_t child, struct bytes packed,
                       struct node_tree *nodes, struct error *err)
{
    struct idset *ids = &((struct branch *)table_get(&children->by_node, KEY_OF(child)))->ids;
    if (!tree_unpack(packed, nodes))
        return error_set(err, "a malformed list of nodes");
    for (size_t i = 0; i < nodes->count; i++) {
        uint32_t id = nodes->nodes[i].id;
        if (id == child || !idset_has(ids, id))
            return error_set(err, "word of a node that is not below it");
        idset_remove(ids, id);
    }
    return 0;
}
