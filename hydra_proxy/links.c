#include "hydra_proxy/links.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "control/outflow.h"
#include "control/transcript.h"
#include "hydra_proxy/link.h"
#include "job/nodeset.h"
#include "process/family.h"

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
    struct links *links;
    struct link *link;
    struct tree branch;
    struct nodeset reach;
    uint32_t window;
    uint32_t owed[STREAM_COUNT]; /* credit that was spent and not yet given back */
    struct transcript held;      /* until it is up */
    bool logging_in;
    bool forked;
};

struct links {
    struct links_config config;
    struct strings agent;
    struct buffer packed_agent;
    char *proxy_path;
    const struct links_host *host;
    void *arg;

    struct child **children;
    size_t count;
    size_t started; /* they start in order */
    size_t logging_in;
    size_t closed;
    struct table by_node;
    struct table by_pid;
    struct event *start_more;

    struct transcript history; /* broadcasts that a child who comes up later needs too */
    bool suspended;
    bool ending;
};

static void replay(const struct transcript *transcript, struct link *link)
{
    for (size_t i = 0; i < transcript->count; i++) {
        struct message message = transcript_at(transcript, i);
        link_send(link, &message);
    }
}

static uint32_t node_of(const struct child *child)
{
    return child->branch.nodes[0].id;
}

static void end_login(struct child *child)
{
    struct links *links = child->links;
    if (child->logging_in && links->logging_in-- == LOGINS_AT_ONCE)
        loop_soon(links->start_more);
    child->logging_in = false;
}

static void send_credit(const struct child *child, enum stream stream, uint32_t amount)
{
    link_send(child->link,
              &(struct message){.type = MESSAGE_OUTPUT_CREDIT, .credit = {stream, amount}});
}

static void send_setup(const struct child *child)
{
    struct buffer nodes = {0};
    tree_pack(&nodes, &child->branch);
    struct message message = {.type = MESSAGE_SETUP, .setup = child->links->config.setup};
    message.setup.nodes = buffer_bytes(&nodes);
    if (node_of(child) != 0 || !child->forked)
        message.setup.stdin_fd = 0;
    link_send(child->link, &message);
    buffer_free(&nodes);
}

static void on_up(void *arg)
{
    struct child *child = arg;
    const struct links *links = child->links;
    end_login(child);
    send_setup(child);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        send_credit(child, stream, child->window);
    if (links->suspended)
        link_send(child->link, &(struct message){.type = MESSAGE_SIGNAL, .signal = SIGTSTP});
    replay(&links->history, child->link);
    replay(&child->held, child->link);
    transcript_free(&child->held);
}

/* Small amounts wait to be added up; a child that is owed so little still has credit. */
static bool is_due(const struct child *child, enum stream stream)
{
    return child->owed[stream] >= child->window / 4;
}

static void give_credit(struct child *child, enum stream stream)
{
    const struct links *links = child->links;
    if (is_due(child, stream) && links->host->has_room(links->arg, stream)) {
        send_credit(child, stream, child->owed[stream]);
        child->owed[stream] = 0;
    }
}

static int on_message(void *arg, const struct message *message, struct error *err)
{
    struct child *child = arg;
    const struct links *links = child->links;
    bool is_output = message->type == MESSAGE_OUTPUT;
    if (is_output && child->owed[message->output.stream] >= child->window)
        return error_set(err, "output beyond its credit");
    if (links->host->message(links->arg, node_of(child), message, err) < 0)
        return -1;
    if (is_output) {
        child->owed[message->output.stream] += outflow_cost(message);
        give_credit(child, message->output.stream);
    }
    return 0;
}

static bool is_owed(void *arg)
{
    return is_due(arg, STREAM_STDOUT) || is_due(arg, STREAM_STDERR);
}

