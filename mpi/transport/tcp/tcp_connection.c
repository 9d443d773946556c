#include "mpi/transport/tcp/tcp_connection.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "mpi/object/errors.h"
#include "mpi/transport/tcp/acceptor.h"
#include "mpi/transport/tcp/congestion_control.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    /* Below TCP_OFFLOAD_SIZE, since a sender that has passed on that much has more. */
    MARK_FOR_TURNS = 60000
};

enum reply {
    REPLY_NO_DUPLICATE,
    REPLY_DUPLICATE_FIRST,
};

static void watch(struct tcp_socket *socket, int operation)
{
    uint32_t events = socket->input == INPUT_PAUSED ? EPOLLRDHUP : EPOLLIN;
    struct epoll_event event = {events | (socket->watches_output ? EPOLLOUT : 0), {.ptr = socket}};
    if (epoll_ctl(socket->wire->port->epoll, operation, socket->fd, &event) < 0)
        error_fatal("cannot watch a socket: %s", strerror(errno));
}

static void set_input(struct tcp_socket *socket, enum socket_input input)
{
    socket->input = input;
    watch(socket, EPOLL_CTL_MOD);
}

void connection_set_full(struct tcp_wire *wire, bool is_full)
{
    struct tcp_socket *socket = &wire->socket;
    socket->is_full = is_full;
    if (LIKELY(socket->watches_output == is_full))
        return;
    socket->watches_output = is_full;
    watch(socket, EPOLL_CTL_MOD);
}

static void set_low_mark(struct tcp_socket *socket, int bytes)
{
    if (UNLIKELY(socket->low_mark != bytes))
        setsockopt(socket->fd, SOL_SOCKET, SO_RCVLOWAT, &bytes, sizeof bytes);
    socket->low_mark = bytes;
}

/* Below the mark a message wakes nobody, which saves time. If it has several segments, Linux also
 * acknowledges it as it arrives, where our read would otherwise have to before it returns. That
 * pays only while the peers take turns. Otherwise it holds up a sender that has more to do. */
void connection_set_busy(struct tcp_port *port, struct tcp_socket *socket)
{
    if (port->busy && port->busy != socket) {
        set_low_mark(port->busy, 1);
        /* Before Linux 4.18, a lower mark brings no event for what has already come. */
        watch(port->busy, EPOLL_CTL_MOD);
    }
    if (socket)
        set_low_mark(socket, socket->wire->takes_turns ? MARK_FOR_TURNS : TCP_SHORT_PACKET);
    port->busy = socket;
}

static void attach(struct tcp_socket *socket, int fd, enum socket_input input)
{
    socket_keep_alive(fd);
    *socket = (struct tcp_socket){.wire = socket->wire, .fd = fd, .input = input};
    stream_prepare(socket);
    watch(socket, EPOLL_CTL_ADD);
}

/* Returns the descriptor. Closing would not take it out of the set if we have forked. */
static int detach(struct tcp_socket *socket)
{
    struct tcp_port *port = socket->wire->port;
    int fd = socket->fd;
    if (port->latest == socket)
        port->latest = NULL;
    if (port->busy == socket)
        connection_set_busy(port, NULL);
    epoll_ctl(port->epoll, EPOLL_CTL_DEL, fd, NULL);
    socket->fd = -1;
    return fd;
}

static void close_socket(struct tcp_socket *socket)
{
    if (socket->fd >= 0)
        close(detach(socket));
}

static void note_ending(struct tcp_wire *wire)
{
    if (!wire->is_ending)
        list_append(&wire->port->ending, &wire->in_ending);
    wire->is_ending = true;
}

static void stop_dialling(struct tcp_wire *wire)
{
    if (!wire->dial)
        return;
    list_remove(&wire->port->dialling, &wire->in_dialling);
    dial_stop(&wire->dial->dial);
    free(wire->dial);
    wire->dial = NULL;
}

static void fail_to_dial(struct tcp_wire *wire, const struct error *err)
{
    text_replace(&wire->trouble, err->text);
    note_ending(wire);
}

