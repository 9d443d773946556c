/* pmi_client: one connection from a rank, joined to the PMI server engine on one side and to
 * this node's wire-up and mpiexec on the other. */
#pragma once

#include "hydra_proxy/machine.h"
#include "hydra_proxy/wireup.h"
#include "pmi_wire/wait_record.h"

enum {
    FAVOURED_CLIENTS = 24
};

struct pmi_client;

struct pmi_client_host {
    /* A client that came through a port says that it is PROC. */
    int (*claim)(void *arg, struct pmi_client *client, struct proc proc, struct error *err);
    /* The other end has closed, or sent a bad request. This may destroy the client. */
    void (*closed)(void *arg, struct pmi_client *client);
};

struct pmi_context {
    struct node *node;
    struct wireup *wireup;
    struct machine *machine;
    const struct pmi_client_host *host;
    void *arg;
    struct pmi_client *favoured[FAVOURED_CLIENTS]; /* served last; NULL where there is none */
    size_t next_favoured;
    loop_callback *waited; /* see pmi_service_watch_waits */
    void *waited_arg;
};

/* Takes over FD. The rank of PROC is RANK_ALL if the client has yet to say it. */
struct pmi_client *pmi_client_create(struct pmi_context *context, struct proc proc, int fd);
void pmi_client_destroy(struct pmi_client *client);

struct proc pmi_client_proc(const struct pmi_client *client);
void pmi_client_greet_singleton(struct pmi_client *client);
void pmi_client_answer(struct pmi_client *client, uint32_t call, bool ok, const char *value);

/* Serves what the rank sent last, without waiting for the loop and with no call to `closed`. */
void pmi_client_catch_up(struct pmi_client *client);
bool pmi_client_has_closed(const struct pmi_client *client);

/* The middle of a request counts as open. */
enum rank_use pmi_client_use(const struct pmi_client *client);

/* NULL unless the rank has lately said that it is blocked. */
const struct wait_record *pmi_client_wait(const struct pmi_client *client);
