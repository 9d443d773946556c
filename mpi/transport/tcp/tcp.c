#include "mpi/transport/tcp/tcp.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/object/errors.h"
#include "mpi/transport/tcp/tcp_connection.h"
#include "mpi/transport/tcp/tcp_listener.h"
#include "mpi/util/cvars.h"
#include "process/descriptors.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    EVENTS_AT_ONCE = 16,
    LIVELY_POLLS = 1024, /* after traffic, every poll is made for this long */
    QUIET_INTERVAL = 32, /* and then one in this many */
    KEEPALIVE_SECONDS = 60,
};

struct tcp_port {
    struct transport_port port; /* its descriptor is an epoll instance */
    int knock;                  /* readable when it has pending connections */
    unsigned idle_polls;
    struct list connections; /* or only epoll would know some, and leak checkers would complain */
    struct tcp_connection *latest; /* the one that most likely speaks next */
    struct tcp_wire *silent;       /* wires that have lost their last connection, or got none */
    char read_scratch[CONNECTION_SCRATCH];
    char write_scratch[CONNECTION_SCRATCH];
};

/* A caller that one VCI has admitted for another. */
struct pending_connection {
    struct pending_connection *next;
    int fd;
    struct hello hello;
};

/* Guards the listener, and these. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct tcp_listener *tcp_listener;
static char own_address[PEER_ADDRESS_SIZE];
static struct tcp_port *ports[VCIS_MAX];
static struct pending_connection *pending_connections[VCIS_MAX];

/* How many connections there will be is not known: two to each VCI of each peer at most, and
 * mostly few. A new descriptor has the lowest free number, so that many are in use already. */
static void make_room_after(int fd)
{
    descriptors_make_room((size_t)fd + 1);
}

static const char *open_listener(struct error *err)
{
    tcp_listener = tcp_listener_open(own_address, err);
    return tcp_listener ? own_address : NULL;
}

static void set_interest(struct tcp_port *port, int how, int fd, uint32_t events, void *owner)
{
    if (epoll_ctl(port->port.descriptor, how, fd, &(struct epoll_event){events, {.ptr = owner}}) <
        0)
        error_fatal("cannot watch a socket: %s", strerror(errno));
}

static struct transport_port *create_port(struct vci *vci, int index)
{
    struct tcp_port *port = memory_zeroed(1, sizeof *port);
    port->port = (struct transport_port){&tcp_transport, vci, index, -1};
    port->port.descriptor = descriptors_above_stdio(epoll_create1(EPOLL_CLOEXEC));
    port->knock = descriptors_above_stdio(eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK));
    if (port->port.descriptor < 0 || port->knock < 0)
        error_fatal("cannot watch sockets: %s", strerror(errno));
    set_interest(port, EPOLL_CTL_ADD, tcp_listener_descriptor(tcp_listener), EPOLLIN, NULL);
    set_interest(port, EPOLL_CTL_ADD, port->knock, EPOLLIN, NULL);
    pthread_mutex_lock(&mutex);
    ports[index] = port;
    pthread_mutex_unlock(&mutex);
    return &port->port;
}

static void init_wire(struct wire *wire, struct transport_port *port)
{
    CONTAINER_OF(wire, struct tcp_wire, wire)->port = CONTAINER_OF(port, struct tcp_port, port);
}

static void add_connection(struct tcp_wire *wire, int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){KEEPALIVE_SECONDS}, sizeof(int));
    struct tcp_connection *connection = memory_zeroed(1, sizeof *connection);
    *connection = (struct tcp_connection){.wire = wire, .fd = fd};
    set_interest(wire->port, EPOLL_CTL_ADD, fd, EPOLLIN, connection);
    list_append(&wire->port->connections, &connection->in_port);
    wire->connections++;
    if (!wire->sending && !wire->broken)
        wire->sending = connection;
}

static void note_silence(struct tcp_wire *wire)
{
    if (wire->connections > 0)
        return;
    wire->next_silent = wire->port->silent;
    wire->port->silent = wire;
}

static void drop_connection(struct tcp_connection *connection)
{
    struct tcp_wire *wire = connection->wire;
    epoll_ctl(wire->port->port.descriptor, EPOLL_CTL_DEL, connection->fd, NULL);
    close(connection->fd);
    if (wire->port->latest == connection)
        wire->port->latest = NULL;
    if (wire->sending == connection)
        wire->sending = NULL;
    list_remove(&wire->port->connections, &connection->in_port);
    free(connection);
    wire->broken = true;
    wire->connections--;
    note_silence(wire);
}

static void dial(struct tcp_wire *wire)
{
    struct error err;
    struct hello hello = {.caller = peer_name_of(job.self.rank),
                          .caller_vci = wire->port->port.vci_index,
                          .called_vci = wire->wire.peer_vci};
    char *address = peer_address(wire->wire.peer, &err);
    int fd = address ? address_dial(address, ADDRESS_PATIENCE_MS, &hello.token, &err) : -1;
    free(address);
    if (fd < 0) {
        wire->trouble = text_copy(err.text);
        wire->broken = true;
        note_silence(wire);
        return;
    }
    make_room_after(fd);
    add_connection(wire, fd);
    /* A new socket has room for this, and a read will find any failure. */
    send(fd, &hello, sizeof hello, MSG_NOSIGNAL);
}

