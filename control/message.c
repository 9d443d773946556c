#include "control/message.h"

#include "base/pack.h"
#include "control/node_runs.h"

#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>

enum field_kind {
    FIELD_END,
    FIELD_NUMBER,
    FIELD_TEXT,
    FIELD_BYTES,
    FIELD_PAYLOAD, /* the rest of the body */
};

struct field {
    enum field_kind kind;
    uint32_t max;
    size_t offset;
    const char *name;
};

struct message_layout {
    const char *name;
    enum route route;
    struct field fields[12];
};

/* clang-format off */
#define BELOW(member, limit) {FIELD_NUMBER, (limit) - 1, offsetof(struct message, member), #member}
#define NUMBER(member)       {FIELD_NUMBER, UINT32_MAX, offsetof(struct message, member), #member}
#define FLAG(member)         BELOW(member, 2)
#define TEXT(member)         {FIELD_TEXT, 0, offsetof(struct message, member), #member}
#define BYTES(member)        {FIELD_BYTES, 0, offsetof(struct message, member), #member}
#define PAYLOAD(member)      {FIELD_PAYLOAD, 0, offsetof(struct message, member), #member}
#define PROC                 NUMBER(proc.job), BELOW(proc.rank, RANKS_MAX)
#define ENDED                BELOW(ended.fate, RANK_FATE_COUNT), BELOW(ended.code, 256), \
                             FLAG(ended.in_mpi)
#define ML_SERVER            BELOW(ml_server.ports[ML_TORCH], 65536), \
                             BELOW(ml_server.ports[ML_JAX], 65536), PAYLOAD(ml_server.addresses)

