#include "hydra_proxy/pmix/pmix_listener.h"

#include "base/memory.h"
#include "base/text.h"
#include "config.h"
#include "hydra_proxy/node/module.h"
#include "hydra_proxy/pmi/foreign_clients.h"
#include "hydra_proxy/pmi/pmi_reconnect.h"
#include "hydra_proxy/pmix/pmix_relay.h"
#include "hydra_proxy/pmix/pmix_variables.h"
#include "pmi_wire/extensions.h"
#include "process/loopback.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SPARE_CONNECTIONS = 64, /* beyond one for each rank */
    /* Two for its output, PMI's, libpmix's, and two for the relay. */
    DESCRIPTORS_PER_RELAYED_RANK = 6,
    SPARE_DESCRIPTORS = 48,
};

struct pmix_listener {
    struct pmix_host_context context;
    struct pmi_service *pmi;
    int fd;
    uint16_t port; /* 0 if we could not listen */
    struct event *readable;
    struct pmix_relay **relays; /* oldest first */
    size_t relay_count;

    const struct pmix_host_module *host;
    bool running;
    struct error failure; /* of the start */
    uint16_t libpmix_port;
    bool is_bypassed; /* ranks connect straight to libpmix's port */

    size_t rank_count;
};

/* Some rank of this node, in whose name a failure is reported. */
static struct proc any_local_rank(const struct pmix_listener *listener)
{
    for (uint32_t job = 0; job < listener->context.node->job_table.count; job++) {
        uint32_t count;
        const uint32_t *ranks = wireup_local_ranks(listener->context.wireup, job, &count);
        if (count > 0)
            return (struct proc){job, ranks[0]};
    }
    return (struct proc){0, 0};
}

static int start_host(struct pmix_listener *listener, struct error *err)
{
    if (!HAVE_PMIX)
        return error_set(err, WITHOUT_PMIX "%s",
                         HAVE_EMBEDDED_MPI && HAVE_GLIBC ? ", or use --embedded-mpi" : "");
    struct node *node = listener->context.node;
    const struct job_spec *first = job_table_job(&node->job_table, 0);
    if (!first)
        return error_set(err, "there is no job yet");
    struct module_request request = {"pmix_host", "PMIX_MCA_", first->pmix.library};
    listener->host = module_load(node, first, &request, err);
    if (!listener->host || scratch_make(&node->scratch, err) < 0 ||
        listener->host->start(&listener->context, err) < 0)
        return -1;
    for (uint32_t job = 0; job < node->job_table.count; job++) {
        if (!job_table_is_retired(&node->job_table, job) &&
            listener->host->add_job(job_table_job(&node->job_table, job), err) < 0)
            return -1;
    }
    return listener->host->find_port(any_local_rank(listener), &listener->libpmix_port, err);
}

static bool try_to_run(struct pmix_listener *listener)
{
    if (listener->running || *listener->failure.text)
        return listener->running;
    struct error err;
    listener->running = start_host(listener, &err) == 0;
    if (!listener->running)
        error_set(&listener->failure, "cannot start the PMIx server: %s", err.text);
    return listener->running;
}

/* A client that finds no server goes on as a job of one rank, so a failure must end the job. */
static bool ensure_running(struct pmix_listener *listener)
{
    if (!try_to_run(listener))
        node_report_failure(listener->context.node, any_local_rank(listener), 1,
                            listener->failure.text);
    return listener->running;
}

/* Whether the client is one that --embedded-mpi ends the job for. A rank that is on our library may
 * use PMIx as well. */
static bool refuse_client(const struct pmix_listener *listener, struct bytes first)
{
    struct node *node = listener->context.node;
    struct proc proc;
    if (!foreign_clients_are_refused(node))
        return false;
    if (foreign_clients_is_refusal(first) && pmi_reconnect_read(&node->job_table, first, &proc)) {
        foreign_clients_report_refusal(node, proc, first);
        return true;
    }
    if (!pmix_listener_read_greeting(job_table_job(&node->job_table, 0), first, &proc) ||
        pmi_service_use(listener->pmi, proc) == USE_OPEN)
        return false;
    foreign_clients_refuse(node, proc);
    return true;
}

