#include "mpi/transport/ofi/ofi.h"

#include "base/memory.h"
#include "base/stdio_guard.h"
#include "base/text.h"
#include "mpi/object/errors.h"
#include "mpi/transport/ofi/ofi_control.h"
#include "mpi/transport/ofi/ofi_port.h"
#include "mpi/transport/ofi/ofi_rdma.h"
#include "mpi/transport/ofi/ofi_receive.h"
#include "mpi/transport/ofi/ofi_send.h"
#include "mpi/util/cvars.h"
#include "mpi/util/timing.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/random.h>

/* Where no descriptor will wake us, we sleep for one part in NAP_SHARE of the silence so far. */
#define NAP_MIN (20 * MICROSECOND)
#define NAP_MAX (2 * MILLISECOND)

enum {
    NAP_SHARE = 32
};

/* The default VCI's. It is opened before the ranks agree, since some providers fail only then. */
static struct ofi_port first_port;
static bool first_port_is_taken;

/* Our threads may poll while the process exits, but libfabric's destructor is about to run. */
static atomic_bool is_exiting;

__attribute__((destructor(101))) static void stop_polling(void)
{
    is_exiting = true;
}

const char *ofi_open(bool hardware_only, struct error *err)
{
    static struct signal_handlers handlers;
    signal_handlers_save(&handlers);
    bool is_open = libfabric_load(err) == 0 && provider_choose(hardware_only, err) == 0 &&
                   ofi_port_open_channel(&first_port.channel, err) == 0;
    signal_handlers_restore(&handlers);
    if (!is_open)
        return NULL;
    provider_examine(first_port.channel.endpoint);
    return provider.name;
}

void ofi_abandon(void)
{
    ofi_port_close_channel(&first_port.channel);
}

char *ofi_describe(void)
{
    uint32_t version = libfabric.version();
    return text_format("libfabric %u.%u, provider %s, NIC %s%s", FI_MAJOR(version),
                       FI_MINOR(version), provider.name, provider.info->domain_attr->name,
                       provider.info->caps & FI_HMEM ? ", with GPU memory" : "");
}

static void watch(const struct ofi_port *port, int fd)
{
    if (port->epoll < 0 ||
        epoll_ctl(port->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) < 0)
        error_fatal("cannot watch the network: %s", strerror(errno));
}

static struct transport_port *create_port(struct vci *vci, int vci_index)
{
    struct ofi_port *port = first_port_is_taken ? memory_zeroed(1, sizeof *port) : &first_port;
    first_port_is_taken = true;
    struct transport_port *tcp = tcp_transport.create_port(vci, vci_index);
    port->port = (struct transport_port){
        .transport = &ofi_transport, .vci = vci, .vci_index = vci_index, .for_other_jobs = tcp};
    port->next_review = timing_now() + SECOND;
    port->epoll = descriptors_above_stdio(epoll_create1(EPOLL_CLOEXEC));
    watch(port, tcp_transport.prepare_to_sleep(tcp, NULL));
    return &port->port;
}

static void close_port(struct transport_port *common)
{
    struct ofi_port *port = ofi_port_of(common);
    for (size_t place = 0; place < port->wire_count; place++)
        control_close(port->wires[place]);
    port->is_closed = true;
    ofi_port_close_channel(&port->channel);
    ofi_port_tell_needs(port);
}

static void init_wire(struct wire *common, struct transport_port *common_port)
{
    struct ofi_wire *wire = ofi_wire_of(common);
    struct ofi_port *port = wire->port = ofi_port_of(common_port);
    /* A NIC's RDMA saves more than the round trip of a rendezvous costs. */
    if (!provider.is_hardware)
        common->spare_eager_limit = (size_t)cvars.ofi_eager_limit * SPARE_EAGER_FACTOR;
    if (getrandom(&wire->id, sizeof wire->id, 0) < 0)
        error_fatal("cannot get random bytes: %s", strerror(errno));
    wire->id = (wire->id & ~(uint64_t)WIRE_PLACE_MASK) | port->wire_count;
    port->wires = memory_grow(port->wires, port->wire_count, sizeof(struct ofi_wire *));
    port->wires[port->wire_count++] = wire;
    control_init(wire);
}

static void connect_wire(struct wire *wire)
{
    tcp_transport.connect(wire->control);
}

static bool is_connected(const struct wire *wire)
{
    return tcp_transport.is_connected(wire->control);
}