static const struct message_layout layouts[MESSAGE_TYPE_COUNT] = {
    [MESSAGE_HEARTBEAT] = {"heartbeat", ROUTE_NEIGHBOUR, {FLAG(may_stop)}},

    [MESSAGE_SETUP] = {"setup", ROUTE_CHILD,
        {NUMBER(setup.launcher), BYTES(setup.launcher_argv), TEXT(setup.proxy_path), NUMBER(setup.fanout),
         NUMBER(setup.launch_timeout_ms), NUMBER(setup.ignored_signals), BELOW(setup.umask, 01000),
         NUMBER(setup.node_timeout_ms), BELOW(setup.stdin_fd, INT_MAX),
         NUMBER(setup.trace_topics), PAYLOAD(setup.nodes)}},
    [MESSAGE_OUTPUT_CREDIT] = {"output credit", ROUTE_CHILD,
        {BELOW(credit.stream, STREAM_COUNT), NUMBER(credit.amount)}},
    [MESSAGE_FENCE_RELEASE] = {"fence release", ROUTE_CHILD,
        {BYTES(fence.id), PAYLOAD(fence.data)}},
    [MESSAGE_BCAST_PIECE] = {"bcast piece", ROUTE_CHILD,
        {NUMBER(bcast.program), PAYLOAD(bcast.data)}},

    [MESSAGE_JOB] = {"job", ROUTE_ALL, {PAYLOAD(job)}},
    [MESSAGE_SLOT_QUERY] = {"slot query", ROUTE_ALL, {PAYLOAD(job)}},
    [MESSAGE_SIGNAL] = {"signal", ROUTE_ALL, {BELOW(signal, NSIG)}},
    [MESSAGE_RANK_LEFT] = {"rank left", ROUTE_ALL, {PROC, FLAG(died)}},
    [MESSAGE_JOB_OVER] = {"job over", ROUTE_ALL, {PROC}},
    [MESSAGE_RANK_EVENT] = {"rank event", ROUTE_ALL, {PROC, ENDED}},
    [MESSAGE_EVENT] = {"event", ROUTE_ALL, {PROC, NUMBER(event.from), PAYLOAD(event.data)}},
    [MESSAGE_PROGRESS_WANTED] = {"progress wanted", ROUTE_ALL, {{.kind = FIELD_END}}},
    [MESSAGE_PIDS_WANTED] = {"pids wanted", ROUTE_ALL, {{.kind = FIELD_END}}},
    [MESSAGE_ML_SERVER] = {"ml server", ROUTE_ALL, {ML_SERVER}},
    [MESSAGE_END] = {"end", ROUTE_ALL, {BELOW(end.how, ENDING_COUNT), BELOW(end.signal, NSIG)}},

    [MESSAGE_STDIN] = {"stdin", ROUTE_RANK, {PROC, PAYLOAD(input)}},
    [MESSAGE_REPLY] = {"reply", ROUTE_RANK,
        {PROC, NUMBER(reply.call), FLAG(reply.ok), PAYLOAD(reply.value)}},

    [MESSAGE_MODEX_REQUEST] = {"modex request", ROUTE_ACROSS,
        {PROC, NUMBER(modex.to), NUMBER(modex.from), NUMBER(modex.call)}},
    [MESSAGE_MODEX_REPLY] = {"modex reply", ROUTE_ACROSS,
        {NUMBER(modex.to), NUMBER(modex.call), FLAG(modex.ok), PAYLOAD(modex.data)}},

    [MESSAGE_OUTPUT] = {"output", ROUTE_PARENT,
        {PROC, BELOW(output.stream, STREAM_COUNT), PAYLOAD(output.data)}},
    [MESSAGE_FENCE_ARRIVE] = {"fence arrival", ROUTE_PARENT,
        {BYTES(fence.id), NUMBER(fence.count), PAYLOAD(fence.data)}},
    [MESSAGE_BCAST_WANTED] = {"bcast wanted", ROUTE_PARENT,
        {NUMBER(bcast.program), NUMBER(bcast.received)}},
    [MESSAGE_PROFILE] = {"profile", ROUTE_PARENT, {PAYLOAD(profile)}},
    [MESSAGE_DONE] = {"done", ROUTE_PARENT, {{.kind = FIELD_END}}},
    [MESSAGE_CHECK_IN] = {"check-in", ROUTE_NEIGHBOUR,
        {TEXT(check_in.name), TEXT(check_in.address), TEXT(check_in.wrong_machine)}},

    [MESSAGE_RANK_ENDED] = {"rank ended", ROUTE_MPIEXEC,
        {PROC, ENDED, FLAG(ended.used_pmi), FLAG(ended.used_pmix),
         BELOW(ended.oom, OOM_EVIDENCE_COUNT), FLAG(ended.killed_by_us), PAYLOAD(ended.ranks)}},
    [MESSAGE_RANK_FAILED] = {"rank failed", ROUTE_MPIEXEC,
        {PROC, BELOW(failure.code, 256), TEXT(failure.text)}},
    [MESSAGE_CRASH_STACK] = {"crash stack", ROUTE_MPIEXEC,
        {PROC, BELOW(crash.signal, NSIG), PAYLOAD(crash.lines)}},
    [MESSAGE_DISCONNECTED] = {"disconnected", ROUTE_MPIEXEC, {PROC}},
    [MESSAGE_ABORT] = {"abort", ROUTE_MPIEXEC,
        {PROC, NUMBER(failure.code), TEXT(failure.text), FLAG(failure.by_pmix)}},
    [MESSAGE_FENCE_BROKEN] = {"fence broken", ROUTE_MPIEXEC, {PROC}},
    [MESSAGE_NAME] = {"name", ROUTE_MPIEXEC,
        {PROC, NUMBER(name.call), BELOW(name.operation, NAME_OPERATION_COUNT), TEXT(name.service),
         FLAG(name.once), FLAG(name.wait), NUMBER(name.timeout), PAYLOAD(name.value)}},
    [MESSAGE_SPAWN] = {"spawn", ROUTE_MPIEXEC, {PROC, NUMBER(spawn.call), PAYLOAD(spawn.job)}},
    [MESSAGE_SPAWN_STARTED] = {"spawn started", ROUTE_MPIEXEC, {PROC, NUMBER(started_count)}},
    [MESSAGE_STDIN_CREDIT] = {"stdin credit", ROUTE_MPIEXEC, {PROC, NUMBER(credit.amount)}},
    [MESSAGE_UNREACHABLE] = {"unreachable", ROUTE_MPIEXEC, {PAYLOAD(unreachable)}},
    [MESSAGE_NODE_LOST] = {"node lost", ROUTE_MPIEXEC, {NUMBER(node.id), TEXT(node.text)}},
    [MESSAGE_NODE_SIGNALLED] = {"node signalled", ROUTE_MPIEXEC,
        {NUMBER(node.id), BELOW(node.signal, NSIG)}},
    [MESSAGE_NOTICE] = {"notice", ROUTE_MPIEXEC, {NUMBER(node.id), TEXT(node.text)}},
    [MESSAGE_EVENT_RAISED] = {"event raised", ROUTE_MPIEXEC,
        {PROC, NUMBER(event.from), PAYLOAD(event.data)}},
    [MESSAGE_SLOT_QUERY_FAILED] = {"slot query failed", ROUTE_MPIEXEC, {NUMBER(node.id), TEXT(node.text)}},
    [MESSAGE_WARNING] = {"warning", ROUTE_MPIEXEC,
        {NUMBER(node.id), BELOW(node.warning, WARNING_KIND_COUNT), TEXT(node.text)}},
    [MESSAGE_BINDING_MAP] = {"binding map", ROUTE_MPIEXEC, {NUMBER(node.id), TEXT(node.text)}},
    [MESSAGE_PLACED] = {"placed", ROUTE_MPIEXEC, {PROC, TEXT(placed.cpus), TEXT(placed.gpus)}},
    [MESSAGE_MILESTONE] = {"milestone", ROUTE_MPIEXEC,
        {BELOW(milestone.which, MILESTONE_COUNT), NUMBER(milestone.ranks),
         PAYLOAD(milestone.nodes)}},
    [MESSAGE_PIDS] = {"pids", ROUTE_MPIEXEC, {PROC, TEXT(pids.program), PAYLOAD(pids.ranks)}},
    [MESSAGE_USAGE] = {"usage", ROUTE_MPIEXEC,
        {PROC, NUMBER(usage.user.seconds), NUMBER(usage.user.microseconds),
         NUMBER(usage.system.seconds), NUMBER(usage.system.microseconds),
         NUMBER(usage.peak_kib)}},
    [MESSAGE_ML_SERVER_CHOSEN] = {"ml server chosen", ROUTE_MPIEXEC, {ML_SERVER}},
    [MESSAGE_BCAST_FAILED] = {"bcast failed", ROUTE_MPIEXEC, {NUMBER(node.id), TEXT(node.text)}},

    [MESSAGE_INSPECT] = {"inspect", ROUTE_CHILD,
        {NUMBER(inspect.id), NUMBER(inspect.ms[CENSUS_STATES]), NUMBER(inspect.ms[CENSUS_STACKS])}},
    [MESSAGE_CENSUS] = {"census", ROUTE_PARENT,
        {NUMBER(census.id), BELOW(census.part, CENSUS_PART_COUNT), PAYLOAD(census.packed)}},
    [MESSAGE_ALL_BLOCKED] = {"all blocked", ROUTE_PARENT, {NUMBER(quiet_ms)}},
    [MESSAGE_LONG_FENCE] = {"long fence", ROUTE_PARENT, {NUMBER(quiet_ms)}},

    [MESSAGE_INVENTORY_QUERY] = {"inventory query", ROUTE_ALL, {PAYLOAD(job)}},
    [MESSAGE_INVENTORY] = {"inventory", ROUTE_PARENT, {PAYLOAD(pool)}},
    [MESSAGE_TUNNEL_OPEN] = {"tunnel open", ROUTE_CHILD, {NUMBER(tunnel.id)}},
    [MESSAGE_TUNNEL_DOWN] = {"tunnel down", ROUTE_CHILD, {NUMBER(tunnel.id), PAYLOAD(tunnel.data)}},
    [MESSAGE_TUNNEL_UP] = {"tunnel up", ROUTE_PARENT, {NUMBER(tunnel.id), PAYLOAD(tunnel.data)}},
    [MESSAGE_TUNNEL_CLOSE] = {"tunnel close", ROUTE_CHILD, {NUMBER(tunnel.id)}},
    [MESSAGE_TUNNEL_CLOSED] = {"tunnel closed", ROUTE_PARENT,
        {NUMBER(tunnel.id), PAYLOAD(tunnel.data)}},

    [MESSAGE_POOL_QUERY] = {"pool query", ROUTE_NEIGHBOUR, {{.kind = FIELD_END}}},
    [MESSAGE_POOL_OFFER] = {"pool offer", ROUTE_NEIGHBOUR, {PAYLOAD(pool)}},
    [MESSAGE_POOL_REQUEST] = {"pool request", ROUTE_NEIGHBOUR, {PAYLOAD(pool)}},
    [MESSAGE_POOL_GRANT] = {"pool grant", ROUTE_NEIGHBOUR, {PAYLOAD(pool)}},
    [MESSAGE_POOL_REFUSAL] = {"pool refusal", ROUTE_NEIGHBOUR, {TEXT(node.text)}},
    [MESSAGE_POOL_ATTACH] = {"pool attach", ROUTE_NEIGHBOUR,
        {NUMBER(attach.lease), NUMBER(attach.node)}},
    [MESSAGE_POOL_WATCH] = {"pool watch", ROUTE_NEIGHBOUR, {{.kind = FIELD_END}}},
    [MESSAGE_POOL_NEWS] = {"pool news", ROUTE_NEIGHBOUR, {NUMBER(news.pid), TEXT(news.hosts)}},

    [MESSAGE_TRACE] = {"trace", ROUTE_MPIEXEC,
        {NUMBER(trace.time.seconds), BELOW(trace.time.microseconds, 1000000), TEXT(trace.text)}},
};
/* clang-format on */

