#include "mpi/transport/tcp/tcp_stream.h"

#include "mpi/object/errors.h"
#include "mpi/wireup/peers.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    /* From this size on, a copy costs more than a system call. */
    READ_IN_PLACE = 8192,
};

/* Returns how many bytes it used. */
static size_t deliver_piece(struct tcp_socket *socket, const char *data, size_t size)
{
    struct wire *wire = &socket->wire->wire;
    if (wire->awaited > 0) {
        size_t length = MIN(size, wire->awaited);
        wire->awaited -= length;
        wire_continue(wire, data, length);
        return length;
    }
    struct packet header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    size_t length = MIN(size - sizeof header, header.size);
    if (length < MIN(header.size, PACKET_FIRST_PIECE))
        return 0;
    wire->awaited = header.size - length;
    if (header.kind == PACKET_FINALIZE)
        setsockopt(socket->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    wire_begin(wire, &header, data + sizeof header, length);
    return sizeof header + length;
}

enum traffic stream_end_of(ssize_t result)
{
    if (result == 0)
        return TRAFFIC_ENDED;
    return errno == EAGAIN || errno == EINTR ? TRAFFIC_NONE : TRAFFIC_BROKEN;
}

/* The stream cannot go on from the middle of a packet. Inside a node, the same fault is SIGSEGV. */
static _Noreturn void refuse_buffer(const char *what, const struct wire *wire)
{
    error_fatal("cannot %s rank %d: %s; the count may be larger than the buffer", what,
                (int)peer_name_of(wire->peer).rank, strerror(EFAULT));
}

enum traffic stream_read(struct tcp_socket *socket)
{
    struct tcp_wire *own = socket->wire;
    struct wire *wire = &own->wire;
    char *scratch = own->port->read_scratch;
    void *destination = wire->awaited >= READ_IN_PLACE ? wire_destination(wire) : NULL;
    size_t size = own->held_size;
    ssize_t got = destination ? recv(socket->fd, destination, wire->awaited, 0)
                              : recv(socket->fd, scratch + size, TCP_SCRATCH_SIZE - size, 0);
    if (got < 0 && errno == EFAULT)
        refuse_buffer("receive a message from", wire);
    if (got <= 0)
        return stream_end_of(got);
    if (destination) {
        wire->awaited -= got;
        wire_continue(wire, NULL, got);
        return TRAFFIC_MOVED;
    }
    memcpy(scratch, own->held, size);
    size += got;
    for (size_t used; size > 0 && (used = deliver_piece(socket, scratch, size)) > 0;) {
        scratch += used;
        size -= used;
    }
    memcpy(own->held, scratch, size);
    own->held_size = size;
    return TRAFFIC_MOVED;
}

bool stream_write(struct tcp_socket *socket, struct outgoing *outgoing)
{
    char *scratch = socket->wire->port->write_scratch;
    const size_t header_size = sizeof outgoing->header;
    while (outgoing->sent < header_size + outgoing->header.size) {
        size_t header_sent = MIN(outgoing->sent, header_size);
        size_t offset = outgoing->sent - header_sent;
        struct iovec parts[2] = {
            {(char *)&outgoing->header + header_sent, header_size - header_sent},
            {address_add(outgoing->payload.base, (MPI_Aint)offset), outgoing->header.size - offset},
        };
        if (outgoing->payload.type) {
            parts[1] = (struct iovec){scratch, MIN(parts[1].iov_len, TCP_SCRATCH_SIZE)};
            payload_read(&outgoing->payload, offset, scratch, parts[1].iov_len);
        }
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
        ssize_t sent = sendmsg(socket->fd, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno == EFAULT)
            refuse_buffer("send a message to", &socket->wire->wire);
        if (sent <= 0)
            return false;
        outgoing->sent += sent;
    }
    return true;
}

bool stream_is_delivered(const struct tcp_socket *socket)
{
    int unacknowledged = 0;
    if (socket->fd >= 0)
        ioctl(socket->fd, SIOCOUTQ, &unacknowledged);
    return unacknowledged == 0;
}
