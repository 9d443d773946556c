#include "mpi/transport/ofi/ofi_receive.h"

#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/transport/ofi/frame_pool.h"
#include "mpi/transport/ofi/ofi_control.h"

#include <stdlib.h>
#include <sys/param.h>

/* A provider uses them in turn, so that more would only fall out of the cache. It holds or retries
 * the frames that find none. */
enum {
    RECEIVES_FOR_HARDWARE = 32,
    RECEIVES_FOR_SOFTWARE = 4,
};

/* A copy, so that the frame that it has overtaken finds a receive. */
struct early_frame {
    struct list_link link;
    uint64_t number;
    size_t size;
    char packets[];
};

int ofi_receive_prepare(struct ofi_channel *channel, struct error *err)
{
    int count = provider.is_hardware ? RECEIVES_FOR_HARDWARE : RECEIVES_FOR_SOFTWARE;
    for (int i = 0; i < count; i++) {
        struct frame *frame = frame_take(channel, FRAME_LARGE, err);
        if (!frame)
            return -1;
        frame->op = (struct ofi_op){.kind = OFI_OP_RECEIVE};
        list_append(&channel->receives_to_post, &frame->op.link);
    }
    ofi_receive_post(channel);
    return 0;
}

void ofi_receive_post(struct ofi_channel *channel)
{
    LIST_EACH (frame, &channel->receives_to_post, struct frame, op.link) {
        ssize_t code = fi_recv(channel->endpoint, frame->bytes, frame->capacity, frame->descriptor,
                               FI_ADDR_UNSPEC, &frame->op);
        if (code == -FI_EAGAIN)
            return;
        if (code)
            error_fatal("libfabric has failed: fi_recv: %s", libfabric.strerror((int)-code));
        list_remove(&channel->receives_to_post, &frame->op.link);
    }
}

static void deliver(struct ofi_wire *own, const char *packets, size_t size)
{
    struct wire *wire = &own->wire;
    own->received++;
    for (const char *end = packets + size; packets < end;) {
        size_t length;
        if (wire->awaited > 0) {
            length = MIN((size_t)(end - packets), wire->awaited);
            wire->awaited -= length;
            wire_continue(wire, packets, length);
        } else {
            struct packet header;
            memcpy(&header, packets, sizeof header);
            packets += sizeof header;
            length = MIN((size_t)(end - packets), header.size);
            wire->awaited = header.size - length;
            wire_begin(wire, &header, packets, length);
        }
        packets += length;
    }
}

static void keep_early(struct ofi_wire *wire, uint64_t number, const char *packets, size_t size)
{
    struct early_frame *early = memory_check(malloc(sizeof *early + size));
    *early = (struct early_frame){.number = number, .size = size};
    memcpy(early->packets, packets, size);
    list_append(&wire->early_frames, &early->link);
}

/* Frames seldom pass more than a few others, so the next is near the start of the list. */
static bool deliver_early(struct ofi_wire *wire)
{
    LIST_EACH (early, &wire->early_frames, struct early_frame, link) {
        if (early->number == wire->received) {
            list_remove(&wire->early_frames, &early->link);
            deliver(wire, early->packets, early->size);
            free(early);
            return true;
        }
    }
    return false;
}

static struct ofi_wire *find_wire(const struct ofi_port *port, const struct frame *frame)
{
    if (frame->size < sizeof(struct frame_header))
        return NULL;
    uint64_t id = ((const struct frame_header *)frame->bytes)->wire_id;
    size_t place = id & WIRE_PLACE_MASK;
    struct ofi_wire *wire = place < port->wire_count ? port->wires[place] : NULL;
    return wire && wire->id == id && !wire->is_lost ? wire : NULL;
}

static void take_in(struct ofi_wire *wire, const struct frame *frame)
{
    const struct frame_header *header = (const struct frame_header *)frame->bytes;
    const char *packets = frame->bytes + sizeof *header;
    size_t size = frame->size - sizeof *header;
    wire->wire.was_heard = true;
    if (UNLIKELY(header->number != wire->received)) {
        keep_early(wire, header->number, packets, size);
        return;
    }
    deliver(wire, packets, size);
    while (UNLIKELY(wire->early_frames.first) && deliver_early(wire))
        continue;
    if (UNLIKELY(wire->awaited_by_peer) && wire->received >= wire->awaited_by_peer)
        control_acknowledge(wire);
}

void ofi_receive_frame(struct ofi_port *port, struct frame *frame)
{
    struct ofi_wire *wire = find_wire(port, frame);
    if (wire)
        take_in(wire, frame);
    list_append(&port->channel.receives_to_post, &frame->op.link);
}

void ofi_receive_drop(struct ofi_wire *wire)
{
    LIST_EACH (early, &wire->early_frames, struct early_frame, link)
        free(early);
    wire->early_frames = (struct list){0};
}
