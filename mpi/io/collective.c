/* Collective writes, in two phases. A first agreement shows whether the ranks' small runs
 * interleave. If not, each writes its own. If so, they go through the file in rounds: the file is
 * cut into blocks, which are assigned to the aggregators in turn, and a round covers one block of
 * each. The agreement that ends a round also finds the next position that anybody writes to. A last
 * one spreads any failure. */
#include "base/memory.h"
#include "mpi/coll/node/hierarchy.h"
#include "mpi/io/aggregator.h"
#include "mpi/p2p/waiting.h"

#include <stdlib.h>

enum {
    MESSAGE_COUNT = 4, /* under way at once, which bounds a rank's memory */
};

enum write_phase {
    PHASE_DECIDING,
    PHASE_SENDING,
    PHASE_ENDING_ROUND,
    PHASE_CONCLUDING,
    PHASE_DONE,
};

struct collective_write {
    struct io_access *access;
    struct comm *comm;
    struct request *request; /* NULL in a blocking call */
    struct task task;
    int tags;
    enum write_phase phase;
    struct agreement agreement;

    struct merge_hints hints;
    int aggregator_index; /* ours, or -1 if we are no aggregator */
    unsigned round;
    MPI_Offset first_block; /* of this round */
    size_t sent;
    struct block_message messages[MESSAGE_COUNT];
    struct aggregator aggregator;
};

static struct fault *fault_of(const struct collective_write *self)
{
    return &self->access->result.fault;
}

/* The aggregators are spread evenly over the nodes, or over all ranks if they outnumber the
 * nodes. */
static int aggregator_rank(const struct collective_write *self, int index)
{
    const struct hierarchy *hierarchy = hierarchy_of(self->comm);
    int count = self->hints.aggregator_count;
    const struct team *team =
        count <= hierarchy->leaders.size ? &hierarchy->leaders : &hierarchy->by_node;
    return team_comm_rank(team, (int)((int64_t)index * team->size / count));
}

static int header_tag(const struct collective_write *self)
{
    return self->tags + (self->round % 2 ? FILE_TAG_ODD_HEADER : FILE_TAG_EVEN_HEADER);
}

/* Other threads may use the VCI while a blocking call is at the disk. A poll has to keep it. */
static void leave_vci(const struct collective_write *self)
{
    if (!self->request)
        vci_unlock(self->comm->vci);
}

static void enter_vci(const struct collective_write *self)
{
    if (!self->request)
        vci_lock(self->comm->vci);
}

static void begin_agreement(struct collective_write *self, enum write_phase phase,
                            struct agreement_value value)
{
    self->phase = phase;
    self->agreement.value = value;
    self->agreement.value.fault = *fault_of(self);
    agreement_begin(&self->agreement, self->comm, self->tags + FILE_TAG_AGREEMENT);
}

static void begin_round(struct collective_write *self, MPI_Offset first)
{
    self->phase = PHASE_SENDING;
    self->round++;
    self->first_block = first / self->hints.block_size;
    if (self->aggregator_index >= 0)
        aggregator_listen(&self->aggregator, header_tag(self));
}

static bool should_merge(const struct agreement_value *value)
{
    if (value->independent || value->first >= value->end || value->hints.merging == MERGING_NEVER)
        return false;
    return value->hints.merging == MERGING_ALWAYS || (value->interleaved && value->scattered);
}

static void decide(struct collective_write *self)
{
    const struct agreement_value *value = &self->agreement.value;
    if (agreement_take_fault(&self->agreement, fault_of(self))) {
        self->phase = PHASE_DONE;
    } else if (should_merge(value)) {
        self->hints = value->hints;
        self->aggregator_index = self->hints.aggregator_count - 1;
        while (self->aggregator_index >= 0 &&
               aggregator_rank(self, self->aggregator_index) != self->comm->rank)
            self->aggregator_index--;
        self->aggregator = (struct aggregator){self->comm, (size_t)self->hints.block_size,
                                               .tag = self->tags + FILE_TAG_BLOCK};
        begin_round(self, value->first);
    } else {
        leave_vci(self);
        access_independently(self->access);
        enter_vci(self);
        begin_agreement(self, PHASE_CONCLUDING, (struct agreement_value){0});
    }
}

/* The position of the first byte that we have yet to send, or -1. */
static MPI_Offset next_position(const struct collective_write *self)
{
    const struct io_access *access = self->access;
    if (self->sent == access->stream.size || fault_of(self)->class)
        return -1;
    return view_position(&access->file->view, access->offset + (MPI_Offset)self->sent);
}

/* Returns whether this round had anything left to put in MESSAGE. */
static bool send_next(struct collective_write *self, struct block_message *message)
{
    MPI_Offset position = next_position(self);
    MPI_Offset block = position / self->hints.block_size;
    if (position < 0 || block - self->first_block >= self->hints.aggregator_count)
        return false;
    self->sent +=
        block_message_pack(message, self->access, self->sent, block * self->hints.block_size,
                           (size_t)self->hints.block_size);
    if (fault_of(self)->class)
        return true;
    int index = (int)(block % self->hints.aggregator_count);
    if (index == self->aggregator_index)
        aggregator_add(&self->aggregator, &message->header, message->contents.data);
    else
        block_message_send(message, self->comm, aggregator_rank(self, index), header_tag(self),
                           self->tags + FILE_TAG_BLOCK);
    return true;
}

