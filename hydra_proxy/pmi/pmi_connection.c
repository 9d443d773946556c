#include "hydra_proxy/pmi/pmi_connection.h"

#include "base/memory.h"
#include "base/text.h"
#include "control/trace.h"
#include "hydra_proxy/pmi/foreign_clients.h"
#include "job/fence.h"
#include "pmi_wire/codec.h"
#include "pmi_wire/extensions.h"
#include "pmi_wire/server.h"

#include <stdlib.h>

enum {
    REPLY_BACKLOG_MAX = 256 << 10, /* a client that does not read is not read either */
    LAST_READS = 16,
    RECENT_REQUESTS = 2048, /* in one go; then the loop has other things to see to */
};

struct pmi_connection {
    struct pmi_context *context;
    struct proc proc;
    struct connection *connection;
    struct pmi_session *session;
    bool refused;
    bool is_foreign; /* it waits unanswered for its end, and so prints no errors of its own */
    bool has_spoken;
    struct wait_record wait;
    double wait_expires;
};

static void send_up(const struct pmi_connection *client, struct message message)
{
    message.proc = client->proc;
    channel_send(&client->context->node->parent, &message);
}

static struct pmi_identity identity_of(const struct pmi_connection *client)
{
    const struct job_spec *spec =
        job_table_job(&client->context->node->job_table, client->proc.job);
    uint32_t appnum = job_spec_appnum(spec, client->proc.rank);
    if (spec->apps[appnum].appnum)
        text_to_number(spec->apps[appnum].appnum, INT32_MAX, &appnum);
    return (struct pmi_identity){
        .job = spec->name,
        .parent_job = spec->parent_name,
        .rank = client->proc.rank,
        .size = spec->map.size,
        .appnum = appnum,
    };
}

static void on_send(void *arg, struct bytes bytes)
{
    const struct pmi_connection *client = arg;
    connection_write_promptly(client->connection, bytes);
}

static int on_identify(void *arg, uint32_t rank, struct pmi_identity *identity, struct error *err)
{
    struct pmi_connection *client = arg;
    const struct pmi_context *context = client->context;
    struct proc proc = {client->proc.job, rank};
    if (context->host->claim(context->arg, client, proc, err) < 0)
        return -1;
    client->proc = proc;
    *identity = identity_of(client);
    return 0;
}

static void on_put(void *arg, const char *key, const char *value)
{
    const struct pmi_connection *client = arg;
    wireup_put(client->context->wireup, client->proc.job, key, value);
}

static const char *on_get(void *arg, const char *job, const char *key)
{
    const struct pmi_connection *client = arg;
    if (text_equal(key, "PMI_hwloc_xmlfile"))
        return node_topology_xml_path(client->context->node_topology);
    return wireup_get(client->context->wireup, job, key);
}

static int on_barrier(void *arg, uint32_t call, const struct pmi_group *group, struct error *err)
{
    const struct pmi_connection *client = arg;
    struct wireup *wireup = client->context->wireup;
    const uint32_t *ranks = group->ranks;
    uint32_t count = (uint32_t)group->count;
    const uint32_t all = RANK_ALL;
    if (group->kind == PMI_GROUP_JOB) {
        ranks = &all;
        count = 1;
    } else if (group->kind == PMI_GROUP_NODE) {
        ranks = wireup_local_ranks(wireup, client->proc.job, &count);
    }
    struct proc *members = memory_zeroed(count, sizeof *members);
    for (uint32_t i = 0; i < count; i++)
        members[i] = (struct proc){client->proc.job, ranks[i]};
    struct buffer id = {0};
    fence_id_pack(&id, members, count, group->tag);
    bool entered = wireup_enter_fence(wireup, client->proc, call, buffer_bytes(&id));
    buffer_free(&id);
    free(members);
    return entered ? 0 : error_set(err, "a barrier's group lacks the caller or has a rank twice");
}

static void on_node_put(void *arg, const char *key, const char *value)
{
    const struct pmi_connection *client = arg;
    wireup_node_put(client->context->wireup, client->proc.job, key, value);
}

static void on_node_get(void *arg, uint32_t call, const char *key, bool wait)
{
    const struct pmi_connection *client = arg;
    wireup_node_get(client->context->wireup, client->proc, call, key, wait);
}

static void ask_for_name(void *arg, uint32_t call, enum name_operation operation,
                         const char *service, const char *port)
{
    struct name_request request = {
        .call = call, .operation = operation, .service = service, .value = bytes_of(port)};
    send_up(arg, (struct message){.type = MESSAGE_NAME, .name = request});
}

