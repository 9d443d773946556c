/* Broadcast by messages: down a tree, or for a long one a scatter followed by a ring allgather. */
#include "mpi/coll/messages/algorithms.h"
#include "mpi/util/cvars.h"

enum {
    /* While a message costs little more than its latency, a wider tree is the faster. */
    WIDE_TREE_LIMIT = 4096,
    WIDE_RADIX = 4,
    /* Each step of a ring has to move this much to be worth its latency. */
    RING_SHARE_MIN = 8192,
};

static void down_tree(struct schedule *schedule, const struct team *team, struct payload payload,
                      int root)
{
    int radix = payload.size <= WIDE_TREE_LIMIT ? WIDE_RADIX : 2;
    struct coll_tree tree = tree_make(TREE_KNOMIAL_1, radix, team->size);
    int vertex = team_shift(team, team->rank, -root);
    if (vertex > 0) {
        schedule_receive(schedule, team, team_shift(team, tree_parent(&tree, vertex), root),
                         payload);
        schedule_wait(schedule);
    }
    for (int index = tree_child_count(&tree, vertex) - 1; index >= 0; index--)
        schedule_send(schedule, team, team_shift(team, tree_child(&tree, vertex, index), root),
                      payload);
    schedule_wait(schedule);
}

/* The part of WHOLE that belongs to COUNT vertices from FIRST on. */
static struct payload shares(struct payload whole, const struct team *team, int first, int count)
{
    size_t share = whole.size / team->size;
    size_t start = first * share;
    return payload_slice(whole, start,
                         first + count == team->size ? whole.size - start : count * share);
}

static void scatter_shares(struct schedule *schedule, const struct team *team,
                           const struct coll_tree *tree, struct payload bytes, int root)
{
    int vertex = team_shift(team, team->rank, -root);
    if (vertex > 0) {
        schedule_receive(schedule, team, team_shift(team, tree_parent(tree, vertex), root),
                         shares(bytes, team, vertex, tree_span(tree, vertex)));
        schedule_wait(schedule);
    }
    for (int index = tree_child_count(tree, vertex) - 1; index >= 0; index--) {
        int child = tree_child(tree, vertex, index);
        schedule_send(schedule, team, team_shift(team, child, root),
                      shares(bytes, team, child, tree_span(tree, child)));
    }
    schedule_wait(schedule);
}

static bool got_share(const struct coll_tree *tree, int vertex, int share)
{
    return share >= vertex && share < vertex + tree_span(tree, vertex);
}

/* Nobody is sent a share that passed through it while they were scattered. */
static void circulate_shares(struct schedule *schedule, const struct team *team,
                             const struct coll_tree *tree, struct payload bytes, int root)
{
    int vertex = team_shift(team, team->rank, -root);
    for (int step = 0; step < team->size - 1; step++) {
        int outgoing = team_shift(team, vertex, -step);
        int incoming = team_shift(team, outgoing, -1);
        if (!got_share(tree, vertex, incoming))
            schedule_receive(schedule, team, team_shift(team, team->rank, -1),
                             shares(bytes, team, incoming, 1));
        if (!got_share(tree, team_shift(team, vertex, 1), outgoing))
            schedule_send(schedule, team, team_shift(team, team->rank, 1),
                          shares(bytes, team, outgoing, 1));
        schedule_wait(schedule);
    }
}

void team_bcast(struct schedule *schedule, const struct team *team, struct payload payload,
                int root)
{
    if (team->size <= 2 || payload.size <= (size_t)cvars.bcast_long_size ||
        payload.size / team->size < RING_SHARE_MIN) {
        down_tree(schedule, team, payload, root);
        return;
    }
    /* Shares are cut from the packed form, which is the same whatever type a rank uses. */
    struct payload bytes = payload.type ? schedule_scratch(schedule, payload.size) : payload;
    struct coll_tree tree = tree_binomial(team->size);
    if (team->rank == root)
        schedule_copy(schedule, bytes, payload);
    scatter_shares(schedule, team, &tree, bytes, root);
    circulate_shares(schedule, team, &tree, bytes, root);
    if (team->rank != root)
        schedule_copy(schedule, payload, bytes);
    schedule_wait(schedule);
}
