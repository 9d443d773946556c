#include "mpiexec/muster.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "bootstrap/ticket.h"
#include "control/frame.h"
#include "control/listener.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>

/* For a scheduler to notice that its tasks have exited; and for one whose tasks are unwanted. */
#define STEP_END_SECONDS 5.0
#define STEP_CANCEL_SECONDS 0.5

enum {
    OTHER_DESCRIPTORS = 32 /* of mpiexec's own, and some to spare */
};

/* The nodes of one launch. */
struct wave {
    LIST_ENTRY(wave) others;
    struct muster *muster;
    struct tree nodes;
    struct recruit *recruits; /* one for each */
    size_t missing;
    struct event *deadline;
};

struct recruit {
    struct wave *wave;
    struct tree_node *node;
    const char *name; /* in `by_name`, once its step has begun */
    struct visit *visit;
};

/* A connection that has proved the secret. */
struct visit {
    LIST_ENTRY(visit) others;
    struct muster *muster;
    struct connection *connection;
    bool greeted;
    struct recruit *recruit; /* once it has said who it is */
};

struct muster {
    struct scheduler_config config;
    const struct muster_host *host;
    void *arg;
    struct summons summons;
    struct listener *listener;
    struct steps *steps;
    LIST_HEAD(, wave) waves;
    LIST_HEAD(, visit) visits;
    struct table by_name; /* recruits, as the scheduler spells them */
    struct table by_node;
    size_t missing;
};

static struct connection *end_visit(struct visit *visit)
{
    struct connection *connection = visit->connection;
    if (visit->recruit)
        visit->recruit->visit = NULL;
    LIST_REMOVE(visit, others);
    free(visit);
    return connection;
}

/* Proxies that have checked in are sent away, and the others will be taken for strays. */
static void give_up(struct wave *wave)
{
    struct muster *muster = wave->muster;
    event_del(wave->deadline);
    for (size_t i = 0; i < wave->nodes.count; i++) {
        struct recruit *recruit = &wave->recruits[i];
        if (recruit->visit)
            connection_destroy(end_visit(recruit->visit));
        if (recruit->name)
            table_remove(&muster->by_name, bytes_of(recruit->name));
        table_remove(&muster->by_node, KEY_OF(recruit->node->id));
        steps_give_up(muster->steps, recruit->node->id);
    }
    muster->missing -= wave->missing;
    if (muster->missing == 0)
        summons_withdraw(&muster->summons);
}

/* Fails the whole launch that NODE is in. */
static void fail(const struct muster *muster, const struct tree_node *node, size_t others,
                 struct error *why)
{
    if (others > 0)
        error_prefix(why, "cannot start on %s and %zu more", node->name, others);
    else
        error_prefix(why, "cannot start on %s", node->name);
    const struct recruit *recruit = table_get(&muster->by_node, KEY_OF(node->id));
    give_up(recruit->wave);
    muster->host->failed(muster->arg, &recruit->wave->nodes, why->text);
}

/* ---- checking in ---- */

static enum decode read_check_in(struct visit *visit, struct message *message, size_t *used,
                                 struct error *err)
{
    if (!visit->greeted) {
        enum decode result = greeting_decode(connection_input(visit->connection), used, err);
        connection_consume(visit->connection, *used);
        if (result != DECODE_OK)
            return result;
        visit->greeted = true;
    }
    struct frame_decoder decoder = {0};
    enum decode result =
        frames_decode(&decoder, connection_input(visit->connection), used, message, err);
    bool in_one_frame = decoder.body.len == 0;
    frame_decoder_free(&decoder);
    if (in_one_frame && (result != DECODE_OK || message->type == MESSAGE_CHECK_IN))
        return result;
    error_set(err, "it sent something else before it checked in");
    return DECODE_MALFORMED;
}

static void refuse_machine(const struct muster *muster, const struct tree_node *node,
                           const char *machine)
{
    enum launcher_kind kind = muster->config.kind;
    struct error why;
    error_set(&why, "%s started its proxy on %s", launcher_command(kind),
              text_excerpt(bytes_of(machine)).text);
    if (kind == LAUNCHER_PBS || kind == LAUNCHER_PBSDSH)
        error_advise(&why, "leave PBS_NODEFILE as PBS set it, and give your own file to -f");
    else
        error_advise(&why, "-launcher ssh does without it");
    fail(muster, node, 0, &why);
}

/* A node checks in once. Anything else that has the secret is a stray copy of our command. */
static void enlist(struct visit *visit, const struct message *message, size_t size)
{
    struct muster *muster = visit->muster;
    struct recruit *recruit = table_get(&muster->by_name, bytes_of(message->check_in.name));
    if (!recruit || recruit->node->address) {
        connection_destroy(end_visit(visit));
        return;
    }
    if (*message->check_in.wrong_machine) {
        refuse_machine(muster, recruit->node, message->check_in.wrong_machine);
        return;
    }
    recruit->node->address = text_copy(message->check_in.address);
    recruit->visit = visit;
    visit->recruit = recruit;
    connection_consume(visit->connection, size);
    if (--muster->missing == 0)
        summons_withdraw(&muster->summons);
    if (--recruit->wave->missing > 0)
        return;
    event_del(recruit->wave->deadline);
    muster->host->ready(muster->arg, &recruit->wave->nodes);
}

