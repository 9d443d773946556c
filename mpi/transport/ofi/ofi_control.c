#include "mpi/transport/ofi/ofi_control.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/object/errors.h"
#include "mpi/transport/ofi/ofi_port.h"
#include "mpi/transport/ofi/ofi_queue.h"
#include "mpi/transport/ofi/ofi_receive.h"
#include "mpi/util/cvars.h"
#include "mpi/util/timing.h"
#include "mpi/wireup/peers.h"

#include <rdma/fi_cm.h>
#include <stdlib.h>

/* A system call takes as long as a message through a NIC, and nothing here is urgent. */
#define POLL_INTERVAL (100 * MICROSECOND)

#define REVIEW_INTERVAL SECOND

enum {
    LAST_POLLS_MAX = 64
};

enum control_kind {
    CONTROL_HELLO = PACKET_KIND_RESERVED, /* the wire's id in place of a context; the address */
    CONTROL_ASK,                          /* these two and PACKET_FINALIZE: struct frame_counts */
    CONTROL_ACKNOWLEDGE,
    CONTROL_CLOSE,
    CONTROL_GIVE_UP, /* the reason, as text */
};

struct frame_counts {
    uint64_t needed;
    uint64_t received;
};

struct control_packet {
    struct queued_packet queued;
    char payload[];
};

static struct ofi_wire *owner_of(const struct wire *control)
{
    return CONTAINER_OF(control, struct ofi_wire, control.wire);
}

static void on_sent(struct wire *control, struct queued_packet *packet)
{
    struct ofi_wire *wire = owner_of(control);
    list_remove(&control->backlog, &packet->link);
    if (!control->backlog.first)
        list_remove(&wire->port->greeting, &wire->in_greeting);
    free(packet);
}

static void send_packet(struct ofi_wire *wire, struct packet header, const void *payload)
{
    struct wire *control = &wire->control.wire;
    if (wire->control.state == CONNECTION_LOST)
        return;
    struct control_packet *packet = memory_zeroed(1, sizeof *packet + header.size);
    memcpy(packet->payload, payload, header.size);
    packet->queued.outgoing =
        (struct outgoing){.header = header, .payload = payload_bytes(packet->payload, header.size)};
    if (!control->backlog.first)
        list_append(&wire->port->greeting, &wire->in_greeting);
    list_append(&control->backlog, &packet->queued.link);
    tcp_transport.flush(control);
}

void control_send_hello(struct ofi_wire *wire)
{
    ofi_port_use(wire->port);
    char name[ENDPOINT_NAME_MAX];
    size_t size = sizeof name;
    int code = fi_getname(&wire->port->channel.endpoint->fid, name, &size);
    if (code)
        error_fatal("libfabric has failed: fi_getname: %s", libfabric.strerror(-code));
    wire->has_sent_hello = true;
    send_packet(wire, (struct packet){wire->id, .size = size, .kind = CONTROL_HELLO}, name);
}

static void send_counts(struct ofi_wire *wire, uint64_t kind, int tag)
{
    struct frame_counts counts = {wire->needed, wire->received};
    wire->told_received = wire->received;
    send_packet(wire, (struct packet){.tag = tag, .size = sizeof counts, .kind = kind}, &counts);
}

void control_send_finalize(struct ofi_wire *wire, int state)
{
    wire->asked_about = wire->needed;
    send_counts(wire, PACKET_FINALIZE, state);
}

/* The peer says how many frames it has, now and when those are all that it needs. */
static void ask(struct ofi_wire *wire)
{
    wire->is_asking = true;
    wire->asked_about = wire->needed;
    send_counts(wire, CONTROL_ASK, 0);
}

bool control_is_delivered(struct ofi_wire *wire)
{
    const struct wire *control = &wire->control.wire;
    bool is_acknowledged = wire->acknowledged >= wire->needed;
    if (!is_acknowledged && wire->asked_about < wire->needed)
        ask(wire);
    return is_acknowledged && !wire->rdmas.first && !control->backlog.first &&
           tcp_transport.is_delivered(control);
}

void control_acknowledge(struct ofi_wire *wire)
{
    if (wire->received >= wire->awaited_by_peer)
        wire->awaited_by_peer = 0;
    send_counts(wire, CONTROL_ACKNOWLEDGE, 0);
}

void control_close(struct ofi_wire *wire)
{
    if (!wire->is_lost && tcp_transport.is_connected(&wire->control.wire))
        send_packet(wire, (struct packet){.kind = CONTROL_CLOSE}, "");
    wire->is_lost = true;
}

static void lose(struct ofi_wire *wire, const char *trouble)
{
    /* The peer's last frames may have come since the last poll. Others may be sending without end.
     */
    for (int polls = 0; polls < LAST_POLLS_MAX && ofi_port_poll(wire->port); polls++)
        continue;
    if (wire->is_lost)
        return;
    wire->is_lost = wire->port->has_lost_a_wire = true;
    if (wire->trouble)
        ofi_queue_finish(wire->port);
    wire->wire.was_heard |= wire->control.wire.was_heard;
    ofi_queue_drop(wire);
    ofi_receive_drop(wire);
    wire_lost(&wire->wire, trouble);
}

static void on_lost(struct wire *control, const char *trouble)
{
    for (struct list_link *link; (link = control->backlog.first);)
        on_sent(control, CONTAINER_OF(link, struct queued_packet, link));
    lose(owner_of(control), trouble);
}

void control_note_trouble(struct ofi_wire *wire, const char *trouble)
{
    if (wire->trouble || wire->is_lost)
        return;
    wire->trouble = text_format("libfabric's provider %s on %s: %s", provider.name,
                                provider.info->domain_attr->name, trouble);
    wire->trouble_time = timing_now();
    /* So that the port needs polls until then. */
    wire->port->unfinished++;
}

