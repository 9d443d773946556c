/* The rendezvous protocol, in which the data moves only once its receive is known. It starts in
 * rendezvous_send_rts. protocol.h shows the packets. The sender's side comes first. */
#include "base/memory.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/p2p/background_send.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/nontemporal.h"
#include "mpi/p2p/protocol.h"
#include "mpi/p2p/simulation.h"
#include "mpi/transport/shm/cma.h"
#include "mpi/transport/shm/cpu_sharing.h"
#include "mpi/transport/shm/process_vm.h"
#include "mpi/util/timing.h"

#include <stdlib.h>

#define JUST_AFTER_COPY (10 * MICROSECOND)

/* An RTS with data costs the sender one more copy, which up to here takes less than a round trip.
 */
enum {
    RTS_DATA_MAX_LOCAL = 16 << 10,
    RTS_DATA_MAX_REMOTE = 128 << 10,
};

/* Below this size, two copies take less time than to register the buffers. */
enum {
    RDMA_MIN = 32 << 10
};

enum {
    CLAIM_ATTEMPTS = 16
};

/* Passes over the serial numbers whose places older sends still have. */
static bool open_claim(struct vci *vci, struct transfer *send)
{
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        if (shm_open_claim(&vci->shm, send->serial))
            return true;
        send->serial = ++vci->last_serial;
    }
    return false;
}

/* A standard send may end before its receive, so it does not have to be revocable. */
static enum terms choose_terms(struct endpoint *endpoint, struct transfer *send)
{
    if (send->revocation == REVOKE_NEVER)
        return TERMS_FIRM;
    if (endpoint->is_self || (endpoint->is_local && open_claim(endpoint->wire.vci, send)))
        return TERMS_CLAIM;
    return send->revocation == REVOKE_ALWAYS || send->is_synchronous ? TERMS_CONFIRM : TERMS_FIRM;
}

/* The pages of managed memory move, so they cannot be registered. */
struct rdma_buffer rdma_buffer_of(const struct payload *payload, size_t size)
{
    struct device_memory memory;
    if (payload->type == &device_bytes && payload_find_device(payload, &memory) &&
        !memory.is_managed)
        return (struct rdma_buffer){payload->base, size, memory.ordinal};
    return (struct rdma_buffer){payload->base, payload->type ? 0 : size, RDMA_HOST};
}

/* Another thread of ours would read the buffer itself, and fault if a cancel had let it go. */
static bool may_be_read_directly(const struct endpoint *endpoint, const struct transfer *send)
{
    const struct wire *wire = &endpoint->wire;
    if (!endpoint->is_local)
        return rdma_buffer_of(&send->payload, send->payload.size).size > 0;
    bool is_other_thread = wire->peer == job.self.rank && wire->peer_vci != wire->vci->index;
    return !send->payload.type && !(is_other_thread && send->revocation != REVOKE_NEVER);
}

static bool may_carry_data(const struct endpoint *endpoint, const struct transfer *send)
{
    size_t size = send->payload.size;
    size_t most = endpoint->is_local ? RTS_DATA_MAX_LOCAL : RTS_DATA_MAX_REMOTE;
    return send->is_synchronous && size <= most && !timing_is_simulated &&
           size <= (size_t)*endpoint->wire.transport->eager_limit &&
           credit_can_spare(endpoint, size);
}

static void send_rts_with_data(struct endpoint *endpoint, const struct transfer *send,
                               struct rts rts)
{
    size_t length = RTS_DATA_OFFSET + send->payload.size;
    char on_stack[RTS_DATA_OFFSET + RTS_DATA_MAX_LOCAL];
    char *allocated = length > sizeof on_stack ? memory_check(malloc(length)) : NULL;
    char *bytes = allocated ? allocated : on_stack;
    rts.has_data = true;
    memcpy(bytes, &rts, RTS_DATA_OFFSET);
    payload_read(&send->payload, 0, bytes + RTS_DATA_OFFSET, send->payload.size);
    endpoint->credit -= eager_cost(send->payload.size);
    endpoint_send_control(endpoint, envelope_of(send, PACKET_RTS, length), bytes);
    free(allocated);
}

