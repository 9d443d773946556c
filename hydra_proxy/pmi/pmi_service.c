#include "hydra_proxy/pmi/pmi_service.h"

#include "base/memory.h"
#include "base/table.h"
#include "hydra_proxy/pmi/pmi_connection.h"
#include "process/loopback.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A rank's socket closes a moment before its exit can be seen, and the exit says more. */
#define EXIT_WAIT_SECONDS 2.0

enum {
    SPARE_UNCLAIMED = 64 /* beyond one for each rank */
};

enum pmi_access {
    ACCESS_SOCKET,
    ACCESS_PORT,
    ACCESS_SINGLETON,
};

/* A rank that is running. */
struct pmi_rank {
    struct pmi_service *service;
    struct proc proc;
    enum pmi_access access;
    struct pmi_connection *client; /* NULL until it connects to the port */
    struct event *hang_up;
};

struct pmi_port {
    struct pmi_port *next;
    struct pmi_service *service;
    uint32_t job;
    int fd;
    struct event *readable;
};

struct pmi_service {
    struct pmi_context context;
    struct table ranks;
    struct pmi_port *ports;
    struct pmi_connection *
        *unclaimed; /* connections that have not said who they are; oldest first */
    size_t unclaimed_count;
};

static struct pmi_rank *find_rank(const struct pmi_service *service, struct proc proc)
{
    return table_get(&service->ranks, KEY_OF(proc));
}

static enum rank_use use_of(const struct pmi_rank *rank)
{
    return rank && rank->client ? pmi_connection_use(rank->client) : USE_NONE;
}

static void free_rank(void *value)
{
    struct pmi_rank *rank = value;
    pmi_connection_destroy(rank->client);
    loop_forget(&rank->hang_up);
    free(rank);
}

static void forget_unclaimed(struct pmi_service *service, const struct pmi_connection *client)
{
    size_t kept = 0;
    for (size_t i = 0; i < service->unclaimed_count; i++) {
        if (service->unclaimed[i] != client)
            service->unclaimed[kept++] = service->unclaimed[i];
    }
    service->unclaimed_count = kept;
}

static void drop_unclaimed(struct pmi_service *service, struct pmi_connection *client)
{
    forget_unclaimed(service, client);
    pmi_connection_destroy(client);
}

/* A wrapper script may run one MPI program after another, and each connects anew. */
static int on_claim(void *arg, struct pmi_connection *client, struct proc proc, struct error *err)
{
    struct pmi_service *service = arg;
    struct pmi_rank *rank = find_rank(service, proc);
    if (!rank)
        return error_set(err, "rank %u does not run on this node", proc.rank);
    if (rank->client) {
        pmi_connection_catch_up(rank->client);
        if (!pmi_connection_has_closed(rank->client) || use_of(rank) == USE_OPEN)
            return error_set(err, "rank %u is already connected", proc.rank);
        pmi_connection_destroy(rank->client);
    }
    forget_unclaimed(service, client);
    rank->client = client;
    return 0;
}

static void report_end(const struct pmi_service *service, struct proc proc, enum rank_fate fate,
                       enum rank_use use)
{
    struct message ended = {.type = MESSAGE_RANK_ENDED, .proc = proc};
    ended.ended.fate = fate;
    ended.ended.in_mpi = use == USE_OPEN;
    ended.ended.used_pmi = use != USE_NONE;
    wireup_rank_ended(service->context.wireup, &ended);
}

static void on_hang_up(void *arg)
{
    const struct pmi_rank *rank = arg;
    report_end(rank->service, rank->proc, RANK_HUNG_UP, use_of(rank));
}

static void on_closed(void *arg, struct pmi_connection *client)
{
    struct pmi_service *service = arg;
    struct proc proc = pmi_connection_proc(client);
    struct pmi_rank *rank = find_rank(service, proc);
    if (!rank) {
        drop_unclaimed(service, client);
    } else if (rank->access == ACCESS_SINGLETON) {
        report_end(service, proc, RANK_EXITED, pmi_service_remove(service, proc));
    } else if (!rank->hang_up && (rank->access == ACCESS_SOCKET || use_of(rank) == USE_OPEN)) {
        if (use_of(rank) == USE_OPEN)
            node_report_disconnection(service->context.node, proc);
        rank->hang_up = loop_timer(service->context.node->loop, on_hang_up, rank);
        loop_after(rank->hang_up, EXIT_WAIT_SECONDS);
    }
}

static const struct pmi_connection_host client_host = {on_claim, on_closed};

struct pmi_service *pmi_service_create(struct node *node, struct wireup *wireup,
                                       struct node_topology *node_topology)
{
    struct pmi_service *service = memory_zeroed(1, sizeof *service);
    service->context = (struct pmi_context){.node = node,
                                            .wireup = wireup,
                                            .node_topology = node_topology,
                                            .host = &client_host,
                                            .arg = service};
    return service;
}

