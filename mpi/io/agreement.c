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

static void receive_from(struct agreement *agreement, int rank)
{
    transfer_init(&agreement->transfer, agreement->comm, CONTEXT_USER, rank, agreement->tag,
                  payload_bytes(&agreement->received, sizeof agreement->received));
    transfer_receive(&agreement->transfer);
}

static void send_to(struct agreement *agreement, int rank)
{
    size_t size =
        offsetof(struct agreement_value, fault.text) + strlen(agreement->value.fault.text) + 1;
    transfer_init(&agreement->transfer, agreement->comm, CONTEXT_USER, rank, agreement->tag,
                  payload_bytes(&agreement->value, size));
    transfer_send(&agreement->transfer);
}

static void go_down(struct agreement *agreement)
{
    if (agreement->child == 0) {
        agreement->stage = AGREEMENT_REACHED;
        return;
    }
    agreement->stage = AGREEMENT_SENDING_TO_CHILDREN;
    send_to(agreement, tree_child(&agreement->tree, agreement->comm->rank, --agreement->child));
}

static void go_up(struct agreement *agreement)
{
    int rank = agreement->comm->rank;
    int child = tree_child(&agreement->tree, rank, agreement->child);
    if (child >= 0) {
        agreement->stage = AGREEMENT_RECEIVING_FROM_CHILDREN;
        receive_from(agreement, child);
    } else if (rank > 0) {
        agreement->stage = AGREEMENT_SENDING_TO_PARENT;
        send_to(agreement, tree_parent(&agreement->tree, rank));
    } else {
        go_down(agreement);
    }
}

void agreement_begin(struct agreement *agreement, struct comm *comm, int tag)
{
    agreement->comm = comm;
    agreement->tag = tag;
    agreement->tree = tree_binomial(comm->size);
    agreement->child = 0;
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
        agreement->child++;
        go_up(agreement);
        break;
    case AGREEMENT_SENDING_TO_PARENT:
        agreement->stage = AGREEMENT_RECEIVING_FROM_PARENT;
        receive_from(agreement, tree_parent(&agreement->tree, agreement->comm->rank));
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