const char *message_name(enum message_type type)
{
    return layouts[type].name;
}

enum route message_route(enum message_type type)
{
    return layouts[type].route;
}

bool message_has_proc(enum message_type type)
{
    return layouts[type].fields[0].offset == offsetof(struct message, proc);
}

void message_describe(const struct message *message, struct buffer *out)
{
    const struct message_layout *layout = &layouts[message->type];
    const struct field *field = layout->fields + (message_has_proc(message->type) ? 2 : 0);
    buffer_printf(out, "%s", layout->name);
    for (; field->kind != FIELD_END; field++) {
        const void *member = (const char *)message + field->offset;
        const char *dot = strchr(field->name, '.');
        buffer_printf(out, " %s=", dot ? dot + 1 : field->name);
        if (field->kind == FIELD_NUMBER) {
            buffer_printf(out, "%u", *(const uint32_t *)member);
        } else if (field->kind == FIELD_TEXT) {
            const char *text = *(const char *const *)member;
            buffer_printf(out, "<%zu bytes>", text ? strlen(text) : 0);
        } else {
            buffer_printf(out, "<%zu bytes>", ((const struct bytes *)member)->len);
        }
    }
}

struct idset message_ended_ranks(const struct message *ended)
{
    struct idset ranks = {0};
    struct unpack in = {.rest = ended->ended.ranks};
    if (in.rest.len == 0)
        idset_add(&ranks, ended->proc.rank);
    else
        idset_unpack(&in, RANKS_MAX, &ranks);
    if (!unpack_finished(&in))
        idset_free(&ranks);
    return ranks;
}