static int connect_to_libpmix(void *arg, int client_fd, struct bytes first)
{
    struct pmix_listener *listener = arg;
    if (refuse_client(listener, first))
        return PMIX_RELAY_IGNORE;
    if (pmi_reconnect_is_request(first)) {
        struct proc proc;
        if (pmi_reconnect_read(&listener->context.node->job_table, first, &proc) &&
            pmix_listener_use(listener, proc) != USE_OPEN)
            pmi_reconnect_accept(listener->pmi, proc, client_fd);
        return -1;
    }
    if (!ensure_running(listener))
        return PMIX_RELAY_IGNORE;
    struct error err;
    int fd = loopback_connect_unchecked(listener->libpmix_port, &err);
    if (fd < 0) {
        error_prefix(&err, "cannot reach the PMIx server");
        node_report_failure(listener->context.node, any_local_rank(listener), 1, err.text);
    }
    return fd;
}

static void drop_relay(void *arg, struct pmix_relay *relay)
{
    struct pmix_listener *listener = arg;
    size_t kept = 0;
    for (size_t i = 0; i < listener->relay_count; i++) {
        if (listener->relays[i] != relay)
            listener->relays[kept++] = listener->relays[i];
    }
    listener->relay_count = kept;
    pmix_relay_destroy(relay);
}

static void on_relay_closed(void *arg, struct pmix_relay *relay)
{
    struct pmix_listener *listener = arg;
    struct node *node = listener->context.node;
    struct proc proc;
    if (listener->running &&
        pmix_listener_read_greeting(job_table_job(&node->job_table, 0), pmix_relay_greeting(relay),
                                    &proc) &&
        pmix_listener_use(listener, proc) == USE_OPEN)
        node_report_disconnection(node, proc);
    drop_relay(listener, relay);
}

static const struct pmix_relay_host pmix_relay_host = {connect_to_libpmix, on_relay_closed};

static void drop_oldest_silent(struct pmix_listener *listener)
{
    for (size_t i = 0; i < listener->relay_count; i++) {
        if (pmix_relay_is_silent(listener->relays[i])) {
            drop_relay(listener, listener->relays[i]);
            return;
        }
    }
}

static void on_connect(void *arg)
{
    struct pmix_listener *listener = arg;
    int fd = loopback_accept(listener->fd, ADMIT_UNLESS_FOREIGN);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        node_report_failure(listener->context.node, any_local_rank(listener), 1,
                            "no descriptor is left for PMIx; raise the limit (ulimit -Hn)");
        event_del(listener->readable);
    }
    if (fd < 0)
        return;
    if (listener->relay_count >= listener->rank_count + SPARE_CONNECTIONS)
        drop_oldest_silent(listener);
    listener->relays =
        memory_grow(listener->relays, listener->relay_count, sizeof *listener->relays);
    listener->relays[listener->relay_count++] =
        pmix_relay_create(listener->context.node->loop, fd, &pmix_relay_host, listener);
}

struct pmix_listener *pmix_listener_create(const struct pmix_host_context *context,
                                           struct pmi_service *pmi)
{
    struct pmix_listener *listener = memory_zeroed(1, sizeof *listener);
    listener->context = *context;
    listener->pmi = pmi;
    struct error err;
    listener->fd = loopback_listen(&listener->port, &err);
    if (listener->fd >= 0) {
        listener->readable = loop_watch(context->node->loop, listener->fd, on_connect, listener);
    } else {
        error_prefix(&err, "Open MPI and other PMIx programs cannot run");
        node_send_notice(context->node, err.text);
    }
    return listener;
}

bool pmix_listener_destroy(struct pmix_listener *listener)
{
    if (!listener)
        return true;
    if (listener->host)
        return false;
    for (size_t i = 0; i < listener->relay_count; i++)
        pmix_relay_destroy(listener->relays[i]);
    free(listener->relays);
    loop_forget(&listener->readable);
    if (listener->fd >= 0)
        close(listener->fd);
    free(listener);
    return true;
}