/* A new socket has room for the hello, and a read will find any failure. */
static void send_hello(struct tcp_wire *wire)
{
    struct hello hello = {.token = wire->dial->token,
                          .client = peer_name_of(job.self.rank),
                          .client_vci = wire->port->port.vci_index,
                          .server_vci = wire->wire.peer_vci};
    attach(&wire->socket, address_take_connection(wire->dial), INPUT_REPLY);
    send(wire->socket.fd, &hello, sizeof hello, MSG_NOSIGNAL);
    wire->state = CONNECTION_DIALLED;
}

/* Returns whether the wire has a connection now. */
static bool advance_dial(struct tcp_wire *wire)
{
    struct dial *dial = &wire->dial->dial;
    int started = dial->started;
    enum dial_state state = dial_advance(dial);
    if (state == DIAL_NO_DESCRIPTOR)
        acceptor_note_descriptor(-1);
    else if (dial->started > started && dial->fds[dial->started - 1] >= 0)
        acceptor_note_descriptor(dial->fds[dial->started - 1]);
    if (state == DIAL_UNDER_WAY || state == DIAL_NO_DESCRIPTOR)
        return false;

    if (state == DIAL_CONNECTED) {
        send_hello(wire);
    } else if (state == DIAL_TIMED_OUT && !wire->wire.backlog.first) {
        /* We only watch the peer, and silence does not show that it has gone. */
        wire->state = CONNECTION_NONE;
    } else {
        struct error err;
        dial_explain(dial, &err);
        fail_to_dial(wire, &err);
    }
    stop_dialling(wire);
    return state == DIAL_CONNECTED;
}

static void start_dialling(struct tcp_wire *wire)
{
    struct error err;
    wire->state = CONNECTION_DIALLING;
    wire->dial = memory_zeroed(1, sizeof *wire->dial);
    list_append(&wire->port->dialling, &wire->in_dialling);
    char *address = peer_address(wire->wire.peer, &err);
    if (address && address_prepare_dial(address, wire->dial, &err) == 0) {
        wire->dial->dial.epoll = wire->port->epoll;
        wire->dial->dial.owner = &wire->socket;
        wire->dial->dial.congestion_control = congestion_control_for_dial();
        advance_dial(wire);
    } else {
        stop_dialling(wire);
        fail_to_dial(wire, &err);
    }
    free(address);
}

static bool has_lower_name(const struct tcp_wire *wire)
{
    struct peer_name own = peer_name_of(job.self.rank);
    struct peer_name other = peer_name_of(wire->wire.peer);
    return own.job != other.job ? own.job < other.job : own.rank < other.rank;
}

/* Our own connection has become the duplicate. Once it is closed, the kernel would give up on bytes
 * that the peer leaves unread for long, so until they have arrived it stays open. */
static void retire_own_socket(struct tcp_wire *wire)
{
    bool is_delivered = stream_is_delivered(&wire->socket);
    int fd = detach(&wire->socket);
    shutdown(fd, SHUT_WR);
    if (is_delivered)
        close(fd);
    else
        attach(&wire->duplicate, fd, INPUT_PACKETS);
}

static void reply_on(struct tcp_wire *wire, int fd, enum reply reply)
{
    attach(&wire->socket, fd, INPUT_PACKETS);
    send(fd, &(char){(char)reply}, 1, MSG_NOSIGNAL);
    wire->state = CONNECTION_ACCEPTED;
}

/* FD is a connection that the peer has dialled. */
static void adopt(struct tcp_wire *wire, int fd)
{
    if (wire->state == CONNECTION_NONE || wire->state == CONNECTION_DIALLING) {
        /* With no hello on it, a connection of ours means nothing to the peer. */
        stop_dialling(wire);
        free(wire->trouble);
        wire->trouble = NULL;
        reply_on(wire, fd, REPLY_NO_DUPLICATE);
    } else if (wire->state != CONNECTION_DIALLED || wire->duplicate.fd >= 0) {
        close(fd);
    } else if (has_lower_name(wire)) {
        attach(&wire->duplicate, fd, INPUT_PACKETS);
    } else if (wire->socket.fd >= 0) {
        retire_own_socket(wire);
        reply_on(wire, fd, REPLY_DUPLICATE_FIRST);
    } else {
        /* Our own has failed, so we cannot carry on. We still read what the peer has sent. */
        shutdown(fd, SHUT_WR);
        attach(&wire->socket, fd, INPUT_PACKETS);
        wire->state = CONNECTION_ACCEPTED;
    }
}