void message_each_ended(const struct message *ended,
                        void (*visit)(void *arg, const struct message *one), void *arg)
{
    struct idset ranks = message_ended_ranks(ended);
    struct message one = *ended;
    one.ended.ranks = bytes_of("");
    for (size_t i = 0; i < ranks.count; i++) {
        struct id_range range = ranks.items[i];
        for (one.proc.rank = range.first; one.proc.rank <= range.last; one.proc.rank++)
            visit(arg, &one);
    }
    idset_free(&ranks);
}

static bool ended_ranks_exist(const struct message *ended, const struct job_table *job_table)
{
    struct idset ranks = message_ended_ranks(ended);
    bool exist =
        ranks.count > 0 &&
        job_table_has(job_table, (struct proc){ended->proc.job, ranks.items[ranks.count - 1].last});
    idset_free(&ranks);
    return exist;
}

static bool program_exists(const struct message *message, const struct job_table *job_table)
{
    const struct job_spec *first_job = job_table_job(job_table, 0);
    return first_job && message->bcast.program < first_job->bcast_count;
}

static bool are_node_runs(struct bytes packed)
{
    struct node_runs runs = {0};
    bool is_valid = node_runs_unpack(packed, &runs) >= 0;
    node_runs_free(&runs);
    return is_valid;
}

int message_check(const struct message *message, const struct job_table *job_table,
                  struct error *err)
{
    const struct message_layout *layout = &layouts[message->type];
    if ((message_has_proc(message->type) && !job_table_has(job_table, message->proc)) ||
        (message->type == MESSAGE_RANK_ENDED && !ended_ranks_exist(message, job_table)))
        return error_set(err, "a '%s' message about a rank that does not exist", layout->name);
    if ((message->type == MESSAGE_BCAST_PIECE || message->type == MESSAGE_BCAST_WANTED) &&
        !program_exists(message, job_table))
        return error_set(err, "a '%s' message about a program that does not exist", layout->name);
    if (message->type == MESSAGE_MILESTONE && !are_node_runs(message->milestone.nodes))
        return error_set(err, "a malformed '%s' message", layout->name);
    return 0;
}

struct bytes message_encode(const struct message *message, struct buffer *head)
{
    const struct field *field = layouts[message->type].fields;
    for (; field->kind != FIELD_END; field++) {
        const void *member = (const char *)message + field->offset;
        if (field->kind == FIELD_NUMBER)
            pack_u32(head, *(const uint32_t *)member);
        else if (field->kind == FIELD_TEXT)
            pack_text(head, *(const char *const *)member);
        else if (field->kind == FIELD_BYTES)
            pack_bytes(head, *(const struct bytes *)member);
        else
            return *(const struct bytes *)member;
    }
    return bytes_of("");
}

int message_decode(uint32_t type, struct bytes body, struct message *message, struct error *err)
{
    if (type >= MESSAGE_TYPE_COUNT)
        return error_set(err, "a message of unknown type %u", type);
    *message = (struct message){.type = type};
    struct unpack in = {.rest = body};
    for (const struct field *field = layouts[type].fields; field->kind != FIELD_END; field++) {
        void *member = (char *)message + field->offset;
        if (field->kind == FIELD_NUMBER) {
            *(uint32_t *)member = unpack_at_most(&in, field->max);
        } else if (field->kind == FIELD_TEXT) {
            *(const char **)member = unpack_text(&in);
        } else if (field->kind == FIELD_BYTES) {
            *(struct bytes *)member = unpack_bytes(&in);
        } else {
            *(struct bytes *)member = in.rest;
            in.rest.len = 0;
        }
    }
    if (!unpack_finished(&in))
        return error_set(err, "a malformed '%s' message", layouts[type].name);
    return 0;
}
