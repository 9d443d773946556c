#include "mpi/coll/layout.h"

#include "base/memory.h"
#include "mpi/coll/board.h"
#include "mpi/coll/collectives.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

struct seat {
    int node;
    int rank;
};

static int node_of(const struct comm *comm, int rank)
{
    return peer_node(group_peer(comm->group, rank));
}

static int compare_seats(const void *a, const void *b)
{
    const struct seat *left = a;
    const struct seat *right = b;
    return left->node != right->node ? left->node - right->node : left->rank - right->rank;
}

static bool spans_nodes(const struct comm *comm)
{
    int first = node_of(comm, 0);
    for (int rank = 1; rank < comm->size; rank++)
        if (node_of(comm, rank) != first)
            return true;
    return false;
}

static void enlist(struct team *team, int *ranks, int rank)
{
    if (rank == team->comm->rank)
        team->place = team->size;
    ranks[team->size++] = rank;
}

/* The leaders are in the order of their nodes' numbers. */
static void find_teams(struct collectives *layout, struct comm *comm)
{
    struct seat *seats = memory_zeroed(comm->size, sizeof *seats);
    for (int rank = 0; rank < comm->size; rank++)
        seats[rank] = (struct seat){node_of(comm, rank), rank};
    qsort(seats, comm->size, sizeof *seats, compare_seats);

    /* Only one rank can be in both teams. */
    int *ranks = memory_zeroed(comm->size + 1, sizeof *ranks);
    int own_node = node_of(comm, comm->rank);
    layout->node = layout->leaders = (struct team){comm, .place = -1, .replaced_place = -1};
    for (int i = 0; i < comm->size; i++)
        if (seats[i].node == own_node)
            enlist(&layout->node, ranks, seats[i].rank);
    for (int i = 0; i < comm->size; i++)
        if (i == 0 || seats[i].node != seats[i - 1].node)
            enlist(&layout->leaders, ranks + layout->node.size, seats[i].rank);
    free(seats);

    layout->ranks = memory_resize(ranks, layout->node.size + layout->leaders.size, sizeof *ranks);
    layout->node.ranks = layout->ranks;
    layout->leaders.ranks = layout->ranks + layout->node.size;
}

struct collectives *layout_create(struct comm *comm)
{
    struct collectives *layout = memory_zeroed(1, sizeof *layout);
    if (spans_nodes(comm)) {
        find_teams(layout, comm);
    } else {
        layout->node = (struct team){comm, comm->size, comm->rank, .replaced_place = -1};
        layout->leaders = (struct team){comm, 1, comm->rank == 0 ? 0 : -1, .replaced_place = -1};
    }
    comm->coll = layout;
    return layout;
}

static int place_of_node(const struct team *leaders, int node_number)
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
    board_destroy(comm->coll->board);
    free(comm->coll->ranks);
    free(comm->coll);
    comm->coll = NULL;
}