int pmix_listener_add_job(struct pmix_listener *listener, const struct job_spec *spec,
                          struct error *err)
{
    if (listener->running && listener->host->add_job(spec, err) < 0)
        return -1;
    uint32_t count;
    wireup_local_ranks(listener->context.wireup, spec->id, &count);
    if (count == 0)
        return 0;
    if (spec->pmix.eager && !ensure_running(listener))
        return error_set(err, "cannot start the PMIx server");
    /* Other launchers have no relay, and so run this many ranks within the limit. */
    size_t needed =
        (listener->rank_count + count) * DESCRIPTORS_PER_RELAYED_RANK + SPARE_DESCRIPTORS;
    listener->is_bypassed = !spec->embedded_mpi &&
                            needed > listener->context.node->starter.open_files.rlim_max &&
                            try_to_run(listener);
    return 0;
}

void pmix_listener_remove_job(struct pmix_listener *listener, uint32_t job)
{
    if (listener->running)
        listener->host->remove_job(job);
}

void pmix_listener_describe_job(const struct pmix_listener *listener, const struct job_spec *spec,
                                struct environment *env)
{
    pmix_variables_set(env, listener->context.node, spec,
                       listener->is_bypassed ? listener->libpmix_port : listener->port);
    environment_set_number(env, RECONNECT_PORT_VARIABLE, listener->port);
}

int pmix_listener_describe_rank(const struct pmix_listener *listener, struct proc proc,
                                struct environment *env, struct error *err)
{
    environment_set_number(env, "PMIX_RANK", proc.rank);
    if (!job_table_job(&listener->context.node->job_table, proc.job)->pmix.eager)
        return 0;
    struct strings added = {0};
    int result = listener->host->prepare_rank(proc, &added, err);
    /* Ranks still come through our port, where the kernel is asked who they are. */
    for (size_t i = 0; i < added.count; i++) {
        if (!text_after(added.items[i], "PMIX_SERVER_URI"))
            environment_put(env, added.items[i]);
    }
    strings_free(&added);
    return result;
}

void pmix_listener_add_rank(struct pmix_listener *listener)
{
    listener->rank_count++;
}

enum rank_use pmix_listener_remove_rank(struct pmix_listener *listener, struct proc proc)
{
    listener->rank_count--;
    return listener->running ? listener->host->remove_rank(proc) : USE_NONE;
}

enum rank_use pmix_listener_use(const struct pmix_listener *listener, struct proc proc)
{
    return listener->running ? listener->host->use(proc) : USE_NONE;
}

/* In every version, the namespace is followed by a NUL and the rank. */
bool pmix_listener_read_greeting(const struct job_spec *spec, struct bytes greeting,
                                 struct proc *proc)
{
    struct job_namespace any = job_namespace(spec, 0);
    const char *name = memmem(greeting.data, greeting.len, any.text, strcspn(any.text, "@"));
    if (!name)
        return false;
    struct unpack in = {.rest = bytes_after(greeting, (size_t)(name - greeting.data))};
    bytes_split(&in.rest, '\0');
    proc->rank = unpack_u32(&in);
    return !in.failed && job_of_namespace(spec, name, &proc->job);
}

void pmix_listener_each_waiting(const struct pmix_listener *listener, double seconds,
                                void (*visit)(void *arg, struct proc proc), void *arg)
{
    const struct job_spec *spec = job_table_job(&listener->context.node->job_table, 0);
    for (size_t i = 0; i < listener->relay_count; i++) {
        struct proc proc;
        if (pmix_relay_seconds_waiting(listener->relays[i]) >= seconds &&
            pmix_listener_read_greeting(spec, pmix_relay_greeting(listener->relays[i]), &proc))
            visit(arg, proc);
    }
}

bool pmix_listener_is_stuck(const struct pmix_listener *listener, double seconds)
{
    size_t waiting = 0;
    for (size_t i = 0; i < listener->relay_count; i++)
        waiting += pmix_relay_seconds_waiting(listener->relays[i]) >= seconds;
    return waiting > 0 && waiting >= listener->rank_count && !listener->host->has_calls();
}

void pmix_listener_deliver(struct pmix_listener *listener, const struct message *message)
{
    /* Another node may ask for a rank's data before any rank here has connected. */
    if (listener->running || (message->type == MESSAGE_MODEX_REQUEST && ensure_running(listener)))
        listener->host->deliver(message);
}

void pmix_listener_answer(struct pmix_listener *listener, uint32_t call, bool ok,
                          struct bytes value)
{
    if (listener->running)
        listener->host->answer(call, ok, value);
}
