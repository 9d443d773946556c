#include "hydra_proxy/pmix/pmix_relay.h"

#include "base/connection.h"
#include "base/memory.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    BACKLOG_MAX = 256 << 10,
    GREETING_MAX = 1024,
};

struct relay_side {
    int fd;
    struct connection *connection;
};

struct pmix_relay {
    struct event_base *loop;
    const struct pmix_relay_host *host;
    void *arg;
    struct relay_side client;
    struct relay_side server;
    double asked_at; /* 0 once answered */
    struct buffer greeting;
    bool was_answered;
};

/* Returns whether there was anything to pass on. */
static bool pass_on(const struct relay_side *from, const struct relay_side *to)
{
    struct bytes data = connection_input(from->connection);
    if (data.len > 0) {
        /* A client sends some messages that get no reply, and Nagle's algorithm would hold its
         * next one for the 40 ms of a delayed ACK. The kernel clears this flag as it likes. */
        setsockopt(from->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
        connection_write_promptly(to->connection, data);
        connection_consume(from->connection, data.len);
    }
    connection_pause(from->connection, connection_backlog(to->connection) >= BACKLOG_MAX);
    return data.len > 0;
}

static bool is_finished(const struct relay_side *from, const struct relay_side *to)
{
    return connection_ended(from->connection) && connection_backlog(to->connection) == 0;
}

static void keep_greeting(struct pmix_relay *relay)
{
    struct bytes more = connection_input(relay->client.connection);
    more.len = MIN(more.len, GREETING_MAX - relay->greeting.len);
    buffer_append(&relay->greeting, more);
}

static void on_change(void *arg);

static void open_side(struct pmix_relay *relay, struct relay_side *side, int fd)
{
    *side = (struct relay_side){fd, connection_create(relay->loop, fd, fd, on_change, relay)};
}

static void on_change(void *arg)
{
    struct pmix_relay *relay = arg;
    if (pmix_relay_is_silent(relay)) {
        struct bytes first = connection_input(relay->client.connection);
        if (first.len == 0 && !connection_ended(relay->client.connection))
            return;
        int fd = first.len > 0 ? relay->host->connect(relay->arg, relay->client.fd, first) : -1;
        if (fd == PMIX_RELAY_IGNORE) {
            connection_consume(relay->client.connection, first.len);
            return;
        }
        if (fd < 0) {
            relay->host->closed(relay->arg, relay);
            return;
        }
        open_side(relay, &relay->server, fd);
    }
    if (pass_on(&relay->server, &relay->client)) {
        relay->asked_at = 0;
        relay->was_answered = true;
    }
    if (!relay->was_answered)
        keep_greeting(relay);
    if (pass_on(&relay->client, &relay->server))
        relay->asked_at = loop_now();
    if (is_finished(&relay->client, &relay->server) || is_finished(&relay->server, &relay->client))
        relay->host->closed(relay->arg, relay);
}

struct pmix_relay *pmix_relay_create(struct event_base *loop, int client_fd,
                                     const struct pmix_relay_host *host, void *arg)
{
    struct pmix_relay *relay = memory_zeroed(1, sizeof *relay);
    *relay = (struct pmix_relay){.loop = loop, .host = host, .arg = arg};
    open_side(relay, &relay->client, client_fd);
    return relay;
}

void pmix_relay_destroy(struct pmix_relay *relay)
{
    if (!relay)
        return;
    connection_destroy(relay->client.connection);
    connection_destroy(relay->server.connection);
    buffer_free(&relay->greeting);
    free(relay);
}

bool pmix_relay_is_silent(const struct pmix_relay *relay)
{
    return !relay->server.connection;
}

double pmix_relay_seconds_waiting(const struct pmix_relay *relay)
{
    return relay->asked_at == 0 ? 0 : loop_now() - relay->asked_at;
}

struct bytes pmix_relay_greeting(const struct pmix_relay *relay)
{
    return buffer_bytes(&relay->greeting);
}
