/* The ranks' values are merged up a binomial tree, and the result is sent down it. */
#include "mpi/io/agreement.h"

static void merge_range(struct agreement_value *value, const struct agreement_value *other)
{
    if (other->first >= other->end)
        return;
    bool is_empty = value->first >= value->end;
    if (!is_empty && value->first < other->end && other->first < value->end)
        value->interleaved = true;
    if (is_empty || other->first < value->first)
        value->first = other->first;
    if (is_empty || other->end > value->end)
        value->end = other->end;
}

static void merge_identity(struct agreement_value *value, const struct agreement_value *other)
{
    if (!value->identity)
        value->identity = other->identity;
    else if (other->identity && other->identity != value->identity)
        value->differs = true;
}

static void merge(struct agreement_value *value, const struct agreement_value *other)
{
    merge_range(value, other);
    merge_identity(value, other);
    value->interleaved |= other->interleaved;
    value->differs |= other->differs || memcmp(value->same, other->same, sizeof value->same) != 0;
    value->scattered |= other->scattered;
    value->independent |= other->independent;
    if (other->fault.class && !value->fault.class) {
        value->failed_rank = other->failed_rank;
        value->fault = other->fault;
    }
}

static void receive_from(struct agreement *agreement, int64_t rank)
{
    transfer_init(&agreement->transfer, agreement->comm, CONTEXT_USER, (int)rank, agreement->tag,
                  payload_bytes(&agreement->received, sizeof agreement->received));
    transfer_receive(&agreement->transfer);
}

static void send_to(struct agreement *agreement, int64_t rank)
{
    size_t size =
        offsetof(struct agreement_value, fault.text) + strlen(agreement->value.fault.text) + 1;
    transfer_init(&agreement->transfer, agreement->comm, CONTEXT_USER, (int)rank, agreement->tag,
                  payload_bytes(&agreement->value, size));
    transfer_send(&agreement->transfer);
}

static void go_down(struct agreement *agreement)
{
    const struct comm *comm = agreement->comm;
    do
        agreement->distance /= 2;
    while (comm->rank + agreement->distance >= comm->size);
    agreement->stage = agreement->distance > 0 ? AGREEMENT_SENDING_TO_CHILDREN : AGREEMENT_REACHED;
    if (agreement->distance > 0)
        send_to(agreement, comm->rank + agreement->distance);
}

static void go_up(struct agreement *agreement)
{
    const struct comm *comm = agreement->comm;
    if (!(comm->rank & agreement->distance) && comm->rank + agreement->distance < comm->size) {
        agreement->stage = AGREEMENT_RECEIVING_FROM_CHILDREN;
        receive_from(agreement, comm->rank + agreement->distance);
    } else if (comm->rank > 0) {
        agreement->stage = AGREEMENT_SENDING_TO_PARENT;
        agreement->distance = comm->rank & -comm->rank;
        send_to(agreement, comm->rank - agreement->distance);
    } else {
        go_down(agreement);
    }
}

void agreement_begin(struct agreement *agreement, struct comm *comm, int tag)
{
    agreement->comm = comm;
    agreement->tag = tag;
    agreement->distance = 1;
    agreement->value.failed_rank = comm->rank;
    go_up(agreement);
}

static void take_step(struct agreement *agreement)
{
    bool arrived = !fault_from_transfer(&agreement->value.fault, &agreement->transfer);
    switch (agreement->stage) {
    case AGREEMENT_RECEIVING_FROM_CHILDREN:
        if (arrived)
            merge(&agreement->value, &agreement->received);
        agreement->distance *= 2;
        go_up(agreement);
        break;
    case AGREEMENT_SENDING_TO_PARENT:
        agreement->stage = AGREEMENT_RECEIVING_FROM_PARENT;
        receive_from(agreement, agreement->comm->rank - agreement->distance);
        break;
    case AGREEMENT_RECEIVING_FROM_PARENT:
        if (arrived)
            agreement->value = agreement->received;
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

int agreement_take_fault(const struct agreement *agreement, struct fault *fault)
{
    const struct agreement_value *value = &agreement->value;
    if (value->fault.class && value->failed_rank == agreement->comm->rank)
        fault_set(fault, value->fault.class, "%s", value->fault.text);
    else if (value->fault.class)
        fault_set(fault, value->fault.class, "rank %d: %s", value->failed_rank, value->fault.text);
    return fault->class;
}
