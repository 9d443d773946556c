#include "mpiexec/lease/lease.h"

#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "process/descriptors.h"
#include "process/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The packed answer of the type WANTED. */
static int await(struct lease *lease, enum message_type wanted, struct bytes *packed,
                 struct error *err)
{
    struct message message;
    while (pool_link_receive(&lease->link, true, &message, err) == DECODE_OK) {
        if (message.type == wanted) {
            *packed = message.pool;
            return 0;
        }
        if (message.type == MESSAGE_POOL_REFUSAL)
            return error_set(err, "%s", message.node.text);
        if (message.type == MESSAGE_NOTICE)
            fprintf(stderr, "mpiexec: %s\n", message.node.text);
    }
    return -1;
}

static int get_offer(struct lease *lease, struct error *err)
{
    struct message query = {.type = MESSAGE_POOL_QUERY};
    struct bytes packed = {0};
    if (pool_link_open(&lease->link, lease->pool_name, &query, err) < 0 ||
        await(lease, MESSAGE_POOL_OFFER, &packed, err) < 0)
        return -1;
    return pool_offer_unpack(packed, &lease->offer) ? 0 : error_set(err, "a malformed pool offer");
}

struct lease *lease_open(struct error *err)
{
    struct lease *lease = memory_zeroed(1, sizeof *lease);
    lease->pool_name = text_copy(pool_link_find());
    unsetenv(POOL_VARIABLE);
    if (get_offer(lease, err) == 0)
        return lease;
    lease_close(lease);
    return NULL;
}

void lease_close(struct lease *lease)
{
    if (!lease)
        return;
    pool_link_close(&lease->link);
    pool_offer_free(&lease->offer);
    pool_grant_free(&lease->grant);
    free(lease->pool_name);
    free(lease);
}

static void find_changed_env(const struct strings *of_pool, struct strings *changed)
{
    struct table ours = {0};
    for (char **entry = environ; *entry; entry++)
        table_put(&ours, bytes_of(*entry), *entry);
    for (size_t i = 0; i < of_pool->count; i++) {
        if (!table_get(&ours, bytes_of(of_pool->items[i])))
            strings_add(changed, of_pool->items[i]);
    }
    table_free(&ours, NULL);
}

int lease_acquire(struct lease *lease, const struct pool_request *request, struct pool_spec *pool,
                  struct error *err)
{
    struct buffer bytes = {0};
    pool_request_pack(&bytes, request);
    pool_link_send(&lease->link,
                   &(struct message){.type = MESSAGE_POOL_REQUEST, .pool = buffer_bytes(&bytes)});
    buffer_free(&bytes);
    struct bytes packed = {0};
    if (await(lease, MESSAGE_POOL_GRANT, &packed, err) < 0)
        return -1;
    if (!pool_grant_unpack(packed, lease->offer.count, &lease->grant))
        return error_set(err, "a malformed pool grant");
    strings_add_all(&pool->cpus, &lease->grant.cpus);
    strings_add_all(&pool->gpus, &lease->grant.gpus);
    pool->is_pretended = lease->offer.is_pretended;
    find_changed_env(&lease->offer.env, &pool->changed_env);
    pool->lease_fd = (uint32_t)lease->link.fd;
    descriptors_pass_on(lease->link.fd);
    return 0;
}

static void report_loss(struct lease *lease, const char *why)
{
    lease->has_reported_loss = true;
    lease->host->lost(lease->arg, why);
}

/* A script starts its background jobs so, and the Ctrl-C that has ended it has not reached them. */
static bool ignores_interrupt(void)
{
    return signals_ignored() & 1U << SIGINT;
}

/* Acts on what the pool has said so far. The kernel closes the sockets of a dying pool one by one,
 * so with IS_SUSPECT an open link is no proof that the pool lives. */
static void receive(struct lease *lease, bool is_suspect)
{
    struct message message;
    struct error err;
    enum decode result;
    while ((result = pool_link_receive(&lease->link, false, &message, &err)) == DECODE_OK) {
        if (message.type == MESSAGE_NODE_LOST)
            report_loss(lease, message.node.text);
        else if (message.type == MESSAGE_SIGNAL)
            lease->host->signalled(lease->arg, (int)message.signal);
        else if (message.type == MESSAGE_POOL_REFUSAL && ignores_interrupt())
            lease->host->signalled(lease->arg, SIGTERM);
    }
    if (result == DECODE_MALFORMED || (is_suspect && pool_link_is_ending(&lease->link, &err))) {
        event_del(lease->readable);
        report_loss(lease, err.text);
    }
}

static void on_readable(void *arg)
{
    receive(arg, false);
}

bool lease_explains_loss(struct lease *lease)
{
    if (lease && !lease->has_reported_loss)
        receive(lease, true);
    return lease && lease->has_reported_loss;
}

void lease_watch(struct lease *lease, struct event_base *loop, const struct lease_host *host,
                 void *arg)
{
    lease->host = host;
    lease->arg = arg;
    lease->readable = loop_watch(loop, lease->link.fd, on_readable, lease);
    loop_soon(lease->readable); /* for what came with the grant */
}

void lease_stop_watching(struct lease *lease)
{
    if (lease)
        loop_forget(&lease->readable);
}

bool lease_has_node(const struct lease *lease, uint32_t node)
{
    return node < lease->grant.cpus.count;
}

bool lease_forks_on(const struct lease *lease, uint32_t node)
{
    return lease->offer.nodes[lease->grant.nodes[node].node].is_forked;
}

struct connection *lease_open_tunnel(const struct lease *lease, struct event_base *loop,
                                     uint32_t node)
{
    struct message attach = {.type = MESSAGE_POOL_ATTACH, .attach = {lease->grant.lease, node}};
    struct pool_link link = {0};
    struct error ignored;
    struct connection *connection = NULL;
    if (pool_link_open(&link, lease->pool_name, &attach, &ignored) == 0) {
        fcntl(link.fd, F_SETFL, O_NONBLOCK);
        connection = connection_create(loop, link.fd, link.fd, NULL, NULL);
        link.fd = 0;
    }
    pool_link_close(&link);
    return connection;
}
