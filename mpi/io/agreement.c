/* The ranks' values are merged up a k-nomial tree, and the result is sent down it. At the top, rank
 * 0 and its last child exchange what they have, which saves a step. */
#include "mpi/io/agreement.h"

#include "mpi/coll/node/hierarchy.h"

/* Inside a node a message costs little, but each level may wait for a rank to get a CPU. */
enum {
    RADIX_INSIDE_NODE = 8,
    RADIX_BETWEEN_NODES = 2,
};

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
    value->needs_sync |= other->needs_sync;
    if (other->fault.class && !value->fault.class) {
        value->failed_rank = other->failed_rank;
        value->fault = other->fault;
    }
}

static void receive_from(struct agreement *agreement, int rank)
{
    transfer_init(&agreement->receive, agreement->comm, CONTEXT_USER, rank, agreement->tag,
                  payload_bytes(&agreement->received, sizeof agreement->received));
    transfer_receive(&agreement->receive);
}

static size_t size_in_use(const struct agreement_value *value)
{
    return offsetof(struct agreement_value, fault.text) + strlen(value->fault.text) + 1;
}

static void send_to(struct agreement *agreement, int rank)
{
    transfer_init(&agreement->send, agreement->comm, CONTEXT_USER, rank, agreement->tag,
                  payload_bytes(&agreement->value, size_in_use(&agreement->value)));
    transfer_send(&agreement->send);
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
    if (child >= 0 && child != agreement->last_child) {
        agreement->stage = AGREEMENT_RECEIVING_FROM_CHILDREN;
        receive_from(agreement, child);
        return;
    }
    int partner = rank > 0 ? tree_parent(&agreement->tree, rank) : child;
    agreement->stage = AGREEMENT_EXCHANGING;
    send_to(agreement, partner);
    receive_from(agreement, partner);
}

void agreement_begin(struct agreement *agreement, struct comm *comm, int tag)
{
    bool is_one_node = hierarchy_is_one_node(hierarchy_of(comm));
    struct coll_tree *tree = &agreement->tree;
    *tree = tree_make(TREE_KNOMIAL_1, is_one_node ? RADIX_INSIDE_NODE : RADIX_BETWEEN_NODES,
                      comm->size);
    agreement->comm = comm;
    agreement->tag = tag;
    agreement->child = 0;
    agreement->value.failed_rank = comm->rank;
    if (comm->size == 1) {
        agreement->stage = AGREEMENT_REACHED;
        return;
    }
    agreement->last_child = tree_child(tree, 0, tree_child_count(tree, 0) - 1);
    go_up(agreement);
}

/* At the top of the tree, what has come is the other ranks' part. Below, it is the result. */
static void end_exchange(struct agreement *agreement)
{
    int rank = agreement->comm->rank;
    if (rank == 0) {
        merge(&agreement->value, &agreement->received);
        return;
    }
    if (rank == agreement->last_child)
        merge(&agreement->received, &agreement->value);
    memcpy(&agreement->value, &agreement->received, size_in_use(&agreement->received));
}

static void take_step(struct agreement *agreement)
{
    struct fault *fault = &agreement->value.fault;
    switch (agreement->stage) {
    case AGREEMENT_RECEIVING_FROM_CHILDREN:
        if (!fault_from_transfer(fault, &agreement->receive))
            merge(&agreement->value, &agreement->received);
        agreement->child++;
        go_up(agreement);
        break;
    case AGREEMENT_EXCHANGING:
        fault_from_transfer(fault, &agreement->send);
        if (!fault_from_transfer(fault, &agreement->receive))
            end_exchange(agreement);
        go_down(agreement);
        break;
    default:
        fault_from_transfer(fault, &agreement->send);
        go_down(agreement);
    }
}

struct transfer *agreement_awaited(struct agreement *agreement)
{
    if (!transfer_is_done(&agreement->receive))
        return &agreement->receive;
    return transfer_is_done(&agreement->send) ? NULL : &agreement->send;
}

bool agreement_advance(struct agreement *agreement)
{
    bool moved = false;
    while (agreement->stage != AGREEMENT_REACHED && !agreement_awaited(agreement)) {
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