void pmi_service_destroy(struct pmi_service *service)
{
    if (!service)
        return;
    table_free(&service->ranks, free_rank);
    for (size_t i = 0; i < service->unclaimed_count; i++)
        pmi_connection_destroy(service->unclaimed[i]);
    free(service->unclaimed);
    while (service->ports)
        pmi_service_remove_job(service, service->ports->job);
    free(service);
}

static struct pmi_rank *add_rank(struct pmi_service *service, struct proc proc,
                                 enum pmi_access access, int fd)
{
    struct pmi_rank *rank = memory_zeroed(1, sizeof *rank);
    *rank = (struct pmi_rank){.service = service, .proc = proc, .access = access};
    if (fd >= 0)
        rank->client = pmi_connection_create(&service->context, proc, fd);
    table_put(&service->ranks, KEY_OF(proc), rank);
    return rank;
}

void pmi_service_add(struct pmi_service *service, struct proc proc, int fd)
{
    add_rank(service, proc, fd < 0 ? ACCESS_PORT : ACCESS_SOCKET, fd);
}

bool pmi_service_can_reconnect(struct pmi_service *service, struct proc proc)
{
    const struct pmi_rank *rank = find_rank(service, proc);
    if (!rank || !rank->client)
        return false;
    pmi_connection_catch_up(rank->client);
    return use_of(rank) == USE_NONE ||
           (use_of(rank) == USE_FINALIZED && pmi_connection_has_closed(rank->client));
}

void pmi_service_reconnect(struct pmi_service *service, struct proc proc, int fd)
{
    free_rank(table_remove(&service->ranks, KEY_OF(proc)));
    add_rank(service, proc, ACCESS_PORT, fd);
}

static void on_connect(void *arg)
{
    const struct pmi_port *port = arg;
    struct pmi_service *service = port->service;
    int fd = loopback_accept(port->fd, ADMIT_OURS);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOTSUP)) {
        const char *why = errno == ENOTSUP ? "-pmi-port cannot work: " LOOPBACK_OWNER_UNKNOWN
                                           : "no descriptor is left for PMI_PORT";
        uint32_t count;
        struct proc first = {port->job,
                             wireup_local_ranks(service->context.wireup, port->job, &count)[0]};
        node_report_failure(service->context.node, first, 1, why);
        event_del(port->readable);
    }
    if (fd < 0)
        return;
    if (service->unclaimed_count >= service->ranks.count + SPARE_UNCLAIMED)
        drop_unclaimed(service, service->unclaimed[0]);
    service->unclaimed =
        memory_grow(service->unclaimed, service->unclaimed_count, sizeof *service->unclaimed);
    service->unclaimed[service->unclaimed_count++] =
        pmi_connection_create(&service->context, (struct proc){port->job, RANK_ALL}, fd);
}

int pmi_service_listen(struct pmi_service *service, uint32_t job, struct error *err)
{
    uint16_t number;
    int fd = loopback_listen(&number, err);
    if (fd < 0)
        return -1;
    struct pmi_port *port = memory_zeroed(1, sizeof *port);
    *port = (struct pmi_port){.next = service->ports, .service = service, .job = job, .fd = fd};
    port->readable = loop_watch(service->context.node->loop, fd, on_connect, port);
    service->ports = port;
    return number;
}

void pmi_service_remove_job(struct pmi_service *service, uint32_t job)
{
    struct pmi_port **link = &service->ports;
    while (*link && (*link)->job != job)
        link = &(*link)->next;
    struct pmi_port *port = *link;
    if (!port)
        return;
    *link = port->next;
    loop_forget(&port->readable);
    close(port->fd);
    free(port);
}

int pmi_service_attach(struct pmi_service *service, struct proc proc, uint16_t port,
                       struct error *err)
{
    int fd = loopback_connect(port, err);
    if (fd < 0)
        return -1;
    pmi_connection_greet_singleton(add_rank(service, proc, ACCESS_SINGLETON, fd)->client);
    return 0;
}

enum rank_use pmi_service_remove(struct pmi_service *service, struct proc proc)
{
    struct pmi_rank *rank = find_rank(service, proc);
    if (rank->client)
        pmi_connection_catch_up(rank->client);
    enum rank_use use = use_of(rank);
    free_rank(table_remove(&service->ranks, KEY_OF(proc)));
    return use;
}

void pmi_service_answer(struct pmi_service *service, struct proc proc, uint32_t call, bool ok,
                        const char *value)
{
    const struct pmi_rank *rank = find_rank(service, proc);
    if (rank && rank->client)
        pmi_connection_answer(rank->client, call, ok, value);
}

enum rank_use pmi_service_use(const struct pmi_service *service, struct proc proc)
{
    return use_of(find_rank(service, proc));
}

const struct wait_record *pmi_service_wait(const struct pmi_service *service, struct proc proc)
{
    const struct pmi_rank *rank = find_rank(service, proc);
    return rank && rank->client ? pmi_connection_wait(rank->client) : NULL;
}

void pmi_service_watch_waits(struct pmi_service *service, loop_callback *waited, void *arg)
{
    service->context.waited = waited;
    service->context.waited_arg = arg;
}
