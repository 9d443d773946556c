#include "mpi/io/collective_write.h"

#include "mpi/coll/node/hierarchy.h"
#include "mpi/p2p/waiting.h"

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

/* On a range of positions, and on failures. */
static void begin_agreement(struct collective_write *self, enum write_phase phase, MPI_Offset first,
                            MPI_Offset end)
{
    self->phase = phase;
    self->agreement.value =
        (struct agreement_value){.first = first, .end = end, .fault = *fault_of(self)};
    agreement_begin(&self->agreement, self->comm, self->tags + FILE_TAG_AGREEMENT);
}

static void begin_round(struct collective_write *self, MPI_Offset first)
{
    self->phase = WRITE_SENDING;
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
        self->phase = WRITE_DONE;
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
        self->phase = WRITE_NEEDS_DISK;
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
    for (int i = 0; i < WRITE_MESSAGE_COUNT; i++) {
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
    begin_agreement(self, WRITE_ENDING_ROUND, next, next < 0 ? next : next + 1);
    return true;
}

static void go_on_after_disk(struct collective_write *self)
{
    const struct agreement_value *value = &self->agreement.value;
    if (self->round > 0 && value->first < value->end)
        begin_round(self, value->first);
    else
        begin_agreement(self, WRITE_CONCLUDING, 0, 0);
}

static void end_round(struct collective_write *self)
{
    if (self->agreement.value.fault.class) {
        agreement_take_fault(&self->agreement, fault_of(self));
        self->phase = WRITE_DONE;
    } else if (self->aggregator.end > 0) {
        self->phase = WRITE_NEEDS_DISK;
    } else {
        go_on_after_disk(self);
    }
}

size_t collective_write_disk_size(const struct collective_write *self)
{
    if (self->round == 0)
        return self->access->stream.size;
    return self->aggregator.end - self->aggregator.first;
}

void collective_write_use_disk(struct collective_write *self)
{
    if (self->round == 0) {
        access_independently(self->access);
    } else {
        int count = self->hints.aggregator_count;
        MPI_Offset ahead = (self->aggregator_index + count - self->first_block % count) % count;
        aggregator_flush(&self->aggregator, &self->access->file->disk,
                         (self->first_block + ahead) * self->hints.block_size, fault_of(self));
    }
    self->phase = WRITE_LEFT_DISK;
}

static void conclude(struct collective_write *self)
{
    struct io_access *access = self->access;
    bool failed = agreement_take_fault(&self->agreement, fault_of(self));
    access->result.size = failed ? 0 : access->stream.payload.size;
    self->phase = WRITE_DONE;
}

/* Returns whether anything moved. */
static bool take_step(struct collective_write *self)
{
    bool is_reached = self->phase != WRITE_SENDING && self->agreement.stage == AGREEMENT_REACHED;
    if (aggregator_advance(&self->aggregator, is_reached, fault_of(self)))
        return true;
    if (self->phase == WRITE_SENDING)
        return advance_sending(self);
    if (!is_reached)
        return agreement_advance(&self->agreement);
    if (self->aggregator.stage != AGGREGATOR_IDLE)
        return false;
    if (self->phase == WRITE_DECIDING)
        decide(self);
    else if (self->phase == WRITE_ENDING_ROUND)
        end_round(self);
    else
        conclude(self);
    return true;
}

static void free_buffers(struct collective_write *self)
{
    for (int i = 0; i < WRITE_MESSAGE_COUNT; i++)
        buffer_free(&self->messages[i].contents);
    aggregator_free(&self->aggregator);
}

bool collective_write_advance(struct collective_write *self)
{
    if (self->phase == WRITE_DONE)
        return false;
    bool moved = self->phase == WRITE_STARTING || self->phase == WRITE_LEFT_DISK;
    if (self->phase == WRITE_STARTING) {
        self->phase = WRITE_DECIDING;
        agreement_begin(&self->agreement, self->comm, self->tags + FILE_TAG_AGREEMENT);
    } else if (self->phase == WRITE_LEFT_DISK) {
        go_on_after_disk(self);
    }
    while (self->phase != WRITE_DONE && self->phase != WRITE_NEEDS_DISK && take_step(self))
        moved = true;
    if (self->phase == WRITE_DONE && self->round > 0)
        free_buffers(self);
    return moved;
}

void collective_write_init(struct collective_write *self, struct io_access *access)
{
    const struct file *file = access->file;
    self->access = access;
    self->comm = file->comm;
    if (access->is_ordered) {
        self->phase = WRITE_NEEDS_DISK;
        return;
    }

    size_t size = fault_of(self)->class ? 0 : access->stream.size;
    size_t merged_run = file_system_costs(file->disk.file_system)->merged_run;
    struct footprint footprint = view_footprint(&file->view, access->offset, size);
    struct agreement_value *value = &self->agreement.value;
    value->first = footprint.first;
    value->end = footprint.end;
    value->scattered = footprint.run_count > 1 && size / footprint.run_count < merged_run;
    /* Atomic mode locks a rank's whole access, which rounds would take apart. */
    value->independent = file->atomic || !footprint.ascends;
    value->hints = file->hints.merge;
    value->fault = *fault_of(self);
}

void access_collectively(struct io_access *access)
{
    struct collective_write self = {0};
    collective_write_init(&self, access);
    struct vci *vci = self.comm->vci;
    struct backoff backoff = {0};
    vci_lock(vci);
    self.tags = file_next_tags(access->file);
    while (self.phase != WRITE_DONE) {
        if (self.phase == WRITE_NEEDS_DISK) {
            vci_unlock(vci);
            collective_write_use_disk(&self);
            vci_lock(vci);
        } else if (collective_write_advance(&self)) {
            backoff = (struct backoff){0};
        } else {
            vci_wait(vci, &backoff);
        }
    }
    vci_unlock(vci);
}
