/* Votes go up a binomial tree, and the result comes down it. */
#include "mpi/io/agreement.h"

static void merge_range(struct vote *vote, const struct vote *other)
{
    if (other->first >= other->end)
        return;
    bool is_empty = vote->first >= vote->end;
    if (!is_empty && vote->first < other->end && other->first < vote->end)
        vote->interleaved = true;
    if (is_empty || other->first < vote->first)
        vote->first = other->first;
    if (is_empty || other->end > vote->end)
        vote->end = other->end;
}

static void merge_identity(struct vote *vote, const struct vote *other)
{
    if (!vote->identity)
        vote->identity = other->identity;
    else if (other->identity && other->identity != vote->identity)
        vote->differs = true;
}

static void merge(struct vote *vote, const struct vote *other)
{
    merge_range(vote, other);
    merge_identity(vote, other);
    vote->interleaved |= other->interleaved;
    vote->differs |= other->differs || memcmp(vote->same, other->same, sizeof vote->same) != 0;
    vote->scattered |= other->scattered;
    vote->independent |= other->independent;
    if (other->fault.class && !vote->fault.class) {
        vote->culprit = other->culprit;
        vote->fault = other->fault;
    }
}

static void hear(struct agreement *agreement, int64_t rank)
{
    transfer_init(&agreement->transfer, agreement->comm, CONTEXT_USER, (int)rank, agreement->tag,
                  payload_bytes(&agreement->heard, sizeof agreement->heard));
    transfer_receive(&agreement->transfer);
}

static void tell(struct agreement *agreement, int64_t rank)
{
    size_t size = offsetof(struct vote, fault.text) + strlen(agreement->vote.fault.text) + 1;
    transfer_init(&agreement->transfer, agreement->comm, CONTEXT_USER, (int)rank, agreement->tag,
                  payload_bytes(&agreement->vote, size));
    transfer_send(&agreement->transfer);
}

static void go_down(struct agreement *agreement)
{
    const struct comm *comm = agreement->comm;
    do
        agreement->distance /= 2;
    while (comm->rank + agreement->distance >= comm->size);
    agreement->stage = agreement->distance > 0 ? AGREEMENT_TELLING_CHILDREN : AGREEMENT_REACHED;
    if (agreement->distance > 0)
        tell(agreement, comm->rank + agreement->distance);
}

static void go_up(struct agreement *agreement)
{
    const struct comm *comm = agreement->comm;
    if (!(comm->rank & agreement->distance) && comm->rank + agreement->distance < comm->size) {
        agreement->stage = AGREEMENT_HEARING_CHILDREN;
        hear(agreement, comm->rank + agreement->distance);
    } else if (comm->rank > 0) {
        agreement->stage = AGREEMENT_TELLING_PARENT;
        agreement->distance = comm->rank & -comm->rank;
        tell(agreement, comm->rank - agreement->distance);
    } else {
        go_down(agreement);
    }
}

void agreement_begin(struct agreement *agreement, struct comm *comm, int tag)
{
    agreement->comm = comm;
    agreement->tag = tag;
    agreement->distance = 1;
    agreement->vote.culprit = comm->rank;
    go_up(agreement);
}

static void take_step(struct agreement *agreement)
{
    bool arrived = !fault_from_transfer(&agreement->vote.fault, &agreement->transfer);
    switch (agreement->stage) {
    case AGREEMENT_HEARING_CHILDREN:
        if (arrived)
            merge(&agreement->vote, &agreement->heard);
        agreement->distance *= 2;
        go_up(agreement);
        break;
    case AGREEMENT_TELLING_PARENT:
        agreement->stage = AGREEMENT_HEARING_PARENT;
        hear(agreement, agreement->comm->rank - agreement->distance);
        break;
    case AGREEMENT_HEARING_PARENT:
        if (arrived)
            agreement->vote = agreement->heard;
        go_down(agreement);
        break;
    default:
        go_down(agreement);
    }
}

bool agreement_advance(struct agreement *agreement)
{
    bool moved = false;
    while (agreement->stage != AGREEMENT_REACHED && transfer_is_done(&agreement->transfer)) {
        take_step(agreement);
        moved = true;
    }
    return moved;
}

int agreement_blame(const struct agreement *agreement, struct fault *fault)
{
    const struct vote *vote = &agreement->vote;
    if (vote->fault.class && vote->culprit == agreement->comm->rank)
        fault_set(fault, vote->fault.class, "%s", vote->fault.text);
    else if (vote->fault.class)
        fault_set(fault, vote->fault.class, "rank %d: %s", vote->culprit, vote->fault.text);
    return fault->class;
}
