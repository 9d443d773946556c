#include "mpi/coll/node/hierarchy.h"

#include "base/memory.h"
#include "base/table.h"
#include "mpi/coll/node/shm_region.h"
#include "mpi/wireup/peers.h"

#include <stdlib.h>

static int64_t node_of(const struct comm *comm, int rank)
{
    return peer_node(group_peer(comm->group, rank));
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
    struct team team = {comm, size, -1, ranks, .replaced_member = -1};
    for (int member = 0; member < size; member++)
        if (ranks[member] == comm->rank)
            team.rank = member;
    return team;
}

/* Nodes are in the order of their first members. Their numbers would not do: those of spawned jobs
 * differ from run to run, and so would the order of a reduction. Returns how many there are. */
static int find_node_indices(const struct comm *comm, int *node_indices)
{
    struct table first_members = {0};
    int count = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        int64_t node_number = node_of(comm, rank);
        const int *first = table_get(&first_members, KEY_OF(node_number));
        node_indices[rank] = first ? *first : count++;
        if (!first)
            table_put(&first_members, KEY_OF(node_number), &node_indices[rank]);
    }
    table_free(&first_members, NULL);
    return count;
}

static void find_teams(struct hierarchy *hierarchy, struct comm *comm)
{
    int *node_indices = memory_zeroed(comm->size, sizeof *node_indices);
    int node_count = find_node_indices(comm, node_indices);
    int *starts = memory_zeroed(node_count, sizeof *starts);
    for (int rank = 0; rank < comm->size; rank++)
        starts[node_indices[rank]]++;
    int own_node = node_indices[comm->rank];
    int on_own = starts[own_node];

    /* Each node's share is filled from its end, which leaves `starts` at the beginnings. */
    for (int i = 1; i < node_count; i++)
        starts[i] += starts[i - 1];
    int *ranks = memory_zeroed((size_t)comm->size + node_count, sizeof *ranks);
    for (int rank = comm->size - 1; rank >= 0; rank--)
        ranks[--starts[node_indices[rank]]] = rank;
    for (int i = 0; i < node_count; i++)
        ranks[comm->size + i] = ranks[starts[i]];

    hierarchy->ranks = ranks;
    hierarchy->node_indices = node_indices;
    hierarchy->by_node = team_make(comm, ranks, comm->size);
    hierarchy->node = team_make(comm, ranks + starts[own_node], on_own);
    hierarchy->leaders = team_make(comm, ranks + comm->size, node_count);
    free(starts);
}

static void destroy(struct comm *comm)
{
    struct hierarchy *hierarchy = hierarchy_of(comm);
    for (size_t i = 0; i < COUNT_OF(hierarchy->regions); i++)
        shm_region_destroy(hierarchy->regions[i]);
    free(hierarchy->ranks);
    free(hierarchy->node_indices);
    free(hierarchy);
}

struct hierarchy *hierarchy_create(struct comm *comm)
{
    static const struct comm_slot_hooks hooks = {.destroy = destroy};
    struct hierarchy *hierarchy = memory_zeroed(1, sizeof *hierarchy);
    if (spans_nodes(comm)) {
        find_teams(hierarchy, comm);
    } else {
        hierarchy->node = hierarchy->by_node = team_of(comm);
        hierarchy->leaders =
            (struct team){comm, 1, comm->rank == 0 ? 0 : -1, .replaced_member = -1};
    }
    comm->slots[COMM_SLOT_COLLECTIVES] = (struct comm_slot){hierarchy, &hooks};
    return hierarchy;
}

struct levels hierarchy_levels(const struct hierarchy *hierarchy, int root)
{
    const struct comm *comm = hierarchy->node.comm;
    struct levels levels = {.leaders = hierarchy->leaders};
    levels.root_leader = hierarchy->node_indices[root];
    levels.leaders.replaced_member = levels.root_leader;
    levels.leaders.replacement = root;
    if (levels.root_leader == hierarchy->node_indices[comm->rank]) {
        levels.leaders.rank = root == comm->rank ? levels.root_leader : -1;
        while (hierarchy->node.ranks[levels.node_root] != root)
            levels.node_root++;
    }
    return levels;
}
