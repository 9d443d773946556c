#include "mpi/transport/tcp/tcp_stream.h"

#include "mpi/object/errors.h"
#include "mpi/transport/tcp/congestion_control.h"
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
    /* And from this size on, more than a further part in a write. */
    WRITE_IN_PLACE = 2048,
    PARTS_MAX = 64,
    /* Above its kind, a header says how many bytes its sender had read, modulo 2^32. */
    READ_COUNT_SHIFT = 32,
};

/* The bytes of one write. */
struct write_batch {
    struct tcp_socket *socket;
    struct iovec parts[PARTS_MAX];
    size_t count;
    size_t size;
    char *scratch; /* what is free of it */
    size_t room;
    bool more_follows;
};

/* What a piece leaves over would go through the stack by itself, and cost as much as the rest. */
void stream_prepare(struct tcp_socket *socket)
{
    int segment = 0;
    getsockopt(socket->fd, IPPROTO_TCP, TCP_MAXSEG, &segment, &(socklen_t){sizeof segment});
    size_t left_over = segment > 0 && segment <= TCP_OFFLOAD_SIZE ? TCP_OFFLOAD_SIZE % segment : 0;
    socket->piece_size = TCP_PIECE_MAX - 2 * left_over;
}

static void note_long_packet(struct tcp_wire *wire, uint32_t read_by_peer)
{
    wire->takes_turns = read_by_peer == wire->bytes_written && read_by_peer != wire->read_by_peer;
    wire->read_by_peer = read_by_peer;
}

/* Returns how many bytes it used. */
static size_t deliver_piece(struct tcp_socket *socket, const char *data, size_t size)
{
    struct wire *wire = &socket->wire->wire;
    if (wire->awaited > 0) {
        size_t length = MIN(size, wire->awaited);
        wire->awaited -= length;
        socket->wire->user->carry_on(wire, data, length);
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
    if (header.size > TCP_SHORT_PACKET)
        note_long_packet(socket->wire, header.kind >> READ_COUNT_SHIFT);
    header.kind = (uint32_t)header.kind;
    if (header.kind >= PACKET_FINALIZE)
        setsockopt(socket->fd, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    socket->wire->user->begin(wire, &header, data + sizeof header, length);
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
    void *destination = wire->awaited >= READ_IN_PLACE ? own->user->destination(wire) : NULL;
    size_t size = own->held_size;
    size_t room = sizeof own->port->read_scratch - size;
    ssize_t got = destination ? recv(socket->fd, destination, wire->awaited, 0)
                              : recv(socket->fd, scratch + size, room, 0);
    if (got < 0 && errno == EFAULT)
        refuse_buffer("receive a message from", wire);
    if (got <= 0)
        return stream_end_of(got);
    own->bytes_read += got;
    if (destination) {
        wire->awaited -= got;
        own->user->carry_on(wire, NULL, got);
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

static void start_batch(struct write_batch *batch, struct tcp_socket *socket)
{
    batch->socket = socket;
    batch->count = batch->size = 0;
    batch->scratch = socket->wire->port->write_scratch;
    batch->room = socket->piece_size;
}

static void add_part(struct write_batch *batch, char *start, size_t size)
{
    struct iovec *last = batch->count > 0 ? &batch->parts[batch->count - 1] : NULL;
    if (last && (char *)last->iov_base + last->iov_len == start)
        last->iov_len += size;
    else if (size > 0)
        batch->parts[batch->count++] = (struct iovec){start, size};
    batch->size += size;
}

/* Returns where the caller must put the bytes. */
static char *add_scratch(struct write_batch *batch, size_t size)
{
    char *start = batch->scratch;
    add_part(batch, start, size);
    batch->scratch += size;
    batch->room -= size;
    return start;
}

/* Returns whether another packet may be added. */
static bool add_packet(struct write_batch *batch, const struct outgoing *outgoing)
{
    const struct payload *payload = &outgoing->payload;
    struct packet header = outgoing->header;
    header.kind |= (uint64_t)batch->socket->wire->bytes_read << READ_COUNT_SHIFT;
    size_t header_sent = MIN(outgoing->sent, sizeof header);
    size_t header_left = sizeof header - header_sent;
    memcpy(add_scratch(batch, header_left), (char *)&header + header_sent, header_left);

    size_t offset = outgoing->sent - header_sent;
    size_t left = outgoing->header.size - offset;
    size_t length = left;
    if (!payload->type && left >= WRITE_IN_PLACE) {
        add_part(batch, address_add(payload->base, (MPI_Aint)offset), length);
    } else {
        length = MIN(left, batch->room);
        payload_read(payload, offset, add_scratch(batch, length), length);
    }
    batch->more_follows = length < left;
    return batch->room >= sizeof outgoing->header && batch->count + 2 <= PARTS_MAX;
}

/* Returns how many bytes the kernel has taken. */
static size_t write_batch(struct write_batch *batch)
{
    struct tcp_socket *socket = batch->socket;
    /* A short segment costs as much as a full one, so the end of a piece waits for the next. */
    int flags = MSG_NOSIGNAL | (batch->more_follows ? MSG_MORE : 0);
    struct msghdr message = {.msg_iov = batch->parts, .msg_iovlen = batch->count};
    ssize_t sent = batch->count == 1
                       ? send(socket->fd, batch->parts[0].iov_base, batch->size, flags)
                       : sendmsg(socket->fd, &message, flags);
    if (sent < 0 && errno == EFAULT)
        refuse_buffer("send a message to", &socket->wire->wire);
    sent = MAX(sent, 0);
    socket->wire->bytes_written += sent;
    congestion_control_note_write(socket->fd, sent, &socket->unreviewed);
    return sent;
}

bool stream_write(struct tcp_socket *socket, struct outgoing *outgoing)
{
    struct write_batch batch;
    while (outgoing_unsent_size(outgoing) > 0) {
        start_batch(&batch, socket);
        add_packet(&batch, outgoing);
        size_t sent = write_batch(&batch);
        outgoing->sent += sent;
        if (sent < batch.size)
            return false;
    }
    return true;
}

static struct queued_packet *packet_at(struct list_link *link)
{
    return CONTAINER_OF(link, struct queued_packet, link);
}

static void count_as_sent(struct tcp_wire *own, size_t size)
{
    struct wire *wire = &own->wire;
    while (size > 0) {
        struct queued_packet *packet = packet_at(wire->backlog.first);
        size_t length = MIN(size, outgoing_unsent_size(&packet->outgoing));
        packet->outgoing.sent += length;
        size -= length;
        if (outgoing_unsent_size(&packet->outgoing) == 0)
            own->user->sent(wire, packet);
    }
}

bool stream_write_backlog(struct tcp_socket *socket)
{
    struct wire *wire = &socket->wire->wire;
    struct write_batch batch;
    bool moved = false;
    while (wire->backlog.first) {
        start_batch(&batch, socket);
        struct list_link *link = wire->backlog.first;
        while (link && add_packet(&batch, &packet_at(link)->outgoing))
            link = link->next;
        batch.more_follows |= link && link->next;
        size_t sent = write_batch(&batch);
        count_as_sent(socket->wire, sent);
        moved |= sent > 0;
        if (sent < batch.size)
            break;
    }
    return moved;
}

bool stream_is_delivered(const struct tcp_socket *socket)
{
    int unacknowledged = 0;
    if (socket->fd >= 0)
        ioctl(socket->fd, SIOCOUTQ, &unacknowledged);
    return unacknowledged == 0;
}
