#include "mpiexec/pool/relay.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>

/* It lasts until both ends have closed. */
struct relayed_tunnel {
    struct list_link others;
    struct relay *relay;
    uint32_t id;
    uint32_t node;
    struct pool_job *job;          /* NULL once the agent's end has closed */
    struct connection *connection; /* NULL once the job's end has */
};

static void destroy(struct relayed_tunnel *tunnel)
{
    table_remove(&tunnel->relay->by_id, KEY_OF(tunnel->id));
    list_remove(&tunnel->relay->all, &tunnel->others);
    connection_destroy(tunnel->connection);
    free(tunnel);
}

static void send_down(const struct relayed_tunnel *tunnel, enum message_type type,
                      struct bytes data)
{
    children_send(tunnel->relay->agents, tunnel->node,
                  &(struct message){.type = type, .tunnel = {tunnel->id, data}});
}

static void on_job(void *arg)
{
    struct relayed_tunnel *tunnel = arg;
    struct connection *connection = tunnel->connection;
    struct bytes data = connection_input(connection);
    if (tunnel->job && data.len > 0)
        send_down(tunnel, MESSAGE_TUNNEL_DOWN, data);
    connection_consume(connection, data.len);
    if (!tunnel->job && (connection_ended(connection) || connection_backlog(connection) == 0)) {
        destroy(tunnel);
    } else if (connection_ended(connection)) {
        send_down(tunnel, MESSAGE_TUNNEL_CLOSE, bytes_of(""));
        connection_destroy(connection);
        tunnel->connection = NULL;
    }
}

void relay_open(struct relay *relay, struct pool_job *job, uint32_t node,
                struct connection *connection)
{
    struct relayed_tunnel *tunnel = memory_zeroed(1, sizeof *tunnel);
    *tunnel = (struct relayed_tunnel){
        .relay = relay, .id = ++relay->last_id, .node = node, .job = job, .connection = connection};
    job->tunnels++;
    list_append(&relay->all, &tunnel->others);
    table_put(&relay->by_id, KEY_OF(tunnel->id), tunnel);
    send_down(tunnel, MESSAGE_TUNNEL_OPEN, bytes_of(""));
    connection_adopt(connection, on_job, tunnel);
}

/* The job still gets what has arrived for it. */
static void close_agent_end(struct relayed_tunnel *tunnel, const char *why)
{
    struct relay *relay = tunnel->relay;
    struct pool_job *job = tunnel->job;
    uint32_t node = tunnel->node;
    tunnel->job = NULL;
    if (tunnel->connection)
        connection_call_back_soon(tunnel->connection);
    else
        destroy(tunnel);
    job->tunnels--;
    relay->host->closed(relay->arg, job, node, why);
}

void relay_receive(struct relay *relay, uint32_t node, const struct message *message)
{
    struct relayed_tunnel *tunnel = table_get(&relay->by_id, KEY_OF(message->tunnel.id));
    struct bytes data = message->tunnel.data;
    if (!tunnel || !tunnel->job || tunnel->node != node)
        return;
    if (message->type == MESSAGE_TUNNEL_CLOSED)
        close_agent_end(tunnel, data.len ? text_excerpt(data).text : NULL);
    else if (tunnel->connection)
        connection_write_promptly(tunnel->connection, data);
}

void relay_drop_node(struct relay *relay, uint32_t node)
{
    LIST_EACH (tunnel, &relay->all, struct relayed_tunnel, others) {
        if (tunnel->node == node && tunnel->job)
            close_agent_end(tunnel, NULL);
    }
}

void relay_free(struct relay *relay)
{
    LIST_EACH (tunnel, &relay->all, struct relayed_tunnel, others)
        destroy(tunnel);
    table_free(&relay->by_id, NULL);
}
