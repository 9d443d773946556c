#include "mpi/p2p/pipeline.h"

#include "base/memory.h"
#include "mpi/datatype/device_payload.h"
#include "mpi/device/ipc_cache.h"
#include "mpi/device/pinned.h"
#include "mpi/p2p/failures.h"
#include "mpi/p2p/protocol.h"
#include "mpi/transport/shm/staging_ring.h"
#include "mpi/util/cvars.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* The chunks that each side has under way. A receiver posts the receive for a chunk once it has
     * emptied the one a window before, and a sender fills a chunk once the one a window before has
     * met its receive. So a ring of two windows is never overrun. */
    WINDOW = DEVICE_MARKS,
    RING_CHUNKS = 2 * WINDOW,

    /* A copy costs a few microseconds, and nothing overlaps the first and the last chunk. */
    CHUNK_MIN = 256 << 10,
    CHUNK_MAX = STAGING_RING_SIZE / RING_CHUNKS,
    CHUNKS_WANTED = 8,

    /* From one peer. More would take staging memory and gain nothing. */
    OFFERED_MAX = 2,
};

/* The tag of a chunk. */
enum chunk_tag {
    CHUNK_PLACED,
    CHUNK_CARRIED,
    /* These two answer an offer of IPC, and staged chunks follow. */
    CHUNK_NOT_PLACED,
    CHUNK_IPC_REFUSED,
};

struct pipeline_offer {
    uint64_t size;
    uint64_t context;
    uint64_t ring;    /* its offset, or 0 */
    uint64_t address; /* of the buffer. With 0, there is no IPC and the packet ends here */
    struct ipc_allocation allocation;
};

struct pipeline {
    struct task task;
    struct endpoint *endpoint;
    struct transfer *owner; /* NULL once a send is detached */
    struct payload payload;
    size_t size;
    uint64_t context;
    struct device_queue *queue; /* NULL if the payload is in host memory */

    /* Where chunks lie in between. With none of these, that is the payload itself. */
    bool is_ipc;
    struct staging_ring *ring;
    struct pinned *block;

    /* How many chunks have begun their first step, begun their second, and ended that. A sender
     * copies and then sends, and a receiver receives and then copies. */
    size_t chunk_size;
    size_t chunk_count;
    size_t begun;
    size_t passed;
    size_t ended;
    struct transfer chunks[WINDOW];
    enum chunk_tag tag;
    bool has_failed;

    /* A sender's. */
    struct ipc_entry *mapping;
    char *target;            /* the receiver's buffer, for IPC */
    char *copy;              /* of the payload, once it is detached */
    size_t chunks_in_buffer; /* until so many have ended, the network may read the owner's buffer */
    struct comm comm;

    /* A receiver's. */
    struct packet answer;
    enum send_memory send_memory;
    bool is_offered;
};

/* What both sides share. */

static struct pipeline *create(struct transfer *owner, size_t size,
                               bool (*advance)(struct task *task))
{
    struct endpoint *endpoint = owner->endpoint;
    list_remove(&endpoint->transfers, &owner->link);
    struct pipeline *self = memory_zeroed(1, sizeof *self);
    self->endpoint = endpoint;
    self->owner = owner;
    self->payload = owner->payload;
    self->size = size;
    self->task.advance = advance;
    owner->state = TRANSFER_PIPELINED;
    owner->pipeline = self;
    endpoint->pipelines.count++;
    vci_add_task(endpoint->wire.vci, &self->task);
    return self;
}

static void finish(struct pipeline *self)
{
    struct endpoint *endpoint = self->endpoint;
    vci_remove_task(endpoint->wire.vci, &self->task);
    endpoint->pipelines.count--;
    device_queue_give(self->queue);
    pinned_give(self->block);
    if (self->owner && self->has_failed)
        failures_fail(self->owner, endpoint->wire.peer);
    else if (self->owner)
        transfer_finish(self->owner);
    free(self->copy);
    free(self);
}

