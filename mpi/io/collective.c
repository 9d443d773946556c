/* Collective writes. A first agreement shows whether the ranks' small runs interleave. If not, each
 * writes its own. If so, they go through the file in rounds: the file is cut into blocks, which are
 * dealt out to the aggregators in turn, and a round covers one block of each. The agreement that
 * ends a round also finds the next place that anybody writes to. A last one spreads any failure. */
#include "base/memory.h"
#include "mpi/coll/node/hierarchy.h"
#include "mpi/io/aggregator.h"
#include "mpi/p2p/waiting.h"

#include <stdlib.h>

enum {
    IO_REQUEST_COUNT = 4,  /* under way at once, which bounds a rank's memory */
    LARGE_RUN = 256 << 10, /* from here on a run is worth a system call of its own */
};

enum write_phase {
    PHASE_DECIDING,
    PHASE_SHIPPING,
    PHASE_ENDING_ROUND,
    PHASE_CONCLUDING,
    PHASE_DONE,
};

struct collective {
    struct io_access *access;
    struct comm *comm;
    struct request *request; /* NULL in a blocking call */
    struct task task;
    int tags;
    enum write_phase phase;
    struct agreement agreement;

    struct merge_hints hints;
    int place; /* ours among the aggregators, or -1 */
    unsigned round;
    MPI_Offset first_block; /* of this round */
    size_t shipped;
    struct io_request io_requests[IO_REQUEST_COUNT];
    struct aggregator aggregator;
};

static struct fault *fault_of(const struct collective *self)
{
    return &self->access->result.fault;
}

/* They are spread evenly over the nodes, and over all ranks if there are more than nodes. */
static int aggregator_rank(const struct collective *self, int place)
{
    const struct hierarchy *hierarchy = hierarchy_of(self->comm);
    int count = self->hints.aggregator_count;
    const struct team *team =
        count <= hierarchy->leaders.size ? &hierarchy->leaders : &hierarchy->by_node;
    return team_comm_rank(team, (int)((int64_t)place * team->size / count));
}

static int label_tag(const struct collective *self)
{
    return self->tags + (self->round % 2 ? FILE_TAG_ODD_LABEL : FILE_TAG_EVEN_LABEL);
}

/* Other threads may use the VCI while a blocking call is at the disk. A poll has to keep it. */
static void leave_vci(const struct collective *self)
{
    if (!self->request)
        vci_unlock(self->comm->vci);
}

static void enter_vci(const struct collective *self)
{
    if (!self->request)
        vci_lock(self->comm->vci);
}

static void hold_agreement(struct collective *self, enum write_phase phase, struct vote vote)
{
    self->phase = phase;
    self->agreement.vote = vote;
    self->agreement.vote.fault = *fault_of(self);
    agreement_begin(&self->agreement, self->comm, self->tags + FILE_TAG_VOTE);
}

static void begin_round(struct collective *self, MPI_Offset first)
{
    self->phase = PHASE_SHIPPING;
    self->round++;
    self->first_block = first / self->hints.block_size;
    if (self->place >= 0)
        aggregator_listen(&self->aggregator, label_tag(self));
}

static bool should_merge(const struct vote *vote)
{
    if (vote->independent || vote->first >= vote->end || vote->hints.merging == MERGING_NEVER)
        return false;
    return vote->hints.merging == MERGING_ALWAYS || (vote->interleaved && vote->scattered);
}

static void decide(struct collective *self)
{
    const struct vote *vote = &self->agreement.vote;
    if (agreement_blame(&self->agreement, fault_of(self))) {
        self->phase = PHASE_DONE;
    } else if (should_merge(vote)) {
        self->hints = vote->hints;
        self->place = self->hints.aggregator_count - 1;
        while (self->place >= 0 && aggregator_rank(self, self->place) != self->comm->rank)
            self->place--;
        self->aggregator = (struct aggregator){self->comm, (size_t)self->hints.block_size,
                                               .tag = self->tags + FILE_TAG_IO_REQUEST};
        begin_round(self, vote->first);
    } else {
        leave_vci(self);
        access_independently(self->access);
        enter_vci(self);
        hold_agreement(self, PHASE_CONCLUDING, (struct vote){0});
    }
}

/* The place of the first byte that we have yet to ship, or -1. */
static MPI_Offset next_place(const struct collective *self)
{
    const struct io_access *access = self->access;
    if (self->shipped == access->stream.size || fault_of(self)->class)
        return -1;
    return view_place(&access->file->view, access->offset + (MPI_Offset)self->shipped);
}

