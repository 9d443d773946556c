#include "hydra_proxy/pmix_door.h"

#include "base/memory.h"
#include "base/text.h"
#include "hydra_proxy/module.h"
#include "hydra_proxy/pmix_variables.h"
#include "hydra_proxy/relay.h"
#include "pmi_wire/codec.h"
#include "pmi_wire/extensions.h"
#include "process/loopback.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SPARE_CONNECTIONS = 64, /* beyond one for each rank */
    /* Two for its output, PMI's, libpmix's, and two for the relay. */
    DESCRIPTORS_PER_RELAYED_RANK = 6,
    SPARE_DESCRIPTORS = 48,
};

struct pmix_door {
    struct pmix_host_context context;
    struct pmi_service *pmi;
    int listener;
    uint16_t port; /* 0 if we could not listen */
    struct event *knocked;
    struct relay **relays; /* oldest first */
    size_t relay_count;

    const struct pmix_host_module *host;
    bool running;
    struct error failure; /* of the start */
    uint16_t inner_port;
    bool is_bypassed; /* ranks are sent to the inner port */

    size_t rank_count;
};

/* Some rank of this node, to pin a failure on. */
static struct proc any_local_rank(const struct pmix_door *door)
{
    for (uint32_t job = 0; job < door->context.node->roster.count; job++) {
        uint32_t count;
        const uint32_t *ranks = wireup_local_ranks(door->context.wireup, job, &count);
        if (count > 0)
            return (struct proc){job, ranks[0]};
    }
    return (struct proc){0, 0};
}

static int start_host(struct pmix_door *door, struct error *err)
{
    struct node *node = door->context.node;
    const struct job_spec *first = roster_job(&node->roster, 0);
    if (!first)
        return error_set(err, "there is no job yet");
    struct module_request request = {"pmix_host", "PMIX_MCA_", first->pmix.library};
    door->host = module_load(node, first, &request, err);
    if (!door->host || scratch_make(&node->scratch, err) < 0 ||
        door->host->start(&door->context, err) < 0)
        return -1;
    for (uint32_t job = 0; job < node->roster.count; job++) {
        if (!roster_is_retired(&node->roster, job) &&
            door->host->add_job(roster_job(&node->roster, job), err) < 0)
            return -1;
    }
    return door->host->find_port(any_local_rank(door), &door->inner_port, err);
}

static bool try_to_run(struct pmix_door *door)
{
    if (door->running || *door->failure.text)
        return door->running;
    struct error err;
    door->running = start_host(door, &err) == 0;
    if (!door->running)
        error_set(&door->failure, "cannot start the PMIx server: %s", err.text);
    return door->running;
}

/* A client that finds no server goes on as a job of one rank, so a failure must end the job. */
static bool ensure_running(struct pmix_door *door)
{
    if (!try_to_run(door))
        node_report_failure(door->context.node, any_local_rank(door), 1, door->failure.text);
    return door->running;
}

static bool read_reconnection(const struct pmix_door *door, struct bytes request, struct proc *proc)
{
    const struct job_spec *spec = roster_job(&door->context.node->roster, 0);
    struct pmi_command command = {0};
    struct error ignored;
    size_t used;
    pmi_decode(&(struct pmi_decoder){0}, request, &command, &used, &ignored);
    const char *namespace = pmi_command_get(&command, "namespace");
    bool is_valid = spec && namespace && job_of_namespace(spec, namespace, &proc->job) &&
                    text_to_number(pmi_command_get(&command, "rank"), UINT32_MAX, &proc->rank);
    pmi_command_free(&command);
    return is_valid;
}

static void reconnect_to_pmi(struct pmix_door *door, int client_fd, struct bytes request)
{
    static const char reply[] = "cmd=" RECONNECT_REPLY "\n";
    struct proc proc;
    if (!read_reconnection(door, request, &proc) || pmix_door_use(door, proc) == USE_OPEN ||
        !pmi_service_can_reconnect(door->pmi, proc))
        return;
    int fd = fcntl(client_fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return;
    send(fd, reply, strlen(reply), MSG_NOSIGNAL);
    pmi_service_reconnect(door->pmi, proc, fd);
}

static int connect_inward(void *arg, int client_fd, struct bytes first)
{
    static const char request[] = "cmd=" RECONNECT_REQUEST " ";
    struct pmix_door *door = arg;
    if (first.len >= strlen(request) && memcmp(first.data, request, strlen(request)) == 0) {
        reconnect_to_pmi(door, client_fd, first);
        return -1;
    }
    if (!ensure_running(door))
        return -1;
    struct error err;
    int fd = loopback_connect_unchecked(door->inner_port, &err);
    if (fd < 0) {
        error_prefix(&err, "cannot reach the PMIx server");
        node_report_failure(door->context.node, any_local_rank(door), 1, err.text);
    }
    return fd;
}

static void drop_relay(void *arg, struct relay *relay)
{
    struct pmix_door *door = arg;
    size_t kept = 0;
    for (size_t i = 0; i < door->relay_count; i++) {
        if (door->relays[i] != relay)
            door->relays[kept++] = door->relays[i];
    }
    door->relay_count = kept;
    relay_destroy(relay);
}

static void on_relay_closed(void *arg, struct relay *relay)
{
    struct pmix_door *door = arg;
    struct node *node = door->context.node;
    struct proc proc;
    if (door->running &&
        pmix_door_read_greeting(roster_job(&node->roster, 0), relay_greeting(relay), &proc) &&
        pmix_door_use(door, proc) == USE_OPEN)
        node_report_disconnection(node, proc);
    drop_relay(door, relay);
}

static const struct relay_host relay_host = {connect_inward, on_relay_closed};

static void drop_oldest_silent(struct pmix_door *door)
{
    for (size_t i = 0; i < door->relay_count; i++) {
        if (relay_is_silent(door->relays[i])) {
            drop_relay(door, door->relays[i]);
            return;
        }
    }
}

static void on_knock(void *arg)
{
    struct pmix_door *door = arg;
    int fd = loopback_accept(door->listener, ADMIT_UNLESS_FOREIGN);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
        node_report_failure(door->context.node, any_local_rank(door), 1,
                            "no descriptor is left for PMIx; raise the limit (ulimit -Hn)");
        event_del(door->knocked);
    }
    if (fd < 0)
        return;
    if (door->relay_count >= door->rank_count + SPARE_CONNECTIONS)
        drop_oldest_silent(door);
    door->relays = memory_grow(door->relays, door->relay_count, sizeof *door->relays);
    door->relays[door->relay_count++] =
        relay_create(door->context.node->loop, fd, &relay_host, door);
}