static void on_visit(void *arg)
{
    struct visit *visit = arg;
    const struct muster *muster = visit->muster;
    if (connection_ended(visit->connection)) {
        connection_destroy(end_visit(visit));
        return;
    }
    if (visit->recruit)
        return;
    struct message message;
    struct error err;
    size_t used = 0;
    enum decode result = read_check_in(visit, &message, &used, &err);
    if (result == DECODE_OK) {
        enlist(visit, &message, used);
    } else if (result == DECODE_MALFORMED) {
        connection_destroy(end_visit(visit));
        error_prefix(&err, "cannot use a proxy that called");
        muster->host->failed(muster->arg, NULL, err.text);
    }
}

static void on_called(void *arg, struct connection *connection)
{
    struct muster *muster = arg;
    struct visit *visit = memory_zeroed(1, sizeof *visit);
    *visit = (struct visit){.muster = muster, .connection = connection};
    LIST_INSERT_HEAD(&muster->visits, visit, others);
    connection_adopt(connection, on_visit, visit);
}

struct connection *muster_take(struct muster *muster, uint32_t node)
{
    const struct recruit *recruit = table_get(&muster->by_node, KEY_OF(node));
    return recruit && recruit->visit ? end_visit(recruit->visit) : NULL;
}

bool muster_has_checked_in(const struct muster *muster, uint32_t node)
{
    const struct recruit *recruit = table_get(&muster->by_node, KEY_OF(node));
    return recruit && recruit->node->address;
}

/* ---- nodes that do not come ---- */

static void on_deadline(void *arg)
{
    const struct wave *wave = arg;
    const struct muster *muster = wave->muster;
    const struct tree_node *node = wave->nodes.nodes;
    while (node->address)
        node++;
    struct error why;
    error_set(&why, "no answer within the --launch-timeout of %g s",
              muster->config.request->launch_timeout);
    steps_quote(muster->steps, node->id, &why);
    fail(muster, node, wave->missing - 1, &why);
}

static void on_trouble(void *arg, const uint32_t *nodes, size_t count, const char *what)
{
    const struct muster *muster = arg;
    const struct tree_node *first = NULL;
    size_t missing = 0;
    for (size_t i = 0; i < count && muster->listener; i++) {
        const struct recruit *recruit = table_get(&muster->by_node, KEY_OF(nodes[i]));
        if (!recruit->node->address && missing++ == 0)
            first = recruit->node;
    }
    struct error why;
    error_set(&why, "%s", what);
    if (first)
        fail(muster, first, missing - 1, &why);
}

static void on_all_ended(void *arg)
{
    const struct muster *muster = arg;
    muster->host->all_ended(muster->arg);
}

static const struct steps_host steps_host = {on_trouble, on_all_ended};

/* ---- starting ---- */

static int start_step(struct muster *muster, const struct strings *hosts, const uint32_t *nodes,
                      struct error *err)
{
    struct scheduler_command command = {0};
    int result = summons_make_command(&muster->summons, listener_address(muster->listener), hosts,
                                      &command, err);
    if (result == 0)
        result = steps_start(muster->steps, &command, nodes, hosts->count, err);
    scheduler_command_free(&command);
    return result;
}

/* As the scheduler spells NAME, and its het group. */
static const char *look_up(const struct muster *muster, const char *name, uint32_t *group)
{
    const struct allocation *allocation = muster->config.allocation;
    size_t index;
    bool found = allocation_find(allocation, name, &index);
    *group = found && allocation->heterogeneous ? allocation->places[index] : 0;
    return found ? allocation->hosts.hosts[index].name : name;
}

/* Starts the first of WAVE's nodes from FIRST on that is not yet STARTED, and under Slurm all that
 * are in its het group. */
static int start_next_step(struct wave *wave, size_t first, bool *started, struct error *err)
{
    struct muster *muster = wave->muster;
    size_t end = muster->config.kind == LAUNCHER_SLURM ? wave->nodes.count : first + 1;
    struct strings hosts = {0};
    uint32_t *nodes = memory_zeroed(end - first, sizeof *nodes);
    uint32_t wanted;
    int result = 0;
    look_up(muster, wave->nodes.nodes[first].name, &wanted);
    for (size_t i = first; i < end && result == 0; i++) {
        const struct tree_node *node = &wave->nodes.nodes[i];
        uint32_t group;
        const char *name = look_up(muster, node->name, &group);
        if (started[i] || group != wanted)
            continue;
        if (node->user)
            result = error_set(err, "a scheduler cannot run as another user; use -launcher ssh");
        else if (table_put(&muster->by_name, bytes_of(name), &wave->recruits[i]))
            result = error_set(err, "%s is listed under two names", name);
        wave->recruits[i].name = name;
        started[i] = true;
        nodes[hosts.count] = node->id;
        strings_add(&hosts, name);
    }
    if (result == 0)
        result = start_step(muster, &hosts, nodes, err);
    strings_free(&hosts);
    free(nodes);
    return result;
}