static void prepare_ipc(struct pipeline *self)
{
    self->is_ipc = true;
    self->chunk_size = self->size;
    self->chunk_count = 1;
}

static void prepare_staging(struct pipeline *self)
{
    size_t wanted = roundup(self->size / CHUNKS_WANTED + 1, CHUNK_MIN);
    self->is_ipc = false;
    self->chunk_size = MIN(wanted, CHUNK_MAX);
    self->chunk_count = howmany(self->size, self->chunk_size);
    self->begun = self->passed = self->ended = 0;
    if (!self->ring && self->payload.type)
        self->block = pinned_take(self->queue, WINDOW * self->chunk_size);
}

static bool is_staged(const struct pipeline *self)
{
    return self->ring || self->block;
}

/* In host memory. */
static struct payload chunk_bytes(const struct pipeline *self, size_t index)
{
    size_t offset = index * self->chunk_size;
    size_t length = MIN(self->size - offset, self->chunk_size);
    if (self->ring)
        return payload_bytes(self->ring->memory + index % RING_CHUNKS * self->chunk_size, length);
    if (self->block)
        return payload_bytes(self->block->memory + index % WINDOW * self->chunk_size, length);
    return payload_bytes(self->payload.base + offset, length);
}

/* Between the payload and BYTES. */
static void begin_copy(struct pipeline *self, size_t index, enum copy_direction direction,
                       struct payload bytes)
{
    size_t offset = index * self->chunk_size;
    if (self->queue) {
        payload_enqueue_copy(self->queue, direction, &self->payload, offset, bytes.base,
                             bytes.size);
        device_queue_mark(self->queue, (int)(index % WINDOW));
    } else if (direction == FROM_DEVICE) {
        payload_read(&self->payload, offset, bytes.base, bytes.size);
    } else {
        payload_write(&self->payload, offset, bytes.base, bytes.size);
    }
}

static bool is_copied(const struct pipeline *self, size_t index)
{
    return !self->queue || device_queue_has_passed(self->queue, (int)(index % WINDOW));
}

static bool has_moved(struct pipeline *self, size_t index)
{
    const struct transfer *chunk = &self->chunks[index % WINDOW];
    if (!transfer_is_done(chunk))
        return false;
    self->has_failed |= chunk->outcome.error != MPI_SUCCESS;
    return true;
}

static bool may_begin(const struct pipeline *self)
{
    return !self->has_failed && self->begun < MIN(self->chunk_count, self->ended + WINDOW);
}

static bool has_ended_all(const struct pipeline *self)
{
    return self->ended == self->begun && !may_begin(self);
}

static bool needs_staging_after_ipc(const struct pipeline *self)
{
    return self->is_ipc && !self->has_failed && self->tag != CHUNK_PLACED;
}

/* The sender's side. */

enum send_memory pipeline_classify(const struct transfer *send)
{
    if (send->payload.type == &device_bytes)
        return SEND_MEMORY_DEVICE_CONTIGUOUS;
    return payload_is_on_device(&send->payload) ? SEND_MEMORY_DEVICE : SEND_MEMORY_HOST;
}

static void fill_chunk(struct pipeline *self, size_t index)
{
    if (self->is_ipc && self->target)
        begin_copy(self, index, FROM_DEVICE, payload_bytes(self->target, self->size));
    else if (is_staged(self))
        begin_copy(self, index, FROM_DEVICE, chunk_bytes(self, index));
}