/* Returns whether this round had anything left to put in IO_REQUEST. */
static bool ship(struct collective *self, struct io_request *io_request)
{
    MPI_Offset place = next_place(self);
    MPI_Offset block = place / self->hints.block_size;
    if (place < 0 || block - self->first_block >= self->hints.aggregator_count)
        return false;
    self->shipped +=
        io_request_pack(io_request, self->access, self->shipped, block * self->hints.block_size,
                        (size_t)self->hints.block_size);
    if (!fault_of(self)->class)
        io_request_send(io_request, self->comm,
                        aggregator_rank(self, (int)(block % self->hints.aggregator_count)),
                        label_tag(self), self->tags + FILE_TAG_IO_REQUEST);
    return true;
}

static bool advance_shipping(struct collective *self)
{
    bool is_waiting = false;
    for (int i = 0; i < IO_REQUEST_COUNT; i++) {
        struct io_request *io_request = &self->io_requests[i];
        if (!io_request_is_done(io_request))
            is_waiting = true;
        else if (!fault_from_transfer(fault_of(self), &io_request->transfer) &&
                 ship(self, io_request))
            return true;
    }
    if (is_waiting)
        return false;
    MPI_Offset next = next_place(self);
    hold_agreement(self, PHASE_ENDING_ROUND,
                   next < 0 ? (struct vote){0} : (struct vote){.first = next, .end = next + 1});
    return true;
}

static void end_round(struct collective *self)
{
    const struct vote *vote = &self->agreement.vote;
    if (vote->fault.class) {
        agreement_blame(&self->agreement, fault_of(self));
        self->phase = PHASE_DONE;
        return;
    }
    if (self->aggregator.end > 0) {
        int count = self->hints.aggregator_count;
        MPI_Offset ahead = (self->place + count - self->first_block % count) % count;
        leave_vci(self);
        aggregator_flush(&self->aggregator, &self->access->file->disk,
                         (self->first_block + ahead) * self->hints.block_size, fault_of(self));
        enter_vci(self);
    }
    if (vote->first < vote->end)
        begin_round(self, vote->first);
    else
        hold_agreement(self, PHASE_CONCLUDING, (struct vote){0});
}

static void conclude(struct collective *self)
{
    struct io_access *access = self->access;
    bool failed = agreement_blame(&self->agreement, fault_of(self));
    access->result.size = failed ? 0 : access->stream.payload.size;
    self->phase = PHASE_DONE;
}

/* Returns whether anything moved. */
static bool take_step(struct collective *self)
{
    bool is_reached = self->phase != PHASE_SHIPPING && self->agreement.stage == AGREEMENT_REACHED;
    if (aggregator_advance(&self->aggregator, is_reached, fault_of(self)))
        return true;
    if (self->phase == PHASE_SHIPPING)
        return advance_shipping(self);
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

static struct vote first_vote(const struct io_access *access)
{
    const struct file *file = access->file;
    size_t size = access->result.fault.class ? 0 : access->stream.size;
    struct footprint footprint = view_footprint(&file->view, access->offset, size);
    return (struct vote){
        .first = footprint.first,
        .end = footprint.end,
        .scattered = footprint.run_count > 1 && size / footprint.run_count < LARGE_RUN,
        /* Atomic mode locks a rank's whole access, which rounds would take apart. */
        .independent = file->atomic || !footprint.ascends,
        .hints = file->hints.merge,
    };
}

static void begin(struct collective *self, struct vote vote)
{
    self->tags = file_next_tags(self->access->file);
    hold_agreement(self, PHASE_DECIDING, vote);
}

static void free_buffers(struct collective *self)
{
    for (int i = 0; i < IO_REQUEST_COUNT; i++)
        buffer_free(&self->io_requests[i].contents);
    aggregator_free(&self->aggregator);
}

void access_collectively(struct io_access *access)
{
    struct collective self = {.access = access, .comm = access->file->comm};
    struct vci *vci = self.comm->vci;
    struct backoff backoff = {0};
    struct vote vote = first_vote(access);
    vci_lock(vci);
    begin(&self, vote);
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
    struct collective *self = CONTAINER_OF(task, struct collective, task);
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
    struct collective *self = memory_zeroed(1, sizeof *self);
    self->access = access;
    self->comm = access->file->comm;
    self->request = request;
    self->task.advance = advance;
    access->file->writes_under_way++;
    begin(self, first_vote(access));
    vci_add_task(self->comm->vci, &self->task);
    vci_stir(self->comm->vci);
}