static bool take_packet(struct ofi_wire *wire, struct outgoing *outgoing, bool more_follow)
{
    if (UNLIKELY(wire->is_lost))
        return true;
    if (UNLIKELY(outgoing->header.kind == PACKET_FINALIZE)) {
        control_send_finalize(wire, outgoing->header.tag);
        return true;
    }
    ofi_port_use(wire->port);
    return ofi_send_copy(wire, outgoing, more_follow);
}

static bool send_packet(struct wire *common, struct outgoing *outgoing)
{
    struct ofi_wire *wire = ofi_wire_of(common);
    bool is_complete = take_packet(wire, outgoing, false);
    ofi_port_push(wire);
    return is_complete;
}

static bool flush(struct wire *common)
{
    struct ofi_wire *wire = ofi_wire_of(common);
    if (UNLIKELY(is_exiting))
        return false;
    bool moved = false;
    for (struct list_link *link; (link = common->backlog.first);) {
        struct queued_packet *packet = CONTAINER_OF(link, struct queued_packet, link);
        size_t before = packet->outgoing.sent;
        bool is_complete = take_packet(wire, &packet->outgoing, link->next);
        moved |= is_complete || packet->outgoing.sent != before;
        if (!is_complete)
            break;
        wire_sent(common, packet);
    }
    if (moved)
        ofi_port_push(wire);
    else
        ofi_port_tell_needs(wire->port);
    return moved;
}

static bool is_delivered(const struct wire *common)
{
    return control_is_delivered(ofi_wire_of(common));
}

static void acknowledge(struct transport_port *common)
{
    struct ofi_port *port = ofi_port_of(common);
    for (size_t place = 0; place < port->wire_count; place++) {
        struct ofi_wire *wire = port->wires[place];
        if (!wire->is_lost && wire->received > wire->told_received)
            control_acknowledge(wire);
    }
}

static bool poll_port(struct transport_port *common, bool thorough)
{
    struct ofi_port *port = ofi_port_of(common);
    if (UNLIKELY(is_exiting || port->is_closed))
        return false;
    if (!thorough && !poll_pace_is_due(&port->pace, common))
        return false;
    bool moved = ofi_port_poll(port);
    moved |= control_poll(port, thorough);
    if (moved)
        poll_pace_note_traffic(&port->pace, common);
    ofi_port_tell_needs(port);
    return moved;
}

/* Whether the channel's descriptor will show whatever happens from now on. It says nothing of when
 * an operation that was refused can be tried again. */
static bool arm_channel(struct ofi_port *port)
{
    struct ofi_channel *channel = &port->channel;
    if (channel->wait_fd < 0)
        return false;
    if (!port->watches_channel)
        watch(port, channel->wait_fd);
    port->watches_channel = true;
    struct fid *completions = &channel->completions->fid;
    return fi_trywait(channel->fabric, &completions, 1) == FI_SUCCESS && port->unfinished == 0;
}

static int prepare_to_sleep(struct transport_port *common, int64_t *duration)
{
    struct ofi_port *port = ofi_port_of(common);
    if (is_exiting || port->is_closed)
        return -1;
    tcp_transport.prepare_to_sleep(common->for_other_jobs, duration);
    if (!port->channel.endpoint)
        return port->epoll;
    ofi_receive_post(&port->channel);
    if (port->done.first) {
        *duration = 0;
    } else if (!arm_channel(port)) {
        /* A write that needs our polls gives us no completion. */
        bool is_written_to = port->channel.exposed_regions > 0 && !provider.has_offloaded_rdma;
        int64_t nap = is_written_to ? 0 : poll_pace_silence(&port->pace) / NAP_SHARE;
        *duration = MIN(*duration, MIN(NAP_MIN + nap, NAP_MAX));
    }
    return port->epoll;
}

const struct transport ofi_transport = {
    .wire_size = sizeof(struct ofi_wire),
    .eager_limit = &cvars.ofi_eager_limit,
    .rdma = &ofi_rdma_calls,
    .create_port = create_port,
    .close_port = close_port,
    .init_wire = init_wire,
    .connect = connect_wire,
    .is_connected = is_connected,
    .send = send_packet,
    .flush = flush,
    .is_delivered = is_delivered,
    .acknowledge = acknowledge,
    .poll = poll_port,
    .prepare_to_sleep = prepare_to_sleep,
};