void control_note_lost_frame(struct ofi_port *port, int code)
{
    if (port->receive_error)
        return;
    port->receive_error = code;
    port->receive_error_time = timing_now();
}

static void take_hello(struct ofi_wire *wire, struct bytes name)
{
    if (!wire->has_sent_hello)
        control_send_hello(wire);
    struct fid_av *addresses = wire->port->channel.addresses;
    if (fi_av_insert(addresses, name.data, 1, &wire->address, 0, NULL) == 1)
        wire->has_address = true;
    else
        control_note_trouble(wire, "it does not accept the peer's address");
}

/* Either rank may be the one that ends the job, so both must know why. */
static void take_give_up(struct ofi_wire *wire, const char *reason)
{
    char *trouble = text_format("it has given up on %s", reason);
    lose(wire, trouble);
    free(trouble);
}

static bool on_piece(struct wire *control, const void *piece, size_t length)
{
    struct ofi_wire *wire = owner_of(control);
    buffer_append(&wire->arrived, (struct bytes){piece, length});
    if (control->awaited > 0)
        return false;
    if (!wire->is_lost && wire->arriving_kind == CONTROL_HELLO)
        take_hello(wire, buffer_bytes(&wire->arrived));
    else if (!wire->is_lost)
        take_give_up(wire, buffer_text(&wire->arrived));
    buffer_free(&wire->arrived);
    return false;
}

static void take_counts(struct ofi_wire *wire, const struct packet *header, const void *payload)
{
    struct frame_counts counts;
    memcpy(&counts, payload, sizeof counts);
    wire->acknowledged = counts.received;
    if (header->kind == CONTROL_ACKNOWLEDGE) {
        wire->unheeded += wire->is_asking;
        wire->is_asking = false;
        return;
    }
    wire->awaited_by_peer = counts.needed;
    /* Our own PACKET_FINALIZE has mostly said it all. */
    if (header->kind == CONTROL_ASK || counts.needed > wire->told_received)
        control_acknowledge(wire);
}

static bool on_packet(struct wire *control, const struct packet *header, const void *piece,
                      size_t length)
{
    struct ofi_wire *wire = owner_of(control);
    if (wire->is_lost)
        return false;
    wire->arriving_kind = header->kind;
    switch (header->kind) {
    case CONTROL_HELLO:
        wire->id_at_peer = header->context;
        return on_piece(control, piece, length);
    case CONTROL_CLOSE:
        lose(wire, NULL);
        return false;
    case CONTROL_GIVE_UP:
        return on_piece(control, piece, length);
    case PACKET_FINALIZE:
        take_counts(wire, header, piece);
        return wire_begin(&wire->wire, &(struct packet){.tag = header->tag, .kind = header->kind},
                          "", 0);
    default:
        take_counts(wire, header, piece);
        return false;
    }
}

static void *no_destination(struct wire *control UNUSED)
{
    return NULL;
}

void control_init(struct ofi_wire *wire)
{
    static const struct wire_user user = {on_packet, on_piece, no_destination, on_sent, on_lost};
    struct wire *control = wire->wire.control = &wire->control.wire;
    *control = (struct wire){.transport = &tcp_transport,
                             .vci = wire->wire.vci,
                             .peer = wire->wire.peer,
                             .peer_vci = wire->wire.peer_vci};
    tcp_transport.init_wire(control, wire->port->port.for_other_jobs);
    wire->control.user = &user;
}

/* The end of a peer may show in the provider first, so trouble is reported only after a while. And
 * a provider that cannot connect may go on trying in silence. Then each review that the peer has
 * answered counts as a second of the time limit. */
static void review(struct ofi_wire *wire, int64_t now)
{
    bool is_proven = wire->acknowledged > 0 || wire->has_finished_rdma;
    bool is_stuck = !is_proven && wire->has_address && (wire->made || wire->rdmas.first);
    if (is_stuck && wire->unheeded >= cvars.tcp_connect_timeout)
        control_note_trouble(wire, "nothing gets through, though the peer answers over TCP");
    else if (is_stuck && !wire->is_asking)
        ask(wire);
    if (wire->trouble && now - wire->trouble_time >= REVIEW_INTERVAL) {
        struct packet give_up = {.size = strlen(wire->trouble), .kind = CONTROL_GIVE_UP};
        send_packet(wire, give_up, wire->trouble);
        lose(wire, wire->trouble);
    }
}

static bool review_all(struct ofi_port *port, int64_t now)
{
    bool any_is_lost = false;
    port->next_review = now + REVIEW_INTERVAL;
    for (size_t place = 0; place < port->wire_count; place++) {
        struct ofi_wire *wire = port->wires[place];
        if (wire->is_lost)
            continue;
        review(wire, now);
        any_is_lost |= wire->is_lost;
    }
    if (port->receive_error && !port->has_lost_a_wire &&
        now - port->receive_error_time >= 2 * REVIEW_INTERVAL)
        error_fatal("libfabric has lost a message: %s", libfabric.strerror(port->receive_error));
    return any_is_lost;
}

bool control_poll(struct ofi_port *port, bool thorough)
{
    int64_t now = timing_now();
    if (!thorough && now < port->next_control_poll && !peers_any_foreign())
        return false;
    port->next_control_poll = now + POLL_INTERVAL;
    bool moved = tcp_transport.poll(port->port.for_other_jobs, thorough);
    LIST_EACH (wire, &port->greeting, struct ofi_wire, in_greeting)
        moved |= tcp_transport.flush(&wire->control.wire);
    if (now >= port->next_review)
        moved |= review_all(port, now);
    return moved;
}
