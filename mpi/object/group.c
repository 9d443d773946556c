/* How groups are stored and searched. group_algebra.c makes them from one another. */
#include "mpi/object/group.h"

#include "base/hash.h"
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/errors.h"
#include "mpi/object/recycler.h"

#include <stdlib.h>
#include <string.h>

struct group_member {
    int peer;
    int rank;
};

static struct group empty = {.rank = MPI_UNDEFINED, .stride = 1};
static struct recycler recycler;

__attribute__((constructor)) static void predefine(void)
{
    object_predefine(&empty.object, OBJECT_GROUP, HANDLE_NUMBER(MPI_GROUP_EMPTY));
}

static void destroy(struct object *object)
{
    struct group *group = (struct group *)object;
    object_release(group->session);
    if (group->members) {
        free(group->members);
        free(atomic_load(&group->sorted));
    }
    recycler_give(&recycler, group);
}

struct group *group_create_strided(struct session *session, int first, int stride, int size)
{
    struct group *group = recycler_take(&recycler, sizeof *group);
    *group = (struct group){.size = size, .first = first, .stride = stride};
    object_init(&group->object, OBJECT_GROUP, destroy);
    group->session = object_retain(session);
    group->rank = group_rank_of(group, job.self.rank);
    return group;
}

struct group *group_create_run(struct session *session, int first, int size)
{
    return group_create_strided(session, first, 1, size);
}

static bool has_stride(const int *members, int size, int stride)
{
    for (int i = 1; i < size; i++)
        if (members[i] - members[i - 1] != stride)
            return false;
    return true;
}

struct group *group_create_from(const struct group *origin, const int *members, int size)
{
    if (size == 0)
        return &empty;
    int stride = size > 1 ? members[1] - members[0] : 1;
    struct group *group = group_create_strided(origin->session, members[0], stride, size);
    if (has_stride(members, size, stride))
        return group;
    group->members = memory_resize(NULL, size, sizeof *members);
    memcpy(group->members, members, size * sizeof *members);
    group->rank = MPI_UNDEFINED;
    for (int rank = 0; rank < size; rank++)
        if (members[rank] == job.self.rank)
            group->rank = rank;
    return group;
}

struct group *group_create(const int *members, int size)
{
    return group_create_from(&empty, members, size);
}

static int compare_peers(const void *a, const void *b)
{
    return ((const struct group_member *)a)->peer - ((const struct group_member *)b)->peer;
}

/* Threads may get here together, and under any lock. */
static const struct group_member *sorted_members(struct group *group)
{
    struct group_member *known = atomic_load(&group->sorted);
    if (known)
        return known;
    struct group_member *sorted = memory_resize(NULL, group->size, sizeof *sorted);
    for (int rank = 0; rank < group->size; rank++)
        sorted[rank] = (struct group_member){group->members[rank], rank};
    qsort(sorted, group->size, sizeof *sorted, compare_peers);
    if (atomic_compare_exchange_strong(&group->sorted, &known, sorted))
        return sorted;
    free(sorted);
    return known;
}

int group_rank_of(const struct group *group, int peer)
{
    if (!group->members) {
        int distance = peer - group->first;
        int rank = group->stride == 1 ? distance : distance / group->stride;
        bool is_member = rank >= 0 && rank < group->size && group_peer(group, rank) == peer;
        return is_member ? rank : MPI_UNDEFINED;
    }
    struct group_member wanted = {.peer = peer};
    const struct group_member *found = bsearch(&wanted, sorted_members((struct group *)group),
                                               group->size, sizeof wanted, compare_peers);
    return found ? found->rank : MPI_UNDEFINED;
}

int group_count_common(const struct group *a, const struct group *b)
{
    if (a == b)
        return a->size;
    int count = 0;
    for (int rank = 0; rank < a->size; rank++)
        count += group_rank_of(b, group_peer(a, rank)) != MPI_UNDEFINED;
    return count;
}

int group_compare(const struct group *a, const struct group *b)
{
    if (a->size != b->size)
        return MPI_UNEQUAL;
    for (int rank = 0; a != b && rank < a->size; rank++)
        if (group_peer(a, rank) != group_peer(b, rank))
            return group_count_common(a, b) == a->size ? MPI_SIMILAR : MPI_UNEQUAL;
    return MPI_IDENT;
}

uint64_t group_hash_member(const struct group *group, int rank)
{
    struct peer_name name = peer_name_of(group_peer(group, rank));
    return hash_add(name.job, name.rank);
}

uint64_t group_hash(const struct group *group)
{
    uint64_t hash = 0;
    for (int rank = 0; rank < group->size; rank++)
        hash = hash_add(hash, group_hash_member(group, rank));
    return hash;
}

bool group_is_domestic(const struct group *group)
{
    for (int rank = 0; peers_any_foreign() && rank < group->size; rank++)
        if (peer_is_foreign(group_peer(group, rank)))
            return false;
    return true;
}

int mpi_group_compare(struct group *group1, struct group *group2, int *result)
{
    *result = group_compare(group1, group2);
    return MPI_SUCCESS;
}

int mpi_group_free(struct group **group)
{
    if (!object_take_back(&(*group)->object))
        return fail(MPI_ERR_GROUP, "group has been freed");
    *group = NULL;
    return MPI_SUCCESS;
}