/* Empties the listener, and returns the callers that want PORT. */
static struct pending_connection *sort_callers(const struct tcp_port *port)
{
    pthread_mutex_lock(&mutex);
    struct hello hello;
    for (int fd; (fd = tcp_listener_admit(tcp_listener, &hello)) >= 0;) {
        make_room_after(fd);
        int index = (int)((unsigned)hello.called_vci % VCIS_MAX);
        struct pending_connection *pending_connection =
            memory_zeroed(1, sizeof *pending_connection);
        *pending_connection = (struct pending_connection){pending_connections[index], fd, hello};
        pending_connections[index] = pending_connection;
        if (ports[index] && ports[index] != port)
            eventfd_write(ports[index]->knock, 1);
    }
    eventfd_t knocks;
    eventfd_read(port->knock, &knocks);
    struct pending_connection *own = pending_connections[port->port.vci_index];
    pending_connections[port->port.vci_index] = NULL;
    pthread_mutex_unlock(&mutex);
    return own;
}

static bool admit_callers(struct tcp_port *port)
{
    bool any = false;
    for (struct pending_connection *pending_connection = sort_callers(port), *next;
         pending_connection; pending_connection = next) {
        /* One of another job may have heard of us before we hear of it. */
        int peer = peer_enrol(pending_connection->hello.caller);
        if (peer >= 0) {
            struct wire *wire =
                wire_for(port->port.vci, peer, pending_connection->hello.caller_vci);
            add_connection(CONTAINER_OF(wire, struct tcp_wire, wire), pending_connection->fd);
            any = true;
        } else {
            close(pending_connection->fd);
        }
        next = pending_connection->next;
        free(pending_connection);
    }
    return any;
}

static void connect_wire(struct wire *plain)
{
    struct tcp_wire *wire = CONTAINER_OF(plain, struct tcp_wire, wire);
    if (!wire->sending && !wire->broken)
        dial(wire);
}

static bool send_packet(struct wire *plain, struct outgoing *outgoing)
{
    struct tcp_wire *wire = CONTAINER_OF(plain, struct tcp_wire, wire);
    connect_wire(plain);
    struct tcp_connection *connection = wire->sending;
    if (!connection)
        return false;
    wire->port->idle_polls = 0;
    /* If the connection has ended, reading it says so. */
    bool full = connection_write(connection, outgoing, wire->port->write_scratch) != TRAFFIC_MOVED;
    if (full != connection->was_full)
        set_interest(wire->port, EPOLL_CTL_MOD, connection->fd, EPOLLIN | (full ? EPOLLOUT : 0),
                     connection);
    connection->was_full = full;
    return !full;
}

static bool read_from(struct tcp_port *port, struct tcp_connection *connection)
{
    enum traffic traffic = connection_read(connection, port->read_scratch);
    if (traffic == TRAFFIC_MOVED) {
        port->latest = connection;
        connection->wire->wire.was_heard = true;
    }
    if (traffic == TRAFFIC_ENDED)
        drop_connection(connection);
    return traffic != TRAFFIC_NONE;
}

static bool read_from_all(struct tcp_port *port)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(port->port.descriptor, events, EVENTS_AT_ONCE, 0);
    bool moved = false;
    for (int i = 0; i < count; i++) {
        if (!events[i].data.ptr)
            moved |= admit_callers(port);
        else if (events[i].events != EPOLLOUT)
            moved |= read_from(port, events[i].data.ptr);
    }
    return moved;
}

/* A peer's last words may be on a connection that still waits in the listener. */
static void give_up_silent(struct tcp_port *port)
{
    admit_callers(port);
    while (port->silent) {
        struct tcp_wire *wire = port->silent;
        port->silent = wire->next_silent;
        if (wire->connections == 0)
            wire_lost(&wire->wire, wire->trouble);
    }
}

static bool poll_port(struct transport_port *plain, bool thorough)
{
    struct tcp_port *port = CONTAINER_OF(plain, struct tcp_port, port);
    unsigned idle = port->idle_polls++;
    if (!thorough && idle > LIVELY_POLLS && idle % QUIET_INTERVAL != 0)
        return false;
    /* A read that finds a message saves the call that would have announced it. */
    bool guess = !thorough && port->latest && idle <= LIVELY_POLLS && idle % 4 != 0;
    bool moved = guess ? read_from(port, port->latest) : read_from_all(port);
    if (port->silent) {
        give_up_silent(port);
        moved = true;
    }
    if (moved)
        port->idle_polls = 0;
    return moved;
}

static bool is_delivered(const struct wire *plain)
{
    const struct tcp_wire *wire = CONTAINER_OF(plain, const struct tcp_wire, wire);
    int unacknowledged = 0;
    if (wire->sending)
        ioctl(wire->sending->fd, SIOCOUTQ, &unacknowledged);
    return unacknowledged == 0;
}

static bool is_connected(const struct wire *plain)
{
    return CONTAINER_OF(plain, const struct tcp_wire, wire)->sending != NULL;
}

const struct transport tcp_transport = {
    .wire_size = sizeof(struct tcp_wire),
    .eager_limit = &cvars.tcp_eager_limit,
    .open = open_listener,
    .create_port = create_port,
    .init_wire = init_wire,
    .connect = connect_wire,
    .is_connected = is_connected,
    .send = send_packet,
    .flush = wire_flush_by_sending,
    .is_delivered = is_delivered,
    .poll = poll_port,
};
