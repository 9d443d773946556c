#include "mpi/transport/ofi/ofi_port.h"

#include "mpi/object/errors.h"
#include "mpi/transport/ofi/channel.h"
#include "mpi/transport/ofi/frame_pool.h"
#include "mpi/transport/ofi/ofi_queue.h"
#include "mpi/transport/ofi/ofi_rdma.h"
#include "mpi/transport/ofi/ofi_receive.h"

int ofi_port_open_channel(struct ofi_channel *channel, struct error *err)
{
    if (channel_open(channel, err) == 0 && ofi_receive_prepare(channel, err) == 0)
        return 0;
    ofi_port_close_channel(channel);
    return error_prefix(err, "provider %s on %s", provider.name, provider.info->domain_attr->name);
}

void ofi_port_close_channel(struct ofi_channel *channel)
{
    channel_close(channel);
    frame_pool_free(&channel->pool);
}

void ofi_port_use_slowly(struct ofi_port *port)
{
    struct error err;
    if (ofi_port_open_channel(&port->channel, &err) < 0)
        error_fatal("cannot open a further endpoint: %s", err.text);
    port_has_news(&port->port);
}

bool ofi_port_poll(struct ofi_port *port)
{
    if (!port->channel.endpoint)
        return false;
    ofi_receive_post(&port->channel);
    bool moved = port->done.first || ofi_queue_reap(port);
    for (struct list_link *link; (link = port->done.first);) {
        struct ofi_op *op = CONTAINER_OF(link, struct ofi_op, link);
        list_remove(&port->done, link);
        if (op->kind == OFI_OP_RECEIVE)
            ofi_receive_frame(port, frame_of(op));
        else
            ofi_rdma_complete(op);
    }
    LIST_EACH (wire, &port->waiting, struct ofi_wire, in_waiting)
        moved |= ofi_queue_post(wire);
    return moved;
}

void ofi_port_tell_needs(struct ofi_port *port)
{
    bool needs_polls = !port->is_closed && (port->unfinished > 0 || port->greeting.first);
    if (needs_polls != port->port.needs_polls)
        port_set_needs_polls(&port->port, needs_polls);
    if (port->done.first)
        port_has_news(&port->port);
}

/* A provider that works in software has finished a small send by the time that it is polled, so
 * nothing has to stand by for it. */
bool ofi_port_push(struct ofi_wire *wire)
{
    struct ofi_port *port = wire->port;
    poll_pace_note_traffic(&port->pace, &port->port);
    bool moved = ofi_queue_post(wire);
    if (port->channel.endpoint && ofi_queue_reap(port))
        moved |= ofi_queue_post(wire);
    ofi_port_tell_needs(port);
    return moved;
}