void rendezvous_send_rts(struct endpoint *endpoint, struct transfer *send, bool lacks_credit)
{
    if (UNLIKELY(timing_is_simulated) && simulation_buffers(send)) {
        struct rts rts = {.cookie = simulation_buffered_cookie(send),
                          .serial = ++endpoint->wire.vci->last_serial,
                          .terms = TERMS_FIRM};
        send_rts_with_data(endpoint, send, rts);
        transfer_finish(send);
        return;
    }
    send->lacks_credit = lacks_credit;
    send->serial = ++endpoint->wire.vci->last_serial;
    send->terms = choose_terms(endpoint, send);
    struct rts body = {
        .size = send->payload.size,
        .cookie = cookie_of(send),
        .address = may_be_read_directly(endpoint, send) ? (uintptr_t)send->payload.base : 0,
        .serial = send->serial,
        .terms = send->terms,
        .memory = pipeline_classify(send),
        .is_synchronous = send->is_synchronous,
    };
    endpoint_adopt(endpoint, send, TRANSFER_RTS_SENT);
    if (send->terms == TERMS_CONFIRM)
        send_index_add(send);
    struct packet header = envelope_of(send, PACKET_RTS, sizeof body);
    if (endpoint->is_self) {
        protocol_hand_to_self(endpoint, &header, &body);
    } else if (may_carry_data(endpoint, send)) {
        send_rts_with_data(endpoint, send, body);
    } else {
        endpoint_send_control(endpoint, header, &body);
        if (lacks_credit)
            background_send_add(send);
    }
}

/* Whether a CTS may have had to wait for a direct copy of ours. */
static bool has_just_copied(struct vci *vci)
{
    if (vci->direct_copy_end && timing_now() - vci->direct_copy_end > JUST_AFTER_COPY)
        vci->direct_copy_end = 0;
    return vci->direct_copy_end != 0;
}

/* After a failure, wire_lost finds the send among the endpoint's. */
static void on_written(void *owner, bool has_failed)
{
    struct transfer *send = owner;
    if (has_failed)
        return;
    list_remove(&send->endpoint->transfers, &send->link);
    struct packet header = {.context = send->receive_cookie, .kind = PACKET_DATA};
    endpoint_send_transfer(send->endpoint, header, send);
}

static bool write_data(struct endpoint *endpoint, struct transfer *send, const struct cts *cts)
{
    struct rdma write = {.is_announced = true,
                         .local = rdma_buffer_of(&send->payload, cts->size),
                         .remote = cts->buffer,
                         .finished = on_written,
                         .owner = send};
    if (write.local.size == 0 || !endpoint->wire.transport->rdma->start(&endpoint->wire, &write))
        return false;
    send->state = TRANSFER_RDMA;
    send->receive_cookie = cts->cookie;
    return true;
}

static void send_data(struct endpoint *endpoint, struct transfer *send, const void *payload,
                      size_t length)
{
    struct cts cts;
    memcpy(&cts, payload, length);
    if (length == sizeof cts && write_data(endpoint, send, &cts))
        return;
    list_remove(&endpoint->transfers, &send->link);
    struct packet header = {.context = cts.cookie, .size = cts.size, .kind = PACKET_DATA};
    header.tag = endpoint->is_local && has_just_copied(endpoint->wire.vci);
    if (UNLIKELY(timing_is_simulated))
        header.source = simulation_data_flags(send);
    endpoint_send_transfer(endpoint, header, send);
}

bool rendezvous_handle_answer(struct endpoint *endpoint, const struct packet *header,
                              const void *payload)
{
    struct cma_share share;
    switch (header->kind) {
    case PACKET_ASK:
        send_confirm(endpoint, header);
        return false;
    case PACKET_CTS:
        send_data(endpoint, send_take_answered(endpoint, header), payload, header->size);
        return false;
    case PACKET_OFFER:
        pipeline_handle_offer(send_take_answered(endpoint, header), header, payload);
        return false;
    case PACKET_SHARE:
        memcpy(&share, payload, sizeof share);
        /* After a cancel, the buffer that it names may be the user's again. */
        if (!endpoint->detached)
            cma_help(&endpoint->shm, &share);
        return false;
    default: /* PACKET_FIN */
        return transfer_finish_adopted(send_take_answered(endpoint, header));
    }
}

/* The receiver's side. */

static struct copy_tuner *copy_tuner_of(struct endpoint *endpoint)
{
    return &endpoint->tuners[endpoint->is_nontemporal];
}

static bool copy_directly(struct endpoint *endpoint, struct transfer *receive,
                          const struct rts *rts)
{
    uint64_t from = rts->address;
    if (!endpoint->is_local || !from || receive->payload.type ||
        !process_vm_is_possible(endpoint->shm.local_rank) ||
        cma_is_withdrawn(&endpoint->shm, rts->serial))
        return false;
    void *to = receive->payload.base;
    size_t size = receive->outcome.size;
    if (copy_tuner_choose(copy_tuner_of(endpoint), size) != COPY_PATH_DIRECT)
        return false;
    int64_t start = timing_now();
    struct cma_share share;
    /* In an exchange, its help would only hold up its own receive, and make this copy seem cheap.
     */
    bool shared = !endpoint->transfers.first && cma_offer(&endpoint->shm, from, to, size, &share);
    if (shared)
        endpoint_send_control(endpoint, (struct packet){.size = sizeof share, .kind = PACKET_SHARE},
                              &share);
    bool copied = cma_read(&endpoint->shm, from, to, size, shared ? &share : NULL);
    endpoint->wire.vci->direct_copy_end = timing_now();
    int64_t took = endpoint->wire.vci->direct_copy_end - start;
    copy_tuner_record(copy_tuner_of(endpoint), size, COPY_PATH_DIRECT, took);
    endpoint->rendezvous_since += took;
    return copied && !cma_is_withdrawn(&endpoint->shm, rts->serial);
}

