/* Gathers and scatters, which are each other's mirror images. */
#include "mpi/api/calls.h"
#include "mpi/coll/node/shm_collectives.h"
#include "mpi/coll/plans.h"
#include "mpi/coll/schedule/tree.h"

enum {
    /* A tree saves the root messages, but moves a block several times. */
    TREE_BLOCK_MAX = 2048,
    TREE_RADIX = 4,
    /* Inside a node, a message costs less and a copy as much. */
    NODE_TREE_BLOCK_MAX = 256,
    NODE_TREE_RANKS_MIN = 32,
};

struct rooted {
    enum block_side root_side;
    struct peer_blocks all; /* significant at the root */
    struct peer_blocks own; /* significant where there is a block to give or to get */
    int root;
    struct comm *comm;
};

static bool gathers(const struct rooted *call)
{
    return call->root_side == SIDE_RECEIVE;
}

static bool is_root(const struct rooted *call)
{
    return call->root == (comm_is_inter(call->comm) ? MPI_ROOT : call->comm->rank);
}

static bool has_own_block(const struct rooted *call)
{
    return !is_root(call) || (!comm_is_inter(call->comm) && call->own.buffer != MPI_IN_PLACE);
}

static int check(const struct rooted *call)
{
    int code = MPI_SUCCESS;
    if (is_root(call))
        code = blocks_check(&call->all, call->comm->peers->size, call->root_side);
    if (!code && has_own_block(call))
        code = blocks_check(&call->own, 1, gathers(call) ? SIDE_SEND : SIDE_RECEIVE);
    if (!code && is_root(call) && has_own_block(call))
        code = blocks_check_aliasing(&call->own, &call->all, call->root);
    return code;
}

/* Empty blocks are not sent, as both sides know of them. */
static void move(struct schedule *schedule, const struct team *team, int member,
                 struct payload payload, bool receives)
{
    if (payload.size > 0 && receives)
        schedule_receive(schedule, team, member, payload);
    else if (payload.size > 0)
        schedule_send(schedule, team, member, payload);
}

/* INNER is the one that is nearer to the root's buffer. */
static void copy(struct schedule *schedule, const struct rooted *call, struct payload inner,
                 struct payload outer)
{
    if (gathers(call))
        schedule_copy(schedule, inner, outer);
    else
        schedule_copy(schedule, outer, inner);
}

static void directly(struct schedule *schedule, const struct team *team, const struct rooted *call)
{
    if (!is_root(call)) {
        move(schedule, team, call->root, blocks_at(&call->own, 0), !gathers(call));
        return;
    }
    for (int member = 0; member < team->size; member++) {
        if (member > 0 && member % (4 * SCHEDULE_WINDOW) == 0)
            schedule_wait(schedule);
        if (member != team->rank)
            move(schedule, team, member, blocks_at(&call->all, member), gathers(call));
    }
}

static void copy_at_root(struct schedule *schedule, const struct rooted *call)
{
    if (is_root(call) && has_own_block(call))
        copy(schedule, call, blocks_at(&call->all, call->root), blocks_at(&call->own, 0));
}

/* Between two ranks of a node, the one block that moves is a broadcast. The root copies its own
 * while the other rank is busy with that. Even an empty block takes its round, so that the two stay
 * in step if they disagree about it. */
static void within_pair(struct schedule *schedule, const struct rooted *call)
{
    int other = !call->root;
    struct payload block = is_root(call) ? blocks_at(&call->all, other) : blocks_at(&call->own, 0);
    if (gathers(call))
        copy_at_root(schedule, call);
    plan_node_bcast(schedule, call->comm, block, gathers(call) ? other : call->root);
    if (!gathers(call))
        copy_at_root(schedule, call);
}

/* The blocks of our subtree, packed, in the order of the vertices. */
struct tree_branch {
    struct coll_tree tree;
    int vertex;
    size_t block_size;
    struct payload packed;
};

static struct payload branch_part(const struct tree_branch *branch, int vertex, int count)
{
    return payload_slice(branch->packed, (vertex - branch->vertex) * branch->block_size,
                         count * branch->block_size);
}

static void exchange_with_children(struct schedule *schedule, const struct team *team,
                                   const struct rooted *call, const struct tree_branch *branch)
{
    const struct coll_tree *tree = &branch->tree;
    for (int index = tree_child_count(tree, branch->vertex) - 1; index >= 0; index--) {
        int child = tree_child(tree, branch->vertex, index);
        move(schedule, team, team_shift(team, child, call->root),
             branch_part(branch, child, tree_span(tree, child)), gathers(call));
    }
    if (branch->vertex > 0)
        copy(schedule, call, branch_part(branch, branch->vertex, 1), blocks_at(&call->own, 0));
    schedule_wait(schedule);
}

static void exchange_with_parent(struct schedule *schedule, const struct team *team,
                                 const struct rooted *call, const struct tree_branch *branch)
{
    if (branch->vertex > 0) {
        int parent = team_shift(team, tree_parent(&branch->tree, branch->vertex), call->root);
        move(schedule, team, parent, branch->packed, !gathers(call));
        schedule_wait(schedule);
        return;
    }
    int after = team->size - call->root - 1;
    copy(schedule, call, blocks_range(&call->all, call->root + 1, after),
         branch_part(branch, 1, after));
    copy(schedule, call, blocks_range(&call->all, 0, call->root),
         branch_part(branch, after + 1, call->root));
}