struct pmix_door *pmix_door_create(const struct pmix_host_context *context, struct pmi_service *pmi)
{
    struct pmix_door *door = memory_zeroed(1, sizeof *door);
    door->context = *context;
    door->pmi = pmi;
    struct error err;
    door->listener = loopback_listen(&door->port, &err);
    if (door->listener >= 0) {
        door->knocked = loop_watch(context->node->loop, door->listener, on_knock, door);
    } else {
        error_prefix(&err, "Open MPI and other PMIx programs cannot run");
        node_say(context->node, err.text);
    }
    return door;
}

bool pmix_door_destroy(struct pmix_door *door)
{
    if (!door)
        return true;
    if (door->host)
        return false;
    for (size_t i = 0; i < door->relay_count; i++)
        relay_destroy(door->relays[i]);
    free(door->relays);
    loop_forget(&door->knocked);
    if (door->listener >= 0)
        close(door->listener);
    free(door);
    return true;
}

int pmix_door_add_job(struct pmix_door *door, const struct job_spec *spec, struct error *err)
{
    if (door->running && door->host->add_job(spec, err) < 0)
        return -1;
    uint32_t count;
    wireup_local_ranks(door->context.wireup, spec->id, &count);
    if (count == 0)
        return 0;
    if (spec->pmix.eager && !ensure_running(door))
        return error_set(err, "cannot start the PMIx server");
    /* Other launchers have no relay, and so run this many ranks within the limit. */
    size_t needed = (door->rank_count + count) * DESCRIPTORS_PER_RELAYED_RANK + SPARE_DESCRIPTORS;
    door->is_bypassed =
        needed > door->context.node->starter.open_files.rlim_max && try_to_run(door);
    return 0;
}

void pmix_door_remove_job(struct pmix_door *door, uint32_t job)
{
    if (door->running)
        door->host->remove_job(job);
}

void pmix_door_describe_job(const struct pmix_door *door, const struct job_spec *spec,
                            struct environment *env)
{
    pmix_variables_set(env, door->context.node, spec,
                       door->is_bypassed ? door->inner_port : door->port);
    environment_set_number(env, RECONNECT_PORT_VARIABLE, door->port);
}

int pmix_door_describe_rank(const struct pmix_door *door, struct proc proc, struct environment *env,
                            struct error *err)
{
    environment_set_number(env, "PMIX_RANK", proc.rank);
    if (!roster_job(&door->context.node->roster, proc.job)->pmix.eager)
        return 0;
    struct strings added = {0};
    int result = door->host->prepare_rank(proc, &added, err);
    /* Ranks still come through our port, where the kernel is asked who they are. */
    for (size_t i = 0; i < added.count; i++) {
        if (!text_after(added.items[i], "PMIX_SERVER_URI"))
            environment_put(env, added.items[i]);
    }
    strings_free(&added);
    return result;
}

void pmix_door_add_rank(struct pmix_door *door)
{
    door->rank_count++;
}

enum rank_use pmix_door_remove_rank(struct pmix_door *door, struct proc proc)
{
    door->rank_count--;
    return door->running ? door->host->remove_rank(proc) : USE_NONE;
}

enum rank_use pmix_door_use(const struct pmix_door *door, struct proc proc)
{
    return door->running ? door->host->use(proc) : USE_NONE;
}

/* In every version, the namespace is followed by a NUL and the rank. */
bool pmix_door_read_greeting(const struct job_spec *spec, struct bytes greeting, struct proc *proc)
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

void pmix_door_each_waiting(const struct pmix_door *door, double seconds,
                            void (*visit)(void *arg, struct proc proc), void *arg)
{
    const struct job_spec *spec = roster_job(&door->context.node->roster, 0);
    for (size_t i = 0; i < door->relay_count; i++) {
        struct proc proc;
        if (relay_seconds_waiting(door->relays[i]) >= seconds &&
            pmix_door_read_greeting(spec, relay_greeting(door->relays[i]), &proc))
            visit(arg, proc);
    }
}

bool pmix_door_is_stuck(const struct pmix_door *door, double seconds)
{
    size_t waiting = 0;
    for (size_t i = 0; i < door->relay_count; i++)
        waiting += relay_seconds_waiting(door->relays[i]) >= seconds;
    return waiting > 0 && waiting >= door->rank_count && !door->host->has_calls();
}

void pmix_door_deliver(struct pmix_door *door, const struct message *message)
{
    /* Another node may ask for a rank's data before any rank here has connected. */
    if (door->running || (message->type == MESSAGE_MODEX_REQUEST && ensure_running(door)))
        door->host->deliver(message);
}

void pmix_door_answer(struct pmix_door *door, uint32_t call, bool ok, struct bytes value)
{
    if (door->running)
        door->host->answer(call, ok, value);
}