static struct wave *add_wave(struct muster *muster, const struct tree *nodes)
{
    struct wave *wave = memory_zeroed(1, sizeof *wave);
    *wave =
        (struct wave){.muster = muster, .nodes = tree_branch(nodes, 1, 0), .missing = nodes->count};
    wave->recruits = memory_zeroed(nodes->count, sizeof *wave->recruits);
    for (size_t i = 0; i < nodes->count; i++) {
        wave->recruits[i] = (struct recruit){.wave = wave, .node = &wave->nodes.nodes[i]};
        table_put(&muster->by_node, KEY_OF(nodes->nodes[i].id), &wave->recruits[i]);
    }
    wave->deadline = loop_timer(muster->config.loop, on_deadline, wave);
    loop_after(wave->deadline, muster->config.request->launch_timeout);
    LIST_INSERT_HEAD(&muster->waves, wave, others);
    muster->missing += nodes->count;
    listener_expect(muster->listener, nodes->count);
    return wave;
}

/* Each node holds a connection until all have checked in, and each command has a pipe. Without
 * room for those, the last nodes would wait in silence for the --launch-timeout. */
static int check_descriptors(const struct muster *muster, size_t nodes, struct error *err)
{
    size_t for_each = muster->config.kind == LAUNCHER_SLURM ? 1 : 2;
    size_t needed = nodes * for_each + OTHER_DESCRIPTORS;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || needed <= limit.rlim_cur)
        return 0;
    error_set(err, "that takes %zu open files, and the limit is %zu", needed,
              (size_t)limit.rlim_cur);
    return error_advise(err, "raise 'ulimit -Hn', or use -launcher ssh");
}

void muster_start(struct muster *muster, const struct tree *nodes)
{
    struct error why;
    struct wave *wave = add_wave(muster, nodes);
    if (check_descriptors(muster, nodes->count, &why) < 0) {
        fail(muster, nodes->nodes, nodes->count - 1, &why);
        return;
    }
    bool *started = memory_zeroed(nodes->count, sizeof *started);
    for (size_t i = 0; i < nodes->count; i++) {
        if (!started[i] && start_next_step(wave, i, started, &why) < 0) {
            fail(muster, &nodes->nodes[i], 0, &why);
            break;
        }
    }
    free(started);
}

static int open_muster(struct muster *muster, struct error *err)
{
    const struct request *request = muster->config.request;
    struct listen_options options = {.interface = request->interface ? request->interface : ""};
    if (request->ports &&
        ticket_parse_ports(request->ports, &options.lowest_port, &options.highest_port, err) < 0)
        return -1;
    if (summons_open(&muster->summons, &muster->config, err) < 0)
        return -1;
    muster->listener = listener_create(muster->config.loop, &options, &muster->summons.trust,
                                       on_called, muster, err);
    return muster->listener ? 0 : -1;
}

struct muster *muster_create(const struct scheduler_config *config, const struct muster_host *host,
                             void *arg, struct error *err)
{
    struct muster *muster = memory_zeroed(1, sizeof *muster);
    *muster = (struct muster){.config = *config, .host = host, .arg = arg};
    muster->steps = steps_create(config->loop, config->starter, &steps_host, muster);
    if (open_muster(muster, err) == 0)
        return muster;
    muster_destroy(muster);
    return NULL;
}

/* ---- ending ---- */

bool muster_reaped(struct muster *muster, pid_t pid, int wait_status)
{
    return steps_reaped(muster->steps, pid, wait_status);
}

void muster_dismiss(struct muster *muster)
{
    listener_destroy(muster->listener);
    muster->listener = NULL;
    summons_withdraw(&muster->summons);
    for (struct visit *visit = LIST_FIRST(&muster->visits), *next; visit; visit = next) {
        next = LIST_NEXT(visit, others);
        connection_destroy(end_visit(visit));
    }
    for (struct wave *wave = LIST_FIRST(&muster->waves); wave; wave = LIST_NEXT(wave, others))
        event_del(wave->deadline);
}

bool muster_finish(struct muster *muster)
{
    steps_end(muster->steps, muster->missing ? STEP_CANCEL_SECONDS : STEP_END_SECONDS);
    return steps_all_ended(muster->steps);
}

void muster_destroy(struct muster *muster)
{
    if (!muster)
        return;
    muster_dismiss(muster);
    for (struct wave *wave = LIST_FIRST(&muster->waves), *next; wave; wave = next) {
        next = LIST_NEXT(wave, others);
        loop_forget(&wave->deadline);
        tree_free(&wave->nodes);
        free(wave->recruits);
        free(wave);
    }
    steps_destroy(muster->steps);
    table_free(&muster->by_name, NULL);
    table_free(&muster->by_node, NULL);
    free(muster);
}
