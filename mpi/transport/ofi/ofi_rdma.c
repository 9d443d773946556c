#include "mpi/transport/ofi/ofi_rdma.h"

#include "base/memory.h"
#include "mpi/transport/ofi/channel.h"
#include "mpi/transport/ofi/frame_pool.h"
#include "mpi/transport/ofi/ofi_port.h"
#include "mpi/transport/ofi/ofi_queue.h"

#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <sys/param.h>

/* A provider that uses sockets writes for as long as the kernel has room. In pieces, it also reads
 * in between, which makes an exchange a third faster. */
enum {
    SOFTWARE_WRITE_MAX = 8 * TCP_OFFLOAD_SIZE - 1024
};

struct ofi_rdma {
    struct ofi_op op;
    struct list_link in_wire;
    struct rdma rdma;
    size_t done;

    /* The piece that is under way. A provider may read these until it is complete. */
    struct iovec local;
    struct fi_rma_iov remote;
    void *descriptor;

    /* Where the provider demands registered memory, one of these. */
    struct rdma_region *region;
    struct frame *bounce;
};

static struct ofi_rdma *rdma_of(const struct ofi_op *op)
{
    return CONTAINER_OF(op, struct ofi_rdma, op);
}

static bool is_offloaded(void)
{
    return provider.has_offloaded_rdma;
}

static struct rdma_region *open_region(struct transport_port *common, struct rdma_buffer buffer,
                                       struct rdma_address *address)
{
    if (!provider.has_rdma)
        return NULL;
    struct ofi_port *port = ofi_port_of(common);
    ofi_port_use(port);
    struct error ignored;
    struct rdma_region *region =
        region_open(&port->channel, buffer, FI_REMOTE_READ | FI_REMOTE_WRITE, &ignored);
    if (region) {
        address->address = provider_demands(FI_MR_VIRT_ADDR) ? (uintptr_t)buffer.base : 0;
        address->key = fi_mr_key(region->registration);
    }
    return region;
}

/* A NIC's provider would otherwise register the buffer itself, and a failure would then cost the
 * wire. A copy of a frame's worth costs less than a registration. */
static bool prepare_local(struct ofi_channel *channel, struct ofi_rdma *own)
{
    struct rdma_buffer local = own->rdma.local;
    bool is_host = local.device == RDMA_HOST;
    struct error ignored;
    if (is_host && !provider.is_hardware && !provider_demands(FI_MR_LOCAL))
        return true;
    if (!is_host || local.size > frame_capacity(FRAME_LARGE)) {
        own->region = region_open(channel, local, own->rdma.is_read ? FI_READ : FI_WRITE, &ignored);
        return own->region;
    }
    bool is_small = local.size <= frame_capacity(FRAME_SMALL);
    own->bounce = frame_take(channel, is_small ? FRAME_SMALL : FRAME_LARGE, &ignored);
    if (own->bounce && !own->rdma.is_read)
        memcpy(own->bounce->bytes, local.base, local.size);
    return own->bounce;
}

static bool start(struct wire *common, const struct rdma *rdma)
{
    struct ofi_wire *wire = ofi_wire_of(common);
    if (wire->is_lost)
        return false;
    ofi_port_use(wire->port);
    struct ofi_rdma *own = memory_zeroed(1, sizeof *own);
    own->rdma = *rdma;
    if (!prepare_local(&wire->port->channel, own)) {
        free(own);
        return false;
    }
    list_append(&wire->rdmas, &own->in_wire);
    ofi_queue_add(wire, &own->op, OFI_OP_RDMA);
    ofi_port_push(wire);
    return true;
}

/* These orders are only those of the headers. But a provider that reads a socket places each
 * operation's data before it looks at the next. */
static bool keeps_order_of_data(void)
{
    uint64_t orders = FI_ORDER_SAW | FI_ORDER_WAW;
    return provider.uses_tcp && (provider.info->tx_attr->msg_order & orders) == orders;
}

ssize_t ofi_rdma_post(struct ofi_op *op)
{
    struct ofi_rdma *own = rdma_of(op);
    const struct rdma *rdma = &own->rdma;
    size_t left = rdma->local.size - own->done;
    size_t size = MIN(left, provider.info->ep_attr->max_msg_size);
    if (!rdma->is_read && keeps_order_of_data())
        size = MIN(size, SOFTWARE_WRITE_MAX);
    char *base = own->bounce ? own->bounce->bytes : rdma->local.base;
    own->descriptor = own->bounce ? own->bounce->descriptor : region_descriptor(own->region);
    own->local = (struct iovec){base + own->done, size};
    own->remote = (struct fi_rma_iov){rdma->remote.address + own->done, size, rdma->remote.key};
    struct fi_msg_rma message = {.msg_iov = &own->local,
                                 .desc = &own->descriptor,
                                 .iov_count = 1,
                                 .addr = op->wire->address,
                                 .rma_iov = &own->remote,
                                 .rma_iov_count = 1,
                                 .context = op};
    struct fid_ep *endpoint = op->wire->port->channel.endpoint;
    if (rdma->is_read)
        return fi_readmsg(endpoint, &message, FI_COMPLETION);
    bool needs_answer = !keeps_order_of_data() || (size == left && !rdma->is_announced);
    return fi_writemsg(endpoint, &message,
                       FI_COMPLETION | (needs_answer ? FI_DELIVERY_COMPLETE : 0));
}

static void report(struct ofi_rdma *own, bool has_failed)
{
    struct ofi_wire *wire = own->op.wire;
    list_remove(&wire->rdmas, &own->in_wire);
    ofi_queue_finish(wire->port);
    own->rdma.finished(own->rdma.owner, has_failed);
}

static void destroy(struct ofi_rdma *own)
{
    if (own->bounce)
        frame_give_back(&own->op.wire->port->channel, own->bounce);
    free(own);
}

/* After trouble, the piece may have failed. It then waits among the unposted until the wire is
 * lost. */
void ofi_rdma_complete(struct ofi_op *op)
{
    struct ofi_rdma *own = rdma_of(op);
    struct rdma_buffer local = own->rdma.local;
    own->done += own->local.iov_len;
    bool is_lost = op->wire->is_lost;
    if (!is_lost && (op->wire->trouble || own->done < local.size)) {
        ofi_queue_again(op);
        return;
    }
    if (!is_lost && own->bounce && own->rdma.is_read)
        memcpy(local.base, own->bounce->bytes, local.size);
    region_close(own->region);
    op->wire->has_finished_rdma = true;
    if (!is_lost)
        report(own, false);
    destroy(own);
}

void ofi_rdma_fail_all(struct ofi_wire *wire)
{
    for (struct list_link *link; (link = wire->rdmas.first);)
        report(CONTAINER_OF(link, struct ofi_rdma, in_wire), true);
}

const struct rdma_calls ofi_rdma_calls = {
    .is_offloaded = is_offloaded,
    .open_region = open_region,
    .close_region = region_close,
    .start = start,
};
