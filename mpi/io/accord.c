/* Votes go up a binomial tree, and the result comes down it. */
#include "mpi/io/accord.h"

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

static void hear(struct accord *accord, int64_t rank)
{
    transfer_init(&accord->transfer, accord->comm, CONTEXT_USER, (int)rank, accord->tag,
                  payload_bytes(&accord->heard, sizeof accord->heard));
    transfer_receive(&accord->transfer);
}

static void tell(struct accord *accord, int64_t rank)
{
    size_t size = offsetof(struct vote, fault.text) + strlen(accord->vote.fault.text) + 1;
    transfer_init(&accord->transfer, accord->comm, CONTEXT_USER, (int)rank, accord->tag,
                  payload_bytes(&accord->vote, size));
    transfer_send(&accord->transfer);
}

static void go_down(struct accord *accord)
{
    const struct comm *comm = accord->comm;
    do
        accord->distance /= 2;
    while (comm->rank + accord->distance >= comm->size);
    accord->stage = accord->distance > 0 ? ACCORD_TELLING_CHILDREN : ACCORD_REACHED;
    if (accord->distance > 0)
        tell(accord, comm->rank + accord->distance);
}

static void go_up(struct accord *accord)
{
    const struct comm *comm = accord->comm;
    if (!(comm->rank & accord->distance) && comm->rank + accord->distance < comm->size) {
        accord->stage = ACCORD_HEARING_CHILDREN;
        hear(accord, comm->rank + accord->distance);
    } else if (comm->rank > 0) {
        accord->stage = ACCORD_TELLING_PARENT;
        accord->distance = comm->rank & -comm->rank;
        tell(accord, comm->rank - accord->distance);
    } else {
        go_down(accord);
    }
}

void accord_begin(struct accord *accord, struct comm *comm, int tag)
{
    accord->comm = comm;
    accord->tag = tag;
    accord->distance = 1;
    accord->vote.culprit = comm->rank;
    go_up(accord);
}

static void take_step(struct accord *accord)
{
    bool arrived = !fault_from_transfer(&accord->vote.fault, &accord->transfer);
    switch (accord->stage) {
    case ACCORD_HEARING_CHILDREN:
        if (arrived)
            merge(&accord->vote, &accord->heard);
        accord->distance *= 2;
        go_up(accord);
        break;
    case ACCORD_TELLING_PARENT:
        accord->stage = ACCORD_HEARING_PARENT;
        hear(accord, accord->comm->rank - accord->distance);
        break;
    case ACCORD_HEARING_PARENT:
        if (arrived)
            accord->vote = accord->heard;
        go_down(accord);
        break;
    default:
        go_down(accord);
    }
}

bool accord_advance(struct accord *accord)
{
    bool moved = false;
    while (accord->stage != ACCORD_REACHED && transfer_is_done(&accord->transfer)) {
        take_step(accord);
        moved = true;
    }
    return moved;
}

int accord_blame(const struct accord *accord, struct fault *fault)
{
    const struct vote *vote = &accord->vote;
    if (vote->fault.class && vote->culprit == accord->comm->rank)
        fault_set(fault, vote->fault.class, "%s", vote->fault.text);
    else if (vote->fault.class)
        fault_set(fault, vote->fault.class, "rank %d: %s", vote->culprit, vote->fault.text);
    return fault->class;
}
