#include "hydra_proxy/pmi_service.h"

#include "base/memory.h"
#include "base/table.h"
#include "hydra_proxy/pmi_client.h"
#include "process/loopback.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A rank's socket closes a moment before its exit can be seen, and the exit says more. */
#define EXIT_WAIT_SECONDS 2.0

enum {
    SPARE_STRANGERS = 64 /* connections that have not said who they are, beyond one a rank */
};

enum access {
    ACCESS_SOCKET,
    ACCESS_PORT,
    ACCESS_SINGLETON,
};

/* A rank that is running. */
struct seat {
    struct pmi_service *service;
    struct proc proc;
    enum access access;
    struct pmi_client *client; /* NULL until it connects to the port */
    struct event *hang_up;
};

struct port {
    struct port *next;
    struct pmi_service *service;
    uint32_t job;
    int fd;
    struct event *readable;
};

struct pmi_service {
    struct pmi_context context;
    struct table seats;
    struct port *ports;
    struct pmi_client **strangers; /* oldest first */
    size_t stranger_count;
};

static struct seat *seat_of(const struct pmi_service *service, struct proc proc)
{
    return table_get(&service->seats, KEY_OF(proc));
}

static enum rank_use use_of(const struct seat *seat)
{
    return seat && seat->client ? pmi_client_use(seat->client) : USE_NONE;
}

static void free_seat(void *value)
{
    struct seat *seat = value;
    pmi_client_destroy(seat->client);
    loop_forget(&seat->hang_up);
    free(seat);
}

static void forget_stranger(struct pmi_service *service, const struct pmi_client *client)
{
    size_t kept = 0;
    for (size_t i = 0; i < service->stranger_count; i++) {
        if (service->strangers[i] != client)
            service->strangers[kept++] = service->strangers[i];
    }
    service->stranger_count = kept;
}

static void drop_stranger(struct pmi_service *service, struct pmi_client *client)
{
    forget_stranger(service, client);
    pmi_client_destroy(client);
}

/* A wrapper script may run one MPI program after another, and each connects anew. */
static int on_claim(void *arg, struct pmi_client *client, struct proc proc, struct error *err)
{
    struct pmi_service *service = arg;
    struct seat *seat = seat_of(service, proc);
    if (!seat)
        return error_set(err, "rank %u does not run on this node", proc.rank);
    if (seat->client) {
        pmi_client_catch_up(seat->client);
        if (!pmi_client_has_closed(seat->client) || use_of(seat) == USE_OPEN)
            return error_set(err, "rank %u is already connected", proc.rank);
        pmi_client_destroy(seat->client);
    }
    forget_stranger(service, client);
    seat->client = client;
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
    const struct seat *seat = arg;
    report_end(seat->service, seat->proc, RANK_HUNG_UP, use_of(seat));
}

static void on_closed(void *arg, struct pmi_client *client)
{
    struct pmi_service *service = arg;
    struct proc proc = pmi_client_proc(client);
    struct seat *seat = seat_of(service, proc);
    if (!seat) {
        drop_stranger(service, client);
    } else if (seat->access == ACCESS_SINGLETON) {
        report_end(service, proc, RANK_EXITED, pmi_service_remove(service, proc));
    } else if (!seat->hang_up && (seat->access == ACCESS_SOCKET || use_of(seat) == USE_OPEN)) {
        if (use_of(seat) == USE_OPEN)
            node_report_disconnection(service->context.node, proc);
        seat->hang_up = loop_timer(service->context.node->loop, on_hang_up, seat);
        loop_after(seat->hang_up, EXIT_WAIT_SECONDS);
    }
}

static const struct pmi_client_host client_host = {on_claim, on_closed};

struct pmi_service *pmi_service_create(struct node *node, struct wireup *wireup,
                                       struct machine *machine)
{
    struct pmi_service *service = memory_zeroed(1, sizeof *service);
    service->context = (struct pmi_context){
        .node = node, .wireup = wireup, .machine = machine, .host = &client_host, .arg = service};
    return service;
}