static void send_chunk(struct pipeline *self, size_t index)
{
    struct transfer *chunk = &self->chunks[index % WINDOW];
    /* The receiver may now free its buffer, and offer another at the same address. */
    ipc_cache_release(self->mapping);
    self->mapping = NULL;
    if (!self->is_ipc)
        self->tag = self->ring ? CHUNK_PLACED : CHUNK_CARRIED;
    *chunk = (struct transfer){
        .payload = self->tag == CHUNK_CARRIED ? chunk_bytes(self, index) : payload_bytes(NULL, 0),
        .comm = &self->comm,
        .context = self->context,
        .tag = (int)self->tag,
        .is_send = true,
    };
    if (self->endpoint->lost)
        failures_fail(chunk, self->endpoint->wire.peer);
    else
        rendezvous_send_rts(self->endpoint, chunk, false);
}

static void finish_owner_if_detached(struct pipeline *self)
{
    struct transfer *owner = self->owner;
    if (!owner || !self->copy || self->ended < self->chunks_in_buffer)
        return;
    self->owner = NULL;
    transfer_finish(owner);
}

/* Nothing would wake a thread that sleeps when a copy ends, so one that runs counts as movement. */
static bool advance_send(struct task *task)
{
    struct pipeline *self = CONTAINER_OF(task, struct pipeline, task);
    size_t steps = self->begun + self->passed + self->ended;
    while (self->ended < self->passed && has_moved(self, self->ended))
        self->ended++;
    finish_owner_if_detached(self);
    while (may_begin(self))
        fill_chunk(self, self->begun++);
    while (self->passed < self->begun && is_copied(self, self->passed))
        send_chunk(self, self->passed++);
    if (!has_ended_all(self))
        return self->passed < self->begun || steps != self->begun + self->passed + self->ended;
    if (needs_staging_after_ipc(self))
        prepare_staging(self);
    else
        finish(self);
    return true;
}

static enum chunk_tag map_target(struct pipeline *self, const struct pipeline_offer *offer)
{
    int peer = self->endpoint->wire.peer;
    /* The send has been detached since its RTS. */
    if (!self->queue)
        return CHUNK_NOT_PLACED;
    if (peer == job.self.rank) {
        self->target = address_add(NULL, (MPI_Aint)offer->address);
        return CHUNK_PLACED;
    }
    self->mapping = ipc_cache_open(peer, &offer->allocation, self->queue);
    if (!self->mapping)
        return CHUNK_IPC_REFUSED;
    self->target = ipc_entry_translate(self->mapping, offer->address);
    return CHUNK_PLACED;
}

void pipeline_handle_offer(struct transfer *send, const struct packet *header, const void *payload)
{
    struct pipeline_offer offer = {0};
    memcpy(&offer, payload, MIN(header->size, sizeof offer));
    struct pipeline *self = create(send, offer.size, advance_send);
    self->context = offer.context;
    self->queue = payload_take_queue(&self->payload);
    /* The real one may be gone before a detached send is. */
    self->comm = (struct comm){.rank = send->comm->rank, .vci = send->comm->vci};
    if (offer.address) {
        prepare_ipc(self);
        self->tag = map_target(self, &offer);
    } else {
        self->ring = offer.ring ? staging_ring_of_peer(offer.ring, self->queue) : NULL;
        prepare_staging(self);
    }
    fill_chunk(self, self->begun++);
}

void pipeline_detach(struct transfer *send)
{
    struct pipeline *self = send->pipeline;
    if (self->copy)
        return;
    device_queue_give(self->queue);
    self->queue = NULL;
    self->copy = memory_resize(NULL, self->size, 1);
    payload_read(&self->payload, 0, self->copy, self->size);
    self->payload = payload_bytes(self->copy, self->size);
    bool sends_from_buffer = !self->is_ipc && !is_staged(self);
    for (size_t index = self->ended; sends_from_buffer && index < self->passed; index++) {
        transfer_detach(&self->chunks[index % WINDOW]);
        if (!transfer_is_done(&self->chunks[index % WINDOW]))
            self->chunks_in_buffer = index + 1;
    }
    finish_owner_if_detached(self);
}

/* The receiver's side. */

