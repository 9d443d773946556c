/* The structs that this folder's files share. */
#pragma once

#include "base/buffer.h"
#include "mpi/transport/ofi/provider.h"
#include "mpi/transport/poll_pace.h"
#include "mpi/transport/tcp/tcp.h"

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

enum {
    ENDPOINT_NAME_MAX = 2048, /* ucx's are the longest, with about 1,000 bytes */
    WIRE_PLACE_MASK = (1 << 24) - 1,
};

enum ofi_op_kind {
    OFI_OP_SEND,
    OFI_OP_RECEIVE,
    OFI_OP_RDMA,
};

/* An operation that the provider is given. A completion has its address. */
struct ofi_op {
    struct fi_context2 context; /* the provider's, until then */
    enum ofi_op_kind kind;
    struct ofi_wire *wire; /* NULL for a receive */
    struct list_link link;
};

/* One message of the provider's. After the header come packets, each with its payload. A frame may
 * end within a payload, but not before its first PACKET_FIRST_PIECE bytes. */
struct frame_header {
    uint64_t wire_id; /* the receiver's */
    uint64_t number;  /* from 0, since providers may deliver or report frames out of order */
};

struct frame {
    struct ofi_op op;
    char *bytes;
    size_t size;
    size_t capacity;
    void *descriptor; /* of the registration */
};

enum frame_class {
    FRAME_SMALL,
    FRAME_LARGE,
    FRAME_CLASSES,
};

struct frame_pool {
    struct list free[FRAME_CLASSES];
    struct list slabs;
};

/* What libfabric has opened for one VCI. `endpoint` is NULL while that is nothing. */
struct ofi_channel {
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    struct fid_av *addresses;
    struct fid_cq *completions;
    struct fid_ep *endpoint;
    int wait_fd; /* -1 if the provider has none */
    struct list regions;
    int exposed_regions; /* those that peers may use */
    struct frame_pool pool;
    struct list receives_to_post;
};

struct ofi_wire {
    struct wire wire;
    struct ofi_port *port;
    struct tcp_wire control;
    struct list_link in_greeting; /* while `control` has a backlog */

    /* Its place among the port's wires, below random bits that only the peer is told. Providers
     * accept frames from anybody. */
    uint64_t id;
    bool has_sent_hello;
    bool has_address; /* the peer's hello has come, with these two */
    fi_addr_t address;
    uint64_t id_at_peer;
    uint64_t arriving_kind; /* of a control packet that may come in pieces */
    struct buffer arrived;

    struct list unposted; /* struct ofi_op, oldest first */
    struct list_link in_waiting;
    int posted_frames;
    size_t frame_bytes; /* the capacity of the frames that are not complete */
    struct list rdmas;  /* that are not finished */

    /* Counts of frames. */
    uint64_t made;
    uint64_t needed; /* those up to the last that must arrive before we exit */
    uint64_t asked_about;
    uint64_t acknowledged;
    uint64_t received;
    uint64_t told_received;
    uint64_t awaited_by_peer; /* it wants to hear when we have so many; 0 once it has */
    struct list early_frames; /* copies of those that have overtaken another */

    bool has_finished_rdma;
    bool is_asking;
    int unheeded; /* the answers by which the peer has shown that it polls, and still has nothing */

    char *trouble; /* the provider's, while we wait to hear whether the peer has simply gone */
    int64_t trouble_time;
    bool is_lost;
};

struct ofi_port {
    struct transport_port port;
    struct ofi_channel channel;
    bool is_closed;
    struct poll_pace pace;
    int epoll; /* has the descriptors of TCP and of the channel */
    bool watches_channel;

    struct ofi_wire **wires;
    size_t wire_count;

    struct list waiting;  /* wires with unposted operations */
    struct list greeting; /* wires whose control wire has a backlog */
    struct list done;     /* receives and RDMAs that are complete, for the next poll */
    int unfinished;       /* frames, RDMAs and wires with trouble */

    bool has_lost_a_wire;
    int receive_error; /* libfabric's code for the first receive that has failed, or 0 */
    int64_t receive_error_time;

    int64_t next_control_poll;
    int64_t next_review;
};

static inline struct ofi_wire *ofi_wire_of(const struct wire *wire)
{
    return CONTAINER_OF(wire, struct ofi_wire, wire);
}

static inline struct ofi_port *ofi_port_of(const struct transport_port *port)
{
    return CONTAINER_OF(port, struct ofi_port, port);
}

static inline struct frame *frame_of(const struct ofi_op *op)
{
    return CONTAINER_OF(op, struct frame, op);
}