static void on_closed(void *arg, enum link_outcome outcome, const char *why)
{
    struct child *child = arg;
    struct links *links = child->links;
    end_login(child);
    links->closed++;
    nodeset_free(&child->reach);
    if (outcome == LINK_UNREACHABLE) /* it may yet be started below another child */
        table_remove(&links->by_node, KEY_OF(child->branch.nodes[0].id));
    if (outcome == LINK_UNREACHABLE && !links->ending)
        links->host->unreachable(links->arg, &child->branch, why);
    else if (outcome == LINK_LOST)
        links->host->lost(links->arg, node_of(child), why);
    /* As if the child had sent them back, so that they find the nodes in their new place. */
    for (size_t i = 0; i < child->held.count && !links->ending; i++) {
        struct message message = transcript_at(&child->held, i);
        struct error ignored;
        links->host->message(links->arg, node_of(child), &message, &ignored);
    }
    if (links_all_closed(links))
        links->host->all_closed(links->arg);
}

static void on_notice(void *arg, const char *text)
{
    const struct child *child = arg;
    child->links->host->notice(child->links->arg, node_of(child), text);
}

static const struct link_host link_host = {on_up, on_message, is_owed, on_notice, on_closed};

static void start_child(struct links *links, struct child *child)
{
    const struct links_config *config = &links->config;
    if (child->forked || !launcher_is_scheduler(config->setup.launcher)) {
        pid_t pid = link_start(child->link, config->starter, config->start_timeout);
        if (pid > 0)
            table_put(&links->by_pid, KEY_OF(pid), child);
    } else if (links->host->checked_in) {
        link_attach(child->link, links->host->checked_in(links->arg, node_of(child)));
    } else {
        const char *address = config->trust ? child->branch.nodes[0].address : NULL;
        link_dial(child->link, address, config->trust, config->start_timeout);
    }
}

static void start_more(void *arg)
{
    struct links *links = arg;
    while (links->started < links->count && links->logging_in < LOGINS_AT_ONCE && !links->ending) {
        struct child *child = links->children[links->started++];
        child->logging_in = true;
        links->logging_in++;
        start_child(links, child);
    }
}

struct links *links_create(const struct links_config *config, const struct links_host *host,
                           void *arg)
{
    struct links *links = memory_zeroed(1, sizeof *links);
    *links = (struct links){.config = *config, .host = host, .arg = arg};
    buffer_append(&links->packed_agent, config->setup.agent);
    links->config.setup.agent = buffer_bytes(&links->packed_agent);
    unpack_strings(&(struct unpack){.rest = config->setup.agent}, &links->agent);
    links->config.setup.proxy_path = links->proxy_path = text_copy(config->setup.proxy_path);
    links->start_more = loop_timer(config->loop, start_more, links);
    if (links->agent.count > 0)
        return links;
    links_destroy(links);
    return NULL;
}

void links_destroy(struct links *links)
{
    if (!links)
        return;
    for (size_t i = 0; i < links->count; i++) {
        link_destroy(links->children[i]->link);
        tree_free(&links->children[i]->branch);
        nodeset_free(&links->children[i]->reach);
        transcript_free(&links->children[i]->held);
        free(links->children[i]);
    }
    transcript_free(&links->history);
    free(links->children);
    table_free(&links->by_node, NULL);
    table_free(&links->by_pid, NULL);
    loop_forget(&links->start_more);
    strings_free(&links->agent);
    buffer_free(&links->packed_agent);
    free(links->proxy_path);
    free(links);
}

static void add_child(struct links *links, struct tree branch, enum launcher_kind kind,
                      size_t siblings)
{
    struct child *child = memory_zeroed(1, sizeof *child);
    *child = (struct child){.links = links, .branch = branch, .forked = kind == LAUNCHER_FORK};
    child->window = (uint32_t)MAX(WINDOW_MIN, MIN(WINDOW_MAX, WINDOWS_TOTAL / siblings));
    for (size_t i = 0; i < branch.count; i++)
        nodeset_append(&child->reach, branch.nodes[i].id);

    const struct tree_node *node = &branch.nodes[0];
    struct launch launch = {
        .kind = kind,
        .agent = &links->agent,
        .node_timeout = links->config.setup.node_timeout_ms / 1e3,
        .proxy_path = links->proxy_path,
        .host = node->name,
        .user = node->user,
        .unwatched = !links->config.watching,
        .passed_fd = node->id == 0 ? (int)links->config.setup.stdin_fd : 0,
    };
    child->link = link_create(links->config.loop, &launch, &link_host, child);
    links->children = memory_grow(links->children, links->count, sizeof child);
    links->children[links->count++] = child;
    table_put(&links->by_node, KEY_OF(node->id), child);
    loop_soon(links->start_more);
}

