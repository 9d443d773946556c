#include "hydra_proxy/tunnels.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/text.h"
#include "bootstrap/launcher.h"
#include "process/signals.h"

#include <stdlib.h>
#include <sys/socket.h>

struct tunnel {
    struct list_link others;
    struct tunnels *tunnels;
    uint32_t id;
    pid_t guard; /* of the job's proxy; 0 once it is reaped */
    struct connection *connection;
    bool is_closing; /* the proxy is to see the end of its channel, after what is queued */
};

struct tunnels {
    struct node *node;
    char *proxy_path;
    struct list all;
    struct table by_id;
};

struct tunnels *tunnels_create(struct node *node, const char *proxy_path)
{
    struct tunnels *tunnels = memory_zeroed(1, sizeof *tunnels);
    *tunnels = (struct tunnels){.node = node, .proxy_path = text_copy(proxy_path)};
    return tunnels;
}

static void destroy(struct tunnel *tunnel)
{
    table_remove(&tunnel->tunnels->by_id, KEY_OF(tunnel->id));
    list_remove(&tunnel->tunnels->all, &tunnel->others);
    connection_destroy(tunnel->connection);
    free(tunnel);
}

void tunnels_destroy(struct tunnels *tunnels)
{
    if (!tunnels)
        return;
    LIST_EACH (tunnel, &tunnels->all, struct tunnel, others)
        destroy(tunnel);
    table_free(&tunnels->by_id, NULL);
    free(tunnels->proxy_path);
    free(tunnels);
}

static void send_up(const struct tunnels *tunnels, enum message_type type, uint32_t id,
                    struct bytes data)
{
    channel_send(&tunnels->node->parent,
                 &(struct message){.type = type, .tunnel = {.id = id, .data = data}});
}

/* The guard holds the socket too, so the input ends only once the job is swept from this node. */
static void on_proxy(void *arg)
{
    struct tunnel *tunnel = arg;
    struct connection *connection = tunnel->connection;
    struct bytes data = connection_input(connection);
    if (data.len > 0)
        send_up(tunnel->tunnels, MESSAGE_TUNNEL_UP, tunnel->id, data);
    connection_consume(connection, data.len);
    if (connection_ended(connection)) {
        send_up(tunnel->tunnels, MESSAGE_TUNNEL_CLOSED, tunnel->id, bytes_of(""));
        destroy(tunnel);
    } else if (tunnel->is_closing && connection_backlog(connection) == 0) {
        shutdown(connection_descriptor(connection), SHUT_WR);
    }
}

static void open_tunnel(struct tunnels *tunnels, uint32_t id)
{
    struct node *node = tunnels->node;
    struct launch launch = {
        .kind = LAUNCHER_FORK, .proxy_path = tunnels->proxy_path, .unwatched = true};
    struct launched launched;
    struct error err;
    if (launcher_start(&node->starter, &launch, &launched, &err) < 0) {
        send_up(tunnels, MESSAGE_TUNNEL_CLOSED, id, bytes_of(err.text));
        return;
    }
    struct tunnel *tunnel = memory_zeroed(1, sizeof *tunnel);
    *tunnel = (struct tunnel){.tunnels = tunnels, .id = id, .guard = launched.pid};
    tunnel->connection =
        connection_create(node->loop, launched.channel_fd, launched.channel_fd, on_proxy, tunnel);
    list_append(&tunnels->all, &tunnel->others);
    table_put(&tunnels->by_id, KEY_OF(id), tunnel);
}

void tunnels_receive(struct tunnels *tunnels, const struct message *message)
{
    struct tunnel *tunnel = table_get(&tunnels->by_id, KEY_OF(message->tunnel.id));
    if (!tunnel && message->type == MESSAGE_TUNNEL_OPEN) {
        open_tunnel(tunnels, message->tunnel.id);
    } else if (tunnel && message->type == MESSAGE_TUNNEL_DOWN) {
        connection_write_promptly(tunnel->connection, message->tunnel.data);
    } else if (tunnel && message->type == MESSAGE_TUNNEL_CLOSE) {
        tunnel->is_closing = true;
        connection_call_back_soon(tunnel->connection);
    }
}

void tunnels_relay_signal(const struct tunnels *tunnels, int number)
{
    if (!tunnels)
        return;
    LIST_EACH (tunnel, &tunnels->all, struct tunnel, others) {
        /* The signal would kill a guard that has yet to block it. */
        if (tunnel->guard && connection_received(tunnel->connection) > 0)
            signals_relay(tunnel->guard, number);
    }
}

void tunnels_reaped(const struct tunnels *tunnels, pid_t pid)
{
    LIST_EACH (tunnel, &tunnels->all, struct tunnel, others) {
        if (tunnel->guard == pid)
            tunnel->guard = 0;
    }
}
