#include "mpi/transport/ofi/ofi_send.h"

#include "mpi/object/errors.h"
#include "mpi/transport/ofi/frame_pool.h"
#include "mpi/transport/ofi/ofi_queue.h"

#include <sys/param.h>

enum {
    /* What a wire may hold in frames. A longer eager message waits for its peer to poll. */
    FRAME_BYTES_MAX = 1 << 20,
};

/* The least that a frame must take of it. */
static size_t least_part(const struct outgoing *outgoing)
{
    if (outgoing->sent > 0)
        return 1;
    return MIN(outgoing_unsent_size(outgoing), sizeof outgoing->header + PACKET_FIRST_PIECE);
}

static struct frame *find_room(const struct ofi_wire *wire, size_t size)
{
    struct ofi_op *last = LIST_ITEM(wire->unposted.last, struct ofi_op, link);
    if (!last || last->kind != OFI_OP_SEND)
        return NULL;
    struct frame *frame = frame_of(last);
    return frame->capacity - frame->size >= size ? frame : NULL;
}

/* Where frames wait already, more packets are likely to follow too. */
static struct frame *add_frame(struct ofi_wire *wire, size_t size, bool more_follow)
{
    bool is_small = !more_follow && !wire->unposted.first &&
                    sizeof(struct frame_header) + size <= frame_capacity(FRAME_SMALL);
    struct error err;
    struct frame *frame =
        frame_take(&wire->port->channel, is_small ? FRAME_SMALL : FRAME_LARGE, &err);
    if (!frame)
        error_fatal("libfabric has failed: %s", err.text);
    ((struct frame_header *)frame->bytes)->number = wire->made++;
    frame->size = sizeof(struct frame_header);
    wire->frame_bytes += frame->capacity;
    ofi_queue_add(wire, &frame->op, OFI_OP_SEND);
    return frame;
}

static void fill(struct frame *frame, struct outgoing *outgoing)
{
    if (outgoing->sent == 0) {
        memcpy(frame->bytes + frame->size, &outgoing->header, sizeof outgoing->header);
        frame->size += outgoing->sent = sizeof outgoing->header;
    }
    size_t length = MIN(outgoing_unsent_size(outgoing), frame->capacity - frame->size);
    payload_read(&outgoing->payload, outgoing->sent - sizeof outgoing->header,
                 frame->bytes + frame->size, length);
    frame->size += length;
    outgoing->sent += length;
}

bool ofi_send_copy(struct ofi_wire *wire, struct outgoing *outgoing, bool more_follow)
{
    do {
        struct frame *frame = find_room(wire, least_part(outgoing));
        if (!frame && ofi_queue_post(wire))
            ofi_queue_reap(wire->port);
        if (!frame && wire->frame_bytes >= FRAME_BYTES_MAX)
            return false;
        fill(frame ? frame : add_frame(wire, outgoing_unsent_size(outgoing), more_follow),
             outgoing);
    } while (outgoing_unsent_size(outgoing) > 0);
    if (outgoing->header.kind < PACKET_CREDIT)
        wire->needed = wire->made;
    return true;
}