static void on_publish(void *arg, uint32_t call, const char *service, const char *port)
{
    ask_for_name(arg, call, NAME_PUBLISH, service, port);
}

static void on_lookup(void *arg, uint32_t call, const char *service)
{
    ask_for_name(arg, call, NAME_LOOKUP, service, "");
}

static void on_unpublish(void *arg, uint32_t call, const char *service)
{
    ask_for_name(arg, call, NAME_UNPUBLISH, service, "");
}

static void on_spawn(void *arg, uint32_t call, const struct pmi_spawn *spawn)
{
    struct job_spec *spec = job_spec_create();
    strings_add_all(&spec->preput, &spawn->preput);
    for (size_t i = 0; i < spawn->app_count; i++) {
        const struct pmi_spawn_app *from = &spawn->apps[i];
        struct app *app = job_spec_add_app(spec);
        app->size = from->size;
        strings_add_all(&app->argv, &from->argv);
        strings_add_all(&app->info, &from->info);
    }
    const struct pmi_connection *client = arg;
    node_ask_to_spawn(client->context->node, client->proc, call, spec);
    job_spec_destroy(spec);
}

static void on_abort(void *arg, int code, const char *message)
{
    struct excerpt text = text_excerpt(bytes_of(message));
    send_up(arg, (struct message){.type = MESSAGE_ABORT,
                                  .failure = {.code = (uint32_t)code, .text = text.text}});
}

static void on_wait(void *arg, const struct wait_record *record)
{
    struct pmi_connection *client = arg;
    client->wait = *record;
    client->wait_expires = *record->call ? loop_now() + WAIT_LEASE_MS / 1e3 : 0;
    if (record->quiet_ms > 0 && client->context->waited)
        client->context->waited(client->context->waited_arg);
}

static void on_trace(void *arg, const char *kind, const struct pmi_command *command)
{
    const struct pmi_connection *client = arg;
    if (!trace_wants(TRACE_PMI))
        return;
    struct buffer fields = {0};
    pmi_command_describe(command, &fields);
    trace(TRACE_PMI, &client->proc, "%s%s", kind, fields.data);
    buffer_free(&fields);
}

static const struct pmi_host pmi_host = {
    .send = on_send,
    .identify = on_identify,
    .put = on_put,
    .get = on_get,
    .barrier = on_barrier,
    .node_put = on_node_put,
    .node_get = on_node_get,
    .publish = on_publish,
    .lookup = on_lookup,
    .unpublish = on_unpublish,
    .spawn = on_spawn,
    .abort = on_abort,
    .wait = on_wait,
    .trace = on_trace,
};

/* A stray connection to a port is not the job's fault, so only a rank's ends the job. */
static void refuse(struct pmi_connection *client, struct error *err)
{
    client->refused = true;
    error_prefix(err, "bad PMI request");
    if (client->proc.rank != RANK_ALL)
        node_report_failure(client->context->node, client->proc, 1, err->text);
}

static void check_library(struct pmi_connection *client, struct bytes init)
{
    struct node *node = client->context->node;
    if (!foreign_clients_are_refused(node) || client->proc.rank == RANK_ALL ||
        bytes_contain(init, OWN_LIBRARY_FIELD))
        return;
    client->is_foreign = true;
    foreign_clients_refuse(node, client->proc);
}

static bool is_backed_up(const struct pmi_connection *client)
{
    return connection_backlog(client->connection) >= REPLY_BACKLOG_MAX;
}

static void serve(struct pmi_connection *client)
{
    struct bytes in = connection_input(client->connection);
    size_t served = 0;
    while (!client->refused && !client->is_foreign && !is_backed_up(client)) {
        struct error err;
        size_t used = 0;
        bool was_open = pmi_session_is_open(client->session);
        enum decode result =
            pmi_session_serve(client->session, bytes_after(in, served), &used, &err);
        if (result == DECODE_MALFORMED)
            refuse(client, &err);
        if (result != DECODE_OK)
            break;
        if (!was_open && pmi_session_is_open(client->session))
            check_library(client, (struct bytes){in.data + served, used});
        served += used;
        client->has_spoken = true;
    }
    connection_consume(client->connection, served);
    bool piling_up = pmi_session_is_waiting(client->session) && in.len - served > PMI_REQUEST_MAX;
    connection_pause(client->connection, client->refused || piling_up || is_backed_up(client));
}

