#include "mpi/coll/layout.h"

#include "base/memory.h"
#include "mpi/coll/board.h"
#include "mpi/coll/collectives.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

struct seat {
    int64_t node;
    int rank;
};

static int64_t node_of(const struct comm *comm, int rank)
{
    return peer_node(group_peer(comm->group, rank));
}

static int compare_seats(const void *a, const void *b)
{
    const struct seat *left = a;
    const struct seat *right = b;
    if (left->node != right->node)
        return left->node < right->node ? -1 : 1;
    return left->rank - right->rank;
}

static bool spans_nodes(const struct comm *comm)
{
    int64_t first = node_of(comm, 0);
    for (int rank = 1; rank < comm->size; rank++)
        if (node_of(comm, rank) != first)
            return true;
    return false;
}

static struct team team_make(struct comm *comm, const int *ranks, int size)
{
    struct team team = {comm, size, -1, ranks, .replaced_place = -1};
    for (int place = 0; place < size; place++)
        if (ranks[place] == comm->rank)
            team.place = place;
    return team;
}

/* The nodes are in the order of their numbers. */
static void find_teams(struct collectives *layout, struct comm *comm)
{
    struct seat *seats = memory_zeroed(comm->size, sizeof *seats);
    for (int rank = 0; rank < comm->size; rank++)
        seats[rank] = (struct seat){node_of(comm, rank), rank};
    qsort(seats, comm->size, sizeof *seats, compare_seats);

    int *ranks = memory_zeroed(comm->size, 2 * sizeof *ranks);
    int64_t own_node = node_of(comm, comm->rank);
    int leader_count = 0;
    int before_own = 0;
    int on_own = 0;
    for (int i = 0; i < comm->size; i++) {
        ranks[i] = seats[i].rank;
        if (i == 0 || seats[i].node != seats[i - 1].node)
            ranks[comm->size + leader_count++] = seats[i].rank;
        before_own += seats[i].node < own_node;
        on_own += seats[i].node == own_node;
    }
    free(seats);

    layout->ranks = ranks = memory_resize(ranks, (size_t)comm->size + leader_count, sizeof *ranks);
    layout->by_node = team_make(comm, ranks, comm->size);
    layout->node = team_make(comm, ranks + before_own, on_own);
    layout->leaders = team_make(comm, ranks + comm->size, leader_count);
}

struct collectives *layout_create(struct comm *comm)
{
    struct collectives *layout = memory_zeroed(1, sizeof *layout);
    if (spans_nodes(comm)) {
        find_teams(layout, comm);
    } else {
        layout->node = layout->by_node = team_of(comm);
        layout->leaders = (struct team){comm, 1, comm->rank == 0 ? 0 : -1, .replaced_place = -1};
    }
    comm->coll = layout;
    return layout;
}

static int place_of_node(const struct team *leaders, int64_t node_number)
{
    int low = 0;
    int high = leaders->size - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (node_of(leaders->comm, leaders->ranks[middle]) < node_number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct levels layout_levels(const struct collectives *layout, int root)
{
    const struct comm *comm = layout->node.comm;
    struct levels levels = {.leaders = layout->leaders};
    levels.root_place = place_of_node(&layout->leaders, node_of(comm, root));
    levels.leaders.replaced_place = levels.root_place;
    levels.leaders.replacement = root;
    if (node_of(comm, root) == node_of(comm, comm->rank)) {
        levels.leaders.place = root == comm->rank ? levels.root_place : -1;
        while (layout->node.ranks[levels.node_root] != root)
            levels.node_root++;
    }
    return levels;
}

void collectives_destroy(struct comm *comm)
{
    if (!comm->coll)
        return;
    for (size_t i = 0; i < COUNT_OF(comm->coll->boards); i++)
        board_destroy(comm->coll->boards[i]);
    free(comm->coll->ranks);
    free(comm->coll);
    comm->coll = NULL;
}
