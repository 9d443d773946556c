#include "mpi/transport/tcp/tcp_connection.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/param.h>
#include <sys/socket.h>

enum {
    /* From this size on, a copy costs more than a system call. */
    READ_IN_PLACE = 8192,
};

/* Returns how many bytes it used. */
static size_t deliver_piece(struct tcp_connection *connection, const char *data, size_t size)
{
    struct wire *wire = &connection->wire->wire;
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
        setsockopt(connection->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    wire_begin(wire, &header, data + sizeof header, length);
    return sizeof header + length;
}

static enum traffic traffic_after_failure(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR) ? TRAFFIC_NONE : TRAFFIC_ENDED;
}

enum traffic connection_read(struct tcp_connection *connection, char *scratch)
{
    struct wire *wire = &connection->wire->wire;
    void *destination = wire->awaited >= READ_IN_PLACE ? wire_destination(wire) : NULL;
    size_t size = connection->held_size;
    ssize_t got = destination ? recv(connection->fd, destination, wire->awaited, 0)
                              : recv(connection->fd, scratch + size, CONNECTION_SCRATCH - size, 0);
    if (got <= 0)
        return traffic_after_failure(got);
    if (destination) {
        wire->awaited -= got;
        wire_continue(wire, NULL, got);
        return TRAFFIC_MOVED;
    }
    memcpy(scratch, connection->held, size);
    size += got;
    for (size_t used; size > 0 && (used = deliver_piece(connection, scratch, size)) > 0;) {
        scratch += used;
        size -= used;
    }
    memcpy(connection->held, scratch, size);
    connection->held_size = size;
    return TRAFFIC_MOVED;
}

enum traffic connection_write(struct tcp_connection *connection, struct outgoing *outgoing,
                              char *scratch)
{
    const size_t header_size = sizeof outgoing->header;
    while (outgoing->sent < header_size + outgoing->header.size) {
        size_t header_sent = MIN(outgoing->sent, header_size);
        size_t offset = outgoing->sent - header_sent;
        struct iovec parts[2] = {
            {(char *)&outgoing->header + header_sent, header_size - header_sent},
            {address_add(outgoing->payload.base, (MPI_Aint)offset), outgoing->header.size - offset},
        };
        if (outgoing->payload.type) {
            parts[1] = (struct iovec){scratch, MIN(parts[1].iov_len, CONNECTION_SCRATCH)};
            payload_read(&outgoing->payload, offset, scratch, parts[1].iov_len);
        }
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
        ssize_t sent = sendmsg(connection->fd, &message, MSG_NOSIGNAL);
        if (sent <= 0)
            return traffic_after_failure(sent);
        outgoing->sent += sent;
    }
    return TRAFFIC_MOVED;
}