static bool may_ask_again(const struct pmi_connection *client)
{
    return pmi_session_is_open(client->session) && !pmi_session_is_waiting(client->session) &&
           !pmi_connection_has_closed(client) && !is_backed_up(client);
}

static struct pmi_connection **find_recent(struct pmi_context *context,
                                           const struct pmi_connection *client)
{
    for (size_t i = 0; i < RECENT_CLIENTS; i++) {
        if (context->recent[i] == client)
            return &context->recent[i];
    }
    return NULL;
}

static void add_to_recent(struct pmi_connection *client)
{
    struct pmi_context *context = client->context;
    struct pmi_connection **entry = find_recent(context, client);
    if (!entry)
        entry = find_recent(context, NULL);
    if (!entry)
        entry = &context->recent[context->next_recent++ % RECENT_CLIENTS];
    *entry = client;
}

/* Returns how many of them had a request. */
static int poll_recent(struct pmi_context *context)
{
    int served = 0;
    for (size_t i = 0; i < RECENT_CLIENTS; i++) {
        struct pmi_connection *client = context->recent[i];
        if (client && may_ask_again(client) && connection_read_now(client->connection)) {
            serve(client);
            served++;
        }
        if (client && pmi_connection_has_closed(client))
            connection_call_back_soon(client->connection);
        if (client && !may_ask_again(client))
            context->recent[i] = NULL;
    }
    return served;
}

/* Requests come in runs. With more ranks than cores, taking one from each rank in turn makes
 * every rank start with a cold cache and TLB for each of them, which doubles their cost. So the
 * clients that were served last go first for as long as they keep asking. We do not yield the CPU
 * to wait for them: it would go to a rank that spins, for a whole time slice. */
static void serve_recent(struct pmi_context *context)
{
    for (int served = 0; served < RECENT_REQUESTS;) {
        int count = poll_recent(context);
        if (count == 0)
            return;
        served += count;
    }
}

static void on_connection(void *arg)
{
    struct pmi_connection *client = arg;
    bool has_input = connection_input(client->connection).len > 0;
    serve(client);
    if (pmi_connection_has_closed(client)) {
        client->context->host->closed(client->context->arg, client);
    } else if (has_input && may_ask_again(client)) {
        add_to_recent(client);
        serve_recent(client->context);
    }
}

struct pmi_connection *pmi_connection_create(struct pmi_context *context, struct proc proc, int fd)
{
    struct pmi_connection *client = memory_zeroed(1, sizeof *client);
    *client = (struct pmi_connection){.context = context, .proc = proc};
    client->connection = connection_create(context->node->loop, fd, fd, on_connection, client);
    if (proc.rank == RANK_ALL) {
        client->session = pmi_session_create(NULL, &pmi_host, client);
    } else {
        struct pmi_identity identity = identity_of(client);
        client->session = pmi_session_create(&identity, &pmi_host, client);
    }
    return client;
}

void pmi_connection_destroy(struct pmi_connection *client)
{
    if (!client)
        return;
    struct pmi_connection **entry = find_recent(client->context, client);
    if (entry)
        *entry = NULL;
    connection_destroy(client->connection);
    pmi_session_destroy(client->session);
    free(client);
}

struct proc pmi_connection_proc(const struct pmi_connection *client)
{
    return client->proc;
}

void pmi_connection_greet_singleton(struct pmi_connection *client)
{
    pmi_session_greet_singleton(client->session);
}

void pmi_connection_answer(struct pmi_connection *client, uint32_t call, bool ok, const char *value)
{
    pmi_session_finish(client->session, call, ok, value);
    if (connection_input(client->connection).len > 0)
        connection_call_back_soon(client->connection);
}

void pmi_connection_catch_up(struct pmi_connection *client)
{
    for (int i = 0; i < LAST_READS && connection_read_now(client->connection); i++)
        serve(client);
}

bool pmi_connection_has_closed(const struct pmi_connection *client)
{
    return client->refused || connection_ended(client->connection);
}

enum rank_use pmi_connection_use(const struct pmi_connection *client)
{
    if (pmi_session_is_open(client->session) || connection_input(client->connection).len > 0)
        return USE_OPEN;
    return client->has_spoken ? USE_FINALIZED : USE_NONE;
}

const struct wait_record *pmi_connection_wait(const struct pmi_connection *client)
{
    bool holds = pmi_session_is_open(client->session) && loop_now() < client->wait_expires;
    return holds ? &client->wait : NULL;
}