static bool can_offer_ipc(const struct pipeline *self, struct pipeline_offer *offer)
{
    const struct endpoint *endpoint = self->endpoint;
    struct device_memory memory;
    return cvars.gpu_ipc && endpoint->is_local && !endpoint->pipelines.refuses_ipc &&
           self->send_memory == SEND_MEMORY_DEVICE_CONTIGUOUS &&
           self->payload.type == &device_bytes && payload_find_device(&self->payload, &memory) &&
           device_memory_holds(&memory, self->payload.base, self->size) &&
           ipc_describe(&memory, &offer->allocation);
}

static void send_offer(struct pipeline *self)
{
    struct endpoint *endpoint = self->endpoint;
    self->is_offered = true;
    endpoint->pipelines.offered++;
    self->context =
        comm_draw_context() / CONTEXT_USE_COUNT * CONTEXT_USE_COUNT + CONTEXT_PARTITIONED;
    self->queue = payload_take_queue(&self->payload);
    struct pipeline_offer offer = {.size = self->size, .context = self->context};
    if (can_offer_ipc(self, &offer)) {
        offer.address = (uintptr_t)self->payload.base;
        prepare_ipc(self);
    } else {
        self->ring = endpoint->is_local ? staging_ring_take(self->queue) : NULL;
        offer.ring = self->ring ? self->ring->offset : 0;
        prepare_staging(self);
    }
    self->answer.size = offer.address ? sizeof offer : offsetof(struct pipeline_offer, allocation);
    endpoint_send_control(endpoint, self->answer, &offer);
}

static void receive_chunk(struct pipeline *self, size_t index)
{
    struct transfer *chunk = &self->chunks[index % WINDOW];
    transfer_init(chunk, self->owner->comm, CONTEXT_PARTITIONED, self->owner->outcome.source,
                  MPI_ANY_TAG, self->is_ipc ? payload_bytes(NULL, 0) : chunk_bytes(self, index));
    chunk->context = self->context;
    transfer_receive(chunk);
}

static void empty_chunk(struct pipeline *self, size_t index)
{
    self->tag = (enum chunk_tag)self->chunks[index % WINDOW].outcome.tag;
    if (self->tag == CHUNK_IPC_REFUSED)
        self->endpoint->pipelines.refuses_ipc = true;
    if (is_staged(self) && !self->has_failed)
        begin_copy(self, index, TO_DEVICE, chunk_bytes(self, index));
}

static bool advance_receive(struct task *task)
{
    struct pipeline *self = CONTAINER_OF(task, struct pipeline, task);
    struct pipelines *all = &self->endpoint->pipelines;
    if (!self->is_offered && all->offered == OFFERED_MAX)
        return false;
    if (!self->is_offered)
        send_offer(self);
    size_t steps = self->begun + self->passed + self->ended;
    while (self->passed < self->begun && has_moved(self, self->passed))
        empty_chunk(self, self->passed++);
    while (self->ended < self->passed && is_copied(self, self->ended))
        self->ended++;
    while (may_begin(self))
        receive_chunk(self, self->begun++);
    if (!has_ended_all(self))
        return self->ended < self->passed || steps != self->begun + self->passed + self->ended;
    if (needs_staging_after_ipc(self)) {
        prepare_staging(self);
        return true;
    }
    all->offered--;
    staging_ring_give(self->ring);
    finish(self);
    return true;
}

/* A smaller message may have to move while only the wires are polled; see background_send.h. */
bool pipeline_suits(const struct transfer *receive, const struct rts *rts)
{
    return receive->outcome.size > (size_t)*receive->endpoint->wire.transport->eager_limit &&
           (rts->memory != SEND_MEMORY_HOST || payload_is_on_device(&receive->payload));
}

void pipeline_accept(struct transfer *receive, const struct rts *rts)
{
    struct pipeline *self = create(receive, receive->outcome.size, advance_receive);
    self->answer = answer_to(rts, PACKET_OFFER, 0);
    self->send_memory = rts->memory;
}