static void by_tree(struct schedule *schedule, const struct team *team, const struct rooted *call,
                    size_t block_size)
{
    struct tree_branch branch = {.tree = tree_make(TREE_KNOMIAL_1, TREE_RADIX, team->size),
                                 .vertex = team_shift(team, team->rank, -call->root),
                                 .block_size = block_size};
    branch.packed = schedule_scratch(schedule, tree_span(&branch.tree, branch.vertex) * block_size);
    if (!gathers(call))
        exchange_with_parent(schedule, team, call, &branch);
    exchange_with_children(schedule, team, call, &branch);
    if (gathers(call))
        exchange_with_parent(schedule, team, call, &branch);
}

static bool suits_tree(struct comm *comm, size_t block_size)
{
    if (!hierarchy_is_one_node(hierarchy_of(comm)))
        return comm->size > 2 * TREE_RADIX && block_size <= TREE_BLOCK_MAX;
    /* Where ranks take turns on a CPU, each level waits for a turn. */
    return !node->crowded && comm->size >= NODE_TREE_RANKS_MIN && block_size <= NODE_TREE_BLOCK_MAX;
}

/* Of a call whose blocks are regular. */
static size_t block_size_of(const struct rooted *call)
{
    return blocks_size(is_root(call) ? &call->all : &call->own);
}

static void by_messages(struct schedule *schedule, const struct rooted *call)
{
    struct team team = team_of(call->comm);
    bool is_regular = call->all.kind == BLOCKS_REGULAR && !comm_is_inter(call->comm);
    if (is_regular && suits_tree(call->comm, block_size_of(call)))
        by_tree(schedule, &team, call, block_size_of(call));
    else
        directly(schedule, &team, call);
}

static void gather_in_region(struct schedule *schedule, const struct rooted *call)
{
    copy_at_root(schedule, call);
    const struct peer_blocks *blocks = is_root(call) ? &call->all : &call->own;
    if (shm_gather(schedule, hierarchy_of(call->comm), blocks, call->root))
        return;
    by_messages(schedule, call);
    schedule_rejoin(schedule);
}

static void plan(struct schedule *schedule, const struct rooted *call)
{
    struct comm *comm = call->comm;
    bool is_one_node = !comm_is_inter(comm) && hierarchy_is_one_node(hierarchy_of(comm));
    if (is_one_node && comm->size == 2) {
        within_pair(schedule, call);
    } else if (is_one_node && gathers(call)) {
        gather_in_region(schedule, call);
    } else {
        by_messages(schedule, call);
        copy_at_root(schedule, call);
    }
}

static void mirror_buffers(struct schedule *schedule, struct rooted *call)
{
    enum buffer_use root_use = BUFFER_READ;
    if (gathers(call))
        root_use = call->own.buffer == MPI_IN_PLACE ? BUFFER_UPDATED : BUFFER_WRITTEN;
    if (is_root(call))
        call->all = *blocks_mirror(schedule, &call->all, call->comm->peers->size, root_use);
    if (has_own_block(call))
        call->own =
            *blocks_mirror(schedule, &call->own, 1, gathers(call) ? BUFFER_READ : BUFFER_UPDATED);
}

static int run(struct rooted *call, struct form form)
{
    struct schedule storage;
    if (call->root == MPI_PROC_NULL)
        return schedule_close(schedule_open(&storage, call->comm, form));
    int code = check(call);
    if (code)
        return code;
    struct schedule *schedule = schedule_open(&storage, call->comm, form);
    if (device_may_be_in_use())
        mirror_buffers(schedule, call);
    plan(schedule, call);
    return schedule_close(schedule);
}

int mpi_gather(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
               MPI_Count recvcount, struct datatype *recvtype, int root, struct comm *comm,
               struct form form)
{
    struct rooted call = {SIDE_RECEIVE, blocks_regular(recvbuf, recvcount, recvtype),
                          blocks_single(sendbuf, sendcount, sendtype), root, comm};
    return run(&call, form);
}

int mpi_gatherv(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
                struct numbers recvcounts, struct numbers displs, struct datatype *recvtype,
                int root, struct comm *comm, struct form form)
{
    struct rooted call = {SIDE_RECEIVE, blocks_varying(recvbuf, recvcounts, displs, recvtype),
                          blocks_single(sendbuf, sendcount, sendtype), root, comm};
    return run(&call, form);
}

int mpi_scatter(const void *sendbuf, MPI_Count sendcount, struct datatype *sendtype, void *recvbuf,
                MPI_Count recvcount, struct datatype *recvtype, int root, struct comm *comm,
                struct form form)
{
    struct rooted call = {SIDE_SEND, blocks_regular(sendbuf, sendcount, sendtype),
                          blocks_single(recvbuf, recvcount, recvtype), root, comm};
    return run(&call, form);
}

int mpi_scatterv(const void *sendbuf, struct numbers sendcounts, struct numbers displs,
                 struct datatype *sendtype, void *recvbuf, MPI_Count recvcount,
                 struct datatype *recvtype, int root, struct comm *comm, struct form form)
{
    struct rooted call = {SIDE_SEND, blocks_varying(sendbuf, sendcounts, displs, sendtype),
                          blocks_single(recvbuf, recvcount, recvtype), root, comm};
    return run(&call, form);
}
