/* server: serves the mpiexecs below a pool, on its socket. It joins their connections to the queue
 * and to the tunnels. mpiexec/lease/pool_link.h has the protocol. */
#pragma once

#include "mpiexec/pool/relay.h"

struct pool_server_host {
    void (*notice)(void *arg, const char *text);
    /* The last job has ended. */
    void (*idle)(void *arg);
};

struct pool_server;

/* Takes over LISTENER, and ALLOCATOR with all of its nodes. Borrows OFFER, and keeps it up to date.
 */
struct pool_server *pool_server_create(struct event_base *loop, int listener,
                                       struct children *agents, struct allocator allocator,
                                       struct pool_offer *offer,
                                       const struct pool_server_host *host, void *arg);
void pool_server_destroy(struct pool_server *server);

/* MESSAGE is about a tunnel. */
void pool_server_receive(struct pool_server *server, uint32_t node, const struct message *message);

/* NODE gets no more jobs. False if it got none before either. */
bool pool_server_retire_node(struct pool_server *server, uint32_t node);

/* It also fails the jobs that are there, with the message WHY. */
void pool_server_lose_node(struct pool_server *server, uint32_t node, const char *why);

/* No job starts any more. Those that run get the signal NUMBER. With 0 the terminal has sent one,
 * and only those that ignore it are ended. */
void pool_server_interrupt(struct pool_server *server, int number);

/* Those that run, wait, or are about to ask. */
uint32_t pool_server_count_jobs(const struct pool_server *server);