void rendezvous_close_region(struct transfer *transfer)
{
    if (transfer->state != TRANSFER_RDMA || transfer->is_send)
        return;
    transfer->endpoint->wire.transport->rdma->close_region(transfer->region);
    transfer->state = TRANSFER_MOVING;
}

/* If that wait counted against the queues, two ranks would keep each other at the direct copy. */
void rendezvous_begin_data(struct endpoint *endpoint, const struct packet *header)
{
    rendezvous_close_region(cookie_holder(header->context));
    endpoint->follows_direct_copy = header->tag;
    if (endpoint->follows_direct_copy)
        endpoint->rendezvous_since = timing_now();
    endpoint->sink =
        (struct receive_sink){.transfer = cookie_holder(header->context), .is_rendezvous = true};
}

void rendezvous_record_data(struct endpoint *endpoint, const struct transfer *receive)
{
    int64_t now = timing_now();
    int64_t took = now - endpoint->rendezvous_since;
    /* Ranks that share our CPU have had their turns meanwhile, as they do not in a direct copy. */
    if (node->crowded)
        took /= cpu_sharing_rank_count();
    /* Had the sender used the queues too, each CPU would have made two copies. Without this, one
     * rank of an exchange settles on each path, which is slower than either. */
    if (endpoint->follows_direct_copy)
        took *= 2;
    if (!receive->payload.type)
        copy_tuner_record(copy_tuner_of(endpoint), receive->outcome.size, COPY_PATH_QUEUES, took);
    endpoint->rendezvous_since = now;
    endpoint->rendezvous_count--;
}

static bool copy_from_self(struct endpoint *endpoint, struct transfer *receive,
                           const struct rts *rts)
{
    struct packet fin = answer_to(rts, PACKET_FIN, 0);
    struct transfer *send = send_take_answered(endpoint, &fin);
    payload_copy(&receive->payload, &send->payload);
    transfer_finish_adopted(send);
    vci_notify(endpoint->wire.vci);
    return transfer_finish(receive);
}

/* Returns whether the sender may write to the buffer, which *ADDRESS then names. */
static bool open_region(struct endpoint *endpoint, struct transfer *receive,
                        struct rdma_address *address)
{
    const struct rdma_calls *rdma = endpoint->wire.transport->rdma;
    if (!rdma)
        return false;
    struct rdma_buffer buffer = rdma_buffer_of(&receive->payload, receive->outcome.size);
    if (buffer.size < RDMA_MIN)
        return false;
    receive->region = rdma->open_region(endpoint->wire.vci->network, buffer, address);
    if (receive->region)
        receive->state = TRANSFER_RDMA;
    return receive->region;
}

bool rendezvous_accept(struct endpoint *endpoint, struct transfer *receive,
                       const struct packet *header, const struct rts *rts)
{
    receive_set_outcome(receive, header, rts->size);
    if (endpoint->lost)
        return failures_fail(receive, endpoint->wire.peer);
    if (endpoint->is_self)
        return copy_from_self(endpoint, receive, rts);
    if (endpoint->is_local && endpoint->rendezvous_count == 0)
        endpoint->is_nontemporal = nontemporal_begins_with(&endpoint->wire.vci->matching, receive);
    if (receive->outcome.size == 0 || copy_directly(endpoint, receive, rts)) {
        /* Once the receive has ended, nobody may poll this VCI again to send the FIN. */
        return endpoint_send_transfer(endpoint, answer_to(rts, PACKET_FIN, 0), receive);
    }
    endpoint_adopt(endpoint, receive, TRANSFER_MOVING);
    struct cts cts = {.size = receive->outcome.size, .cookie = cookie_of(receive)};
    /* Only a device buffer that gets registered shows that the network takes GPU memory. */
    bool suits_pipeline = pipeline_suits(receive, rts);
    bool is_registered = rts->address && (!suits_pipeline || receive->payload.type) &&
                         open_region(endpoint, receive, &cts.buffer);
    if (suits_pipeline && !is_registered) {
        pipeline_accept(receive, rts);
        return false;
    }
    if (endpoint->rendezvous_count++ == 0)
        endpoint->rendezvous_since = timing_now();
    size_t length = is_registered ? sizeof cts : offsetof(struct cts, buffer);
    endpoint_send_control(endpoint, answer_to(rts, PACKET_CTS, length), &cts);
    return false;
}