void pmi_service_destroy(struct pmi_service *service)
{
    if (!service)
        return;
    table_free(&service->seats, free_seat);
    for (size_t i = 0; i < service->stranger_count; i++)
        pmi_client_destroy(service->strangers[i]);
    free(service->strangers);
    while (service->ports)
        pmi_service_remove_job(service, service->ports->job);
    free(service);
}

static struct seat *add_seat(struct pmi_service *service, struct proc proc, enum access access,
                             int fd)
{
    struct seat *seat = memory_zeroed(1, sizeof *seat);
    *seat = (struct seat){.service = service, .proc = proc, .access = access};
    if (fd >= 0)
        seat->client = pmi_client_create(&service->context, proc, fd);
    table_put(&service->seats, KEY_OF(proc), seat);
    return seat;
}

void pmi_service_add(struct pmi_service *service, struct proc proc, int fd)
{
    add_seat(service, proc, fd < 0 ? ACCESS_PORT : ACCESS_SOCKET, fd);
}

bool pmi_service_can_reconnect(struct pmi_service *service, struct proc proc)
{
    const struct seat *seat = seat_of(service, proc);
    if (!seat || !seat->client)
        return false;
    pmi_client_catch_up(seat->client);
    return use_of(seat) == USE_NONE ||
           (use_of(seat) == USE_FINALIZED && pmi_client_has_closed(seat->client));
}

void pmi_service_reconnect(struct pmi_service *service, struct proc proc, int fd)
{
    free_seat(table_remove(&service->seats, KEY_OF(proc)));
    add_seat(service, proc, ACCESS_PORT, fd);
}

static void on_connect(void *arg)
{
    const struct port *port = arg;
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
    if (service->stranger_count >= service->seats.count + SPARE_STRANGERS)
        drop_stranger(service, service->strangers[0]);
    service->strangers =
        memory_grow(service->strangers, service->stranger_count, sizeof *service->strangers);
    service->strangers[service->stranger_count++] =
        pmi_client_create(&service->context, (struct proc){port->job, RANK_ALL}, fd);
}

int pmi_service_listen(struct pmi_service *service, uint32_t job, struct error *err)
{
    uint16_t number;
    int fd = loopback_listen(&number, err);
    if (fd < 0)
        return -1;
    struct port *port = memory_zeroed(1, sizeof *port);
    *port = (struct port){.next = service->ports, .service = service, .job = job, .fd = fd};
    port->readable = loop_watch(service->context.node->loop, fd, on_connect, port);
    service->ports = port;
    return number;
}

void pmi_service_remove_job(struct pmi_service *service, uint32_t job)
{
    struct port **link = &service->ports;
    while (*link && (*link)->job != job)
        link = &(*link)->next;
    struct port *port = *link;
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
    pmi_client_greet_singleton(add_seat(service, proc, ACCESS_SINGLETON, fd)->client);
    return 0;
}

bool pmi_service_is_in_mpi(const struct pmi_service *service, struct proc proc)
{
    return use_of(seat_of(service, proc)) == USE_OPEN;
}

enum rank_use pmi_service_remove(struct pmi_service *service, struct proc proc)
{
    struct seat *seat = seat_of(service, proc);
    if (seat->client)
        pmi_client_catch_up(seat->client);
    enum rank_use use = use_of(seat);
    free_seat(table_remove(&service->seats, KEY_OF(proc)));
    return use;
}

void pmi_service_answer(struct pmi_service *service, struct proc proc, uint32_t call, bool ok,
                        const char *value)
{
    const struct seat *seat = seat_of(service, proc);
    if (seat && seat->client)
        pmi_client_answer(seat->client, call, ok, value);
}

enum rank_use pmi_service_use(const struct pmi_service *service, struct proc proc)
{
    return use_of(seat_of(service, proc));
}

const struct wait_record *pmi_service_wait(const struct pmi_service *service, struct proc proc)
{
    const struct seat *seat = seat_of(service, proc);
    return seat && seat->client ? pmi_client_wait(seat->client) : NULL;
}

void pmi_service_watch_waits(struct pmi_service *service, loop_callback *waited, void *arg)
{
    service->context.waited = waited;
    service->context.waited_arg = arg;
}
