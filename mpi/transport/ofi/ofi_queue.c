#include "mpi/transport/ofi/ofi_queue.h"

#include "mpi/object/errors.h"
#include "mpi/transport/ofi/frame_pool.h"
#include "mpi/transport/ofi/ofi_control.h"
#include "mpi/transport/ofi/ofi_rdma.h"

enum {
    COMPLETIONS_AT_ONCE = 16,
    /* All wires share the provider's queue, so a peer that does not poll must not fill it. Further
     * small packets share frames meanwhile. */
    POSTED_FRAMES_MAX = 8,
};

void ofi_queue_again(struct ofi_op *op)
{
    struct ofi_wire *wire = op->wire;
    if (!wire->unposted.first)
        list_append(&wire->port->waiting, &wire->in_waiting);
    list_append(&wire->unposted, &op->link);
}

void ofi_queue_add(struct ofi_wire *wire, struct ofi_op *op, enum ofi_op_kind kind)
{
    op->kind = kind;
    op->wire = wire;
    ofi_queue_again(op);
    wire->port->unfinished++;
    if (UNLIKELY(!wire->has_sent_hello))
        control_send_hello(wire);
}

void ofi_queue_finish(struct ofi_port *port)
{
    port->unfinished--;
}

static void take_unposted(struct ofi_wire *wire, struct ofi_op *op)
{
    list_remove(&wire->unposted, &op->link);
    if (!wire->unposted.first)
        list_remove(&wire->port->waiting, &wire->in_waiting);
}

static ssize_t post_frame(struct ofi_wire *wire, struct frame *frame)
{
    if (wire->posted_frames == POSTED_FRAMES_MAX)
        return -FI_EAGAIN;
    ((struct frame_header *)frame->bytes)->wire_id = wire->id_at_peer;
    ssize_t code = fi_send(wire->port->channel.endpoint, frame->bytes, frame->size,
                           frame->descriptor, wire->address, &frame->op);
    wire->posted_frames += code == 0;
    return code;
}

bool ofi_queue_post(struct ofi_wire *wire)
{
    bool moved = false;
    while (wire->unposted.first && wire->has_address && !wire->trouble) {
        struct ofi_op *op = CONTAINER_OF(wire->unposted.first, struct ofi_op, link);
        ssize_t code = op->kind == OFI_OP_SEND ? post_frame(wire, frame_of(op)) : ofi_rdma_post(op);
        if (code && code != -FI_EAGAIN)
            control_note_trouble(wire, libfabric.strerror((int)-code));
        if (code)
            break;
        take_unposted(wire, op);
        moved = true;
    }
    return moved;
}

static void release_frame(struct ofi_wire *wire, struct frame *frame)
{
    wire->frame_bytes -= frame->capacity;
    frame_give_back(&wire->port->channel, frame);
}

static void complete_frame(struct frame *frame)
{
    struct ofi_wire *wire = frame->op.wire;
    release_frame(wire, frame);
    if (LIKELY(!wire->is_lost)) {
        wire->posted_frames--;
        ofi_queue_finish(wire->port);
    }
}

static void complete(struct ofi_port *port, struct ofi_op *op, size_t length)
{
    if (op->kind == OFI_OP_RECEIVE)
        frame_of(op)->size = length;
    if (op->kind == OFI_OP_SEND)
        complete_frame(frame_of(op));
    else
        list_append(&port->done, &op->link);
}

/* A receive that has failed counts as empty. */
static void reap_error(struct ofi_port *port)
{
    struct fi_cq_err_entry entry = {0};
    if (fi_cq_readerr(port->channel.completions, &entry, 0) != 1)
        return;
    struct ofi_op *op = entry.op_context;
    if (op && op->wire)
        control_note_trouble(op->wire, libfabric.strerror(entry.err));
    else
        control_note_lost_frame(port, entry.err);
    if (op)
        complete(port, op, 0);
}

bool ofi_queue_reap(struct ofi_port *port)
{
    struct fi_cq_msg_entry entries[COMPLETIONS_AT_ONCE];
    ssize_t count = fi_cq_read(port->channel.completions, entries, COMPLETIONS_AT_ONCE);
    if (count == -FI_EAVAIL) {
        reap_error(port);
        return true;
    }
    if (UNLIKELY(count < 0 && count != -FI_EAGAIN && count != -FI_EINTR))
        error_fatal("libfabric has failed: fi_cq_read: %s", libfabric.strerror((int)-count));
    for (ssize_t i = 0; i < count; i++)
        complete(port, entries[i].op_context, entries[i].len);
    return count > 0;
}

void ofi_queue_drop(struct ofi_wire *wire)
{
    wire->port->unfinished -= wire->posted_frames;
    ofi_rdma_fail_all(wire);
    LIST_EACH (op, &wire->unposted, struct ofi_op, link) {
        take_unposted(wire, op);
        if (op->kind == OFI_OP_SEND) {
            release_frame(wire, frame_of(op));
            ofi_queue_finish(wire->port);
        } else {
            ofi_rdma_complete(op);
        }
    }
}
