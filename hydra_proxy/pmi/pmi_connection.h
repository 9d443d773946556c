/* pmi_connection: the proxy's end of one rank's PMI connection. pmi_wire/server.h parses the
 * requests; this serves them from the node's KVS and fences, or passes them to mpiexec. */
#pragma once

#include "hydra_proxy/node/node_topology.h"
#include "hydra_proxy/pmi/wireup.h"
#include "pmi_wire/wait_record.h"

enum {
    RECENT_CLIENTS = 24
};

struct pmi_connection;

struct pmi_connection_host {
    /* A client that came through a port says that it is PROC. */
    int (*claim)(void *arg, struct pmi_connection *client, struct proc proc, struct error *err);
    /* The other end has closed, or sent a bad request. This may destroy the client. */
    void (*closed)(void *arg, struct pmi_connection *client);
};

struct pmi_context {
    struct node *node;
    struct wireup *wireup;
    struct node_topology *node_topology;
    const struct pmi_connection_host *host;
    void *arg;
    struct pmi_connection *recent[RECENT_CLIENTS]; /* served last; NULL where there is none */
    size_t next_recent;
    loop_callback *waited; /* see pmi_service_watch_waits */
    void *waited_arg;
};

/* Takes over FD. The rank of PROC is RANK_ALL if the client has yet to say it. */
struct pmi_connection *pmi_connection_create(struct pmi_context *context, struct proc proc, int fd);
void pmi_connection_destroy(struct pmi_connection *client);

struct proc pmi_connection_proc(const struct pmi_connection *client);
void pmi_connection_greet_singleton(struct pmi_connection *client);
void pmi_connection_answer(struct pmi_connection *client, uint32_t call, bool ok,
                           const char *value);

/* Serves what the rank sent last, without waiting for the loop and with no call to `closed`. */
void pmi_connection_catch_up(struct pmi_connection *client);
bool pmi_connection_has_closed(const struct pmi_connection *client);

/* The middle of a request counts as open. */
enum rank_use pmi_connection_use(const struct pmi_connection *client);

/* NULL unless the rank has lately said that it is blocked. */
const struct wait_record *pmi_connection_wait(const struct pmi_connection *client);