void links_start(struct links *links, const struct tree *nodes, uint32_t fanout)
{
    size_t branches = links->ending ? 0 : MIN(nodes->count, fanout);
    size_t siblings = links->count + branches;
    for (size_t i = 0; i < branches; i++)
        add_child(links, tree_branch(nodes, branches, i), links->config.setup.launcher, siblings);
}

void links_start_here(struct links *links, const struct tree *nodes)
{
    if (!links->ending)
        add_child(links, tree_branch(nodes, 1, 0), LAUNCHER_FORK, 1);
}

bool links_reaped(struct links *links, pid_t pid, int wait_status)
{
    struct child *child = table_remove(&links->by_pid, KEY_OF(pid));
    if (child)
        link_reaped(child->link, wait_status);
    return child;
}

bool links_all_closed(const struct links *links)
{
    return links->closed == links->count;
}

void links_each_child(const struct links *links,
                      void (*visit)(void *arg, const struct links_child *child), void *arg)
{
    for (size_t i = 0; i < links->count; i++) {
        const struct child *child = links->children[i];
        struct links_child seen = {
            .node = node_of(child),
            .name = child->branch.nodes[0].name,
            .reach = &child->reach,
            .height = tree_height(child->branch.count, links->config.setup.fanout),
            .is_up = link_state(child->link) == LINK_UP,
        };
        if (link_state(child->link) <= LINK_UP)
            visit(arg, &seen);
    }
}

/* Each level waits longer than the one below it, so that the node which is named is the one
 * that fell silent. */
static double patience_for(const struct links *links, const struct child *child, enum ending how)
{
    /* Otherwise there is output or a checkpoint to lose, so an outage gets the --node-timeout. */
    if (how != ENDING_KILL)
        return 0;
    return FAMILY_KILL_SECONDS + 1.5 * tree_height(child->branch.count, links->config.setup.fanout);
}

void links_broadcast(struct links *links, const struct message *message)
{
    enum message_type type = message->type;
    if (type == MESSAGE_JOB || type == MESSAGE_SURVEY || type == MESSAGE_RANK_LEFT ||
        type == MESSAGE_PROGRESS_WANTED || type == MESSAGE_PIDS_WANTED)
        transcript_add(&links->history, message);
    else if (type == MESSAGE_JOB_OVER)
        transcript_drop_job(&links->history, message->proc.job);
    else if (type == MESSAGE_END)
        links->ending = true;
    else if (type == MESSAGE_SIGNAL && (message->signal == SIGTSTP || message->signal == SIGCONT))
        links->suspended = message->signal == SIGTSTP;

    for (size_t i = 0; i < links->count; i++) {
        struct child *child = links->children[i];
        link_send(child->link, message);
        if (message->type == MESSAGE_END)
            link_expect_end(child->link, patience_for(links, child, message->end.how));
    }
}

void links_send(struct links *links, uint32_t node, const struct message *message)
{
    struct child *child = table_get(&links->by_node, KEY_OF(node));
    for (size_t i = 0; i < links->count && !child; i++) {
        if (nodeset_contains(&links->children[i]->reach, node))
            child = links->children[i];
    }
    if (child && link_state(child->link) == LINK_UP)
        link_send(child->link, message);
    else if (child && message_route(message->type) == ROUTE_ACROSS)
        transcript_add(&child->held, message);
}

void links_warn_of_stop(struct links *links)
{
    for (size_t i = 0; i < links->count; i++)
        link_warn_of_stop(links->children[i]->link);
}

void links_relay_signal(const struct links *links, int number)
{
    for (size_t i = 0; i < links->count; i++)
        link_relay_signal(links->children[i]->link, number);
}

void links_give_credit(struct links *links)
{
    for (size_t i = 0; i < links->count; i++) {
        for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
            give_credit(links->children[i], stream);
    }
}

int links_take_back(struct links *links, uint32_t child, struct bytes packed, struct tree *nodes,
                    struct error *err)
{
    struct nodeset *reach = &((struct child *)table_get(&links->by_node, KEY_OF(child)))->reach;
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
