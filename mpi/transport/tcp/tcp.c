#include "mpi/transport/tcp/tcp.h"

#include "base/memory.h"
#include "base/stdio_guard.h"
#include "mpi/object/errors.h"
#include "mpi/transport/tcp/acceptor.h"
#include "mpi/transport/tcp/tcp_connection.h"
#include "mpi/util/cvars.h"

#include <errno.h>
#include <sys/epoll.h>

enum {
    EVENTS_AT_ONCE = 16,
    READS_TO_BECOME_BUSY = 4,
    /* The other sockets get a turn after this many reads of the busy one. */
    READS_BETWEEN_EVENTS = 8,
};

static struct transport_port *create_port(struct vci *vci, int vci_index)
{
    int epoll = descriptors_above_stdio(epoll_create1(EPOLL_CLOEXEC));
    if (epoll < 0)
        error_fatal("cannot watch sockets: %s", strerror(errno));
    acceptor_attach(vci_index, epoll);
    struct tcp_port *port = memory_zeroed(1, sizeof *port);
    port->port =
        (struct transport_port){.transport = &tcp_transport, .vci = vci, .vci_index = vci_index};
    port->port.for_other_jobs = &port->port;
    port->epoll = epoll;
    return &port->port;
}

static struct tcp_wire *tcp_wire_of(const struct wire *wire)
{
    return CONTAINER_OF(wire, struct tcp_wire, wire);
}

static void init_wire(struct wire *common, struct transport_port *port)
{
    static const struct wire_user p2p = {wire_begin, wire_continue, wire_destination, wire_sent,
                                         wire_lost};
    struct tcp_wire *wire = tcp_wire_of(common);
    wire->user = &p2p;
    common->spare_eager_limit = (size_t)cvars.tcp_eager_limit * SPARE_EAGER_FACTOR;
    wire->port = CONTAINER_OF(port, struct tcp_port, port);
    wire->socket = wire->duplicate = (struct tcp_socket){.wire = wire, .fd = -1};
}

static void connect_wire(struct wire *common)
{
    struct tcp_wire *wire = tcp_wire_of(common);
    if (wire->state == CONNECTION_NONE)
        connection_start(wire);
}

/* A dial that only watches does not count: the peer knows nothing of it, and may never answer. */
static bool is_connected(const struct wire *common)
{
    const struct tcp_wire *wire = tcp_wire_of(common);
    return wire->socket.fd >= 0 || (wire->dial && common->backlog.first);
}

static bool can_write(struct tcp_wire *wire)
{
    connect_wire(&wire->wire);
    if (UNLIKELY(wire->socket.fd < 0 || wire->socket.is_full))
        return false;
    poll_pace_note_traffic(&wire->port->pace, &wire->port->port);
    return true;
}

static bool send_packet(struct wire *common, struct outgoing *outgoing)
{
    struct tcp_wire *wire = tcp_wire_of(common);
    if (!can_write(wire))
        return false;
    bool is_complete = stream_write(&wire->socket, outgoing);
    connection_set_full(wire, !is_complete);
    return is_complete;
}

static bool flush(struct wire *common)
{
    struct tcp_wire *wire = tcp_wire_of(common);
    if (!can_write(wire))
        return false;
    bool moved = stream_write_backlog(&wire->socket);
    connection_set_full(wire, common->backlog.first);
    return moved;
}

static bool is_delivered(const struct wire *common)
{
    const struct tcp_wire *wire = tcp_wire_of(common);
    return stream_is_delivered(&wire->socket) && stream_is_delivered(&wire->duplicate);
}

static bool read_from(struct tcp_port *port, struct tcp_socket *socket)
{
    enum traffic traffic = stream_read(socket);
    if (traffic == TRAFFIC_MOVED) {
        port->reads_in_a_row = socket == port->latest ? port->reads_in_a_row + 1 : 1;
        port->latest = socket;
        socket->wire->wire.was_heard = true;
    } else if (traffic != TRAFFIC_NONE) {
        connection_handle_end(socket, traffic);
    }
    return traffic != TRAFFIC_NONE;
}

static bool handle_events(struct tcp_port *port)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(port->epoll, events, EVENTS_AT_ONCE, 0);
    bool moved = false;
    for (int i = 0; i < count; i++) {
        struct tcp_socket *socket = events[i].data.ptr;
        if (socket && (events[i].events & EPOLLOUT))
            socket->is_full = false;
        if (!socket)
            moved |= connections_accept(port);
        else if (UNLIKELY(socket->fd < 0 || socket->input != INPUT_PACKETS))
            moved |= connection_handle_event(socket, events[i].events);
        else if (events[i].events != EPOLLOUT)
            moved |= read_from(port, socket);
    }
    return moved;
}

/* Reading the busy socket saves the call that would announce its message. */
static bool read_sockets(struct tcp_port *port, bool thorough)
{
    bool moved = port->busy && read_from(port, port->busy);
    if (!moved || thorough || port->reads_in_a_row % READS_BETWEEN_EVENTS == 0)
        moved |= handle_events(port);
    return moved;
}

static void end_busy(struct tcp_port *port)
{
    port->reads_in_a_row = 0;
    connection_set_busy(port, NULL);
}

static bool poll_port(struct transport_port *common, bool thorough)
{
    struct tcp_port *port = CONTAINER_OF(common, struct tcp_port, port);
    if (!thorough && !poll_pace_is_due(&port->pace, common))
        return false;
    if (poll_pace_is_slowest(&port->pace))
        end_busy(port);
    bool moved = read_sockets(port, thorough);
    if (UNLIKELY(port->dialling.first || port->ending.first))
        moved |= connections_attend(port);
    if (moved) {
        poll_pace_note_traffic(&port->pace, common);
        bool is_busy = port->reads_in_a_row >= READS_TO_BECOME_BUSY;
        connection_set_busy(port, is_busy ? port->latest : NULL);
    }
    return moved;
}

static int prepare_to_sleep(struct transport_port *common, int64_t *duration UNUSED)
{
    struct tcp_port *port = CONTAINER_OF(common, struct tcp_port, port);
    end_busy(port);
    return port->epoll;
}

const struct transport tcp_transport = {
    .wire_size = sizeof(struct tcp_wire),
    .eager_limit = &cvars.tcp_eager_limit,
    .create_port = create_port,
    .init_wire = init_wire,
    .connect = connect_wire,
    .is_connected = is_connected,
    .send = send_packet,
    .flush = flush,
    .is_delivered = is_delivered,
    .poll = poll_port,
    .prepare_to_sleep = prepare_to_sleep,
};