static bool advance_sending(struct collective_write *self)
{
    bool is_waiting = false;
    for (int i = 0; i < MESSAGE_COUNT; i++) {
        struct block_message *message = &self->messages[i];
        if (!block_message_is_done(message))
            is_waiting = true;
        else if (!fault_from_transfer(fault_of(self), &message->transfer) &&
                 send_next(self, message))
            return true;
    }
    if (is_waiting)
        return false;
    MPI_Offset next = next_position(self);
    begin_agreement(self, PHASE_ENDING_ROUND,
                    next < 0 ? (struct agreement_value){0}
                             : (struct agreement_value){.first = next, .end = next + 1});
    return true;
}

static void end_round(struct collective_write *self)
{
    const struct agreement_value *value = &self->agreement.value;
    if (value->fault.class) {
        agreement_take_fault(&self->agreement, fault_of(self));
        self->phase = PHASE_DONE;
        return;
    }
    if (self->aggregator.end > 0) {
        int count = self->hints.aggregator_count;
        MPI_Offset ahead = (self->aggregator_index + count - self->first_block % count) % count;
        leave_vci(self);
        aggregator_flush(&self->aggregator, &self->access->file->disk,
                         (self->first_block + ahead) * self->hints.block_size, fault_of(self));
        enter_vci(self);
    }
    if (value->first < value->end)
        begin_round(self, value->first);
    else
        begin_agreement(self, PHASE_CONCLUDING, (struct agreement_value){0});
}

static void conclude(struct collective_write *self)
{
    struct io_access *access = self->access;
    bool failed = agreement_take_fault(&self->agreement, fault_of(self));
    access->result.size = failed ? 0 : access->stream.payload.size;
    self->phase = PHASE_DONE;
}

/* Returns whether anything moved. */
static bool take_step(struct collective_write *self)
{
    bool is_reached = self->phase != PHASE_SENDING && self->agreement.stage == AGREEMENT_REACHED;
    if (aggregator_advance(&self->aggregator, is_reached, fault_of(self)))
        return true;
    if (self->phase == PHASE_SENDING)
        return advance_sending(self);
    if (!is_reached)
        return agreement_advance(&self->agreement);
    if (self->aggregator.stage != AGGREGATOR_IDLE)
        return false;
    if (self->phase == PHASE_DECIDING)
        decide(self);
    else if (self->phase == PHASE_ENDING_ROUND)
        end_round(self);
    else
        conclude(self);
    return true;
}

static struct agreement_value describe_access(const struct io_access *access)
{
    const struct file *file = access->file;
    size_t size = access->result.fault.class ? 0 : access->stream.size;
    struct footprint footprint = view_footprint(&file->view, access->offset, size);
    size_t merged_run = file_system_costs(file->disk.file_system)->merged_run;
    return (struct agreement_value){
        .first = footprint.first,
        .end = footprint.end,
        .scattered = footprint.run_count > 1 && size / footprint.run_count < merged_run,
        /* Atomic mode locks a rank's whole access, which rounds would take apart. */
        .independent = file->atomic || !footprint.ascends,
        .hints = file->hints.merge,
    };
}

static void begin(struct collective_write *self, struct agreement_value value)
{
    self->tags = file_next_tags(self->access->file);
    begin_agreement(self, PHASE_DECIDING, value);
}

static void free_buffers(struct collective_write *self)
{
    for (int i = 0; i < MESSAGE_COUNT; i++)
        buffer_free(&self->messages[i].contents);
    aggregator_free(&self->aggregator);
}

void access_collectively(struct io_access *access)
{
    struct collective_write self = {.access = access, .comm = access->file->comm};
    struct vci *vci = self.comm->vci;
    struct backoff backoff = {0};
    struct agreement_value value = describe_access(access);
    vci_lock(vci);
    begin(&self, value);
    while (self.phase != PHASE_DONE) {
        if (take_step(&self))
            backoff = (struct backoff){0};
        else
            vci_wait(vci, &backoff);
    }
    vci_unlock(vci);
    free_buffers(&self);
}

static bool advance(struct task *task)
{
    struct collective_write *self = CONTAINER_OF(task, struct collective_write, task);
    bool moved = false;
    while (self->phase != PHASE_DONE && take_step(self))
        moved = true;
    if (self->phase != PHASE_DONE)
        return moved;
    vci_remove_task(self->comm->vci, task);
    self->access->file->writes_under_way--;
    request_complete(self->request);
    free_buffers(self);
    free(self);
    return true;
}

void access_collectively_begin(struct io_access *access, struct request *request)
{
    struct collective_write *self = memory_zeroed(1, sizeof *self);
    self->access = access;
    self->comm = access->file->comm;
    self->request = request;
    self->task.advance = advance;
    access->file->writes_under_way++;
    begin(self, describe_access(access));
    vci_add_task(self->comm->vci, &self->task);
    vci_notify(self->comm->vci);
}
