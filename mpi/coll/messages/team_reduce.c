/* Reduction to a root by messages: up a tree, or for a long vector by recursive halving. */
#include "mpi/coll/messages/algorithms.h"
#include "mpi/util/cvars.h"

void team_reduce_along(struct schedule *schedule, const struct team *team,
                       const struct vectors *vectors, int root, struct coll_tree tree)
{
    bool commutes = vectors->reduction->op->commutative;
    int top = commutes ? root : 0;
    int vertex = team_shift(team, team->rank, -top);
    struct fold fold = fold_begin(schedule, vectors, team->rank == root ? vectors->out : NULL);
    for (int index = 0, child; (child = tree_child(&tree, vertex, index)) >= 0; index++) {
        schedule_receive(schedule, team, team_shift(team, child, top),
                         vectors_payload(vectors, fold_receive_buffer(&fold)));
        schedule_wait(schedule);
        fold_add(&fold, commutes, 0, vectors->count);
    }
    struct payload value = vectors_payload(vectors, fold.value);
    if (vertex > 0)
        schedule_send(schedule, team, team_shift(team, tree_parent(&tree, vertex), top), value);
    else if (top != root)
        schedule_send(schedule, team, root, value);
    else
        schedule_copy(schedule, vectors_payload(vectors, vectors->out), value);
    schedule_wait(schedule);
    if (team->rank == root && top != root) {
        schedule_receive(schedule, team, top, vectors_payload(vectors, vectors->out));
        schedule_wait(schedule);
    }
}

void team_reduce(struct schedule *schedule, const struct team *team, const struct vectors *vectors,
                 int root)
{
    /* Its subtrees are ranges of members, so with its top at 0 it keeps the operands in order. */
    struct coll_tree binomial = tree_binomial(team->size);
    if (team->size > 2 && vectors->count >= team->size &&
        vectors_size(vectors) > (size_t)cvars.reduce_short_size)
        recursive_halving(schedule, team, vectors, root);
    else
        team_reduce_along(schedule, team, vectors, root, binomial);
}