void connection_start(struct tcp_wire *wire)
{
    int fd = acceptor_take_from(wire->port->port.vci_index, wire->wire.peer, wire->wire.peer_vci);
    if (fd >= 0)
        adopt(wire, fd);
    else
        start_dialling(wire);
}

static void adopt_all(struct tcp_port *port, struct list connections)
{
    for (struct list_link *link = connections.first, *next; link; link = next) {
        next = link->next;
        struct accepted_connection *accepted = CONTAINER_OF(link, struct accepted_connection, link);
        /* A process of another job may have heard of us before we hear of it. */
        int peer = peer_enrol(accepted->hello.client);
        if (peer >= 0) {
            struct wire *wire = wire_for(port->port.vci, peer, accepted->hello.client_vci);
            wire = wire->control ? wire->control : wire;
            adopt(CONTAINER_OF(wire, struct tcp_wire, wire), accepted->fd);
        } else {
            close(accepted->fd);
        }
        free(accepted);
    }
}

bool connections_accept(struct tcp_port *port)
{
    struct list connections;
    acceptor_take_all(port->port.vci_index, &connections);
    adopt_all(port, connections);
    return connections.first;
}

static bool read_reply(struct tcp_socket *socket)
{
    char reply;
    ssize_t got = recv(socket->fd, &reply, 1, 0);
    if (got > 0) {
        bool must_wait = reply == REPLY_DUPLICATE_FIRST && !socket->wire->duplicate_is_read;
        set_input(socket, must_wait ? INPUT_PAUSED : INPUT_PACKETS);
        return true;
    }
    enum traffic end = stream_end_of(got);
    if (end != TRAFFIC_NONE)
        connection_handle_end(socket, end);
    return end != TRAFFIC_NONE;
}

bool connection_handle_event(struct tcp_socket *socket, uint32_t events)
{
    struct tcp_wire *wire = socket->wire;
    if (wire->dial)
        return advance_dial(wire);
    /* An earlier event of the same poll may have closed it, or put another in its place. */
    if (socket->fd < 0)
        return false;
    if (socket->input == INPUT_REPLY)
        return read_reply(socket);
    if (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR))
        note_ending(wire);
    return false;
}

void connection_handle_end(struct tcp_socket *socket, enum traffic how)
{
    struct tcp_wire *wire = socket->wire;
    close_socket(socket);
    note_ending(wire);
    if (socket != &wire->duplicate || wire->socket.fd < 0)
        return;
    if (how == TRAFFIC_ENDED) {
        wire->duplicate_is_read = true;
        if (wire->socket.input == INPUT_PAUSED)
            set_input(&wire->socket, INPUT_PACKETS);
    } else if (has_lower_name(wire)) {
        close_socket(&wire->socket); /* what it brings would follow a gap */
    } else {
        shutdown(wire->socket.fd, SHUT_WR); /* and so would what we send */
    }
}

static bool can_read_more(const struct tcp_wire *wire)
{
    return wire->duplicate.fd >= 0 || (wire->socket.fd >= 0 && wire->socket.input != INPUT_PAUSED);
}

static bool report_losses(struct tcp_port *port)
{
    /* A peer's last packets may be on a connection that we have yet to accept. */
    struct list connections;
    bool is_complete = acceptor_take_all(port->port.vci_index, &connections);
    adopt_all(port, connections);
    bool any = connections.first;
    while (is_complete && port->ending.first) {
        struct tcp_wire *wire = CONTAINER_OF(port->ending.first, struct tcp_wire, in_ending);
        list_remove(&port->ending, &wire->in_ending);
        wire->is_ending = false;
        if (can_read_more(wire))
            continue;
        close_socket(&wire->socket);
        wire->state = CONNECTION_LOST;
        wire->user->lost(&wire->wire, wire->trouble);
        any = true;
    }
    return any;
}

bool connections_attend(struct tcp_port *port)
{
    bool any = false;
    int64_t now = clock_nanoseconds();
    for (struct list_link *link = port->dialling.first, *next; link; link = next) {
        next = link->next;
        struct tcp_wire *wire = CONTAINER_OF(link, struct tcp_wire, in_dialling);
        if (now >= wire->dial->dial.due)
            any |= advance_dial(wire);
    }
    if (port->ending.first)
        any |= report_losses(port);
    return any;
}
