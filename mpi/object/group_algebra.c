/* Groups that are made from other groups. */
#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/object/abi.h"
#include "mpi/object/checks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Distinct ranks of one group, in the order in which the user named them. */
struct selection {
    const struct group *group;
    bool *is_chosen; /* by rank; follows `peers` */
    int *peers;
    int count;
};

static struct selection select_from(const struct group *group)
{
    int *peers = memory_check(malloc(group->size * (sizeof(int) + sizeof(bool)) + 1));
    bool *is_chosen = memset(peers + group->size, false, group->size * sizeof(bool));
    return (struct selection){.group = group, .is_chosen = is_chosen, .peers = peers};
}

static int choose(struct selection *selection, int64_t rank, const char *name, int index)
{
    const struct group *group = selection->group;
    if (rank < 0 || rank >= group->size)
        return fail(MPI_ERR_RANK, "%s[%d] names rank %ld, but the group's size is %d", name, index,
                    (long)rank, group->size);
    if (selection->is_chosen[rank])
        return fail(MPI_ERR_RANK, "%s[%d] names rank %ld a second time", name, index, (long)rank);
    selection->is_chosen[rank] = true;
    selection->peers[selection->count++] = group_peer(group, (int)rank);
    return MPI_SUCCESS;
}

static int choose_ranks(struct selection *selection, int n, const int ranks[])
{
    int code = check_array(ranks, "ranks", n, "n");
    for (int i = 0; i < n && !code; i++)
        code = choose(selection, ranks[i], "ranks", i);
    return code;
}

static int choose_range(struct selection *selection, const int range[3], int index)
{
    int64_t first = range[0];
    int64_t last = range[1];
    int stride = range[2];
    if (stride == 0)
        return fail(MPI_ERR_ARG, "ranges[%d] has a stride of 0", index);
    if (stride > 0 ? first > last : first < last)
        return fail(MPI_ERR_ARG, "ranges[%d] never gets from %d to %d with a stride of %d", index,
                    range[0], range[1], stride);
    int code = MPI_SUCCESS;
    for (int64_t step = 0; step <= (last - first) / stride && !code; step++)
        code = choose(selection, first + step * stride, "ranges", index);
    return code;
}

static int choose_ranges(struct selection *selection, int n, int ranges[][3])
{
    int code = check_array(ranges, "ranges", n, "n");
    for (int i = 0; i < n && !code; i++)
        code = choose_range(selection, ranges[i], i);
    return code;
}

static void invert(struct selection *selection)
{
    selection->count = 0;
    for (int rank = 0; rank < selection->group->size; rank++)
        if (!selection->is_chosen[rank])
            selection->peers[selection->count++] = group_peer(selection->group, rank);
}

/* Ends SELECTION, and passes on CODE. */
static int finish_selection(struct selection *selection, int code, struct group **newgroup)
{
    if (!code)
        *newgroup = group_create_from(selection->group, selection->peers, selection->count);
    free(selection->peers);
    return code;
}

int mpi_group_incl(struct group *group, int n, const int ranks[], struct group **newgroup)
{
    struct selection selection = select_from(group);
    return finish_selection(&selection, choose_ranks(&selection, n, ranks), newgroup);
}

int mpi_group_excl(struct group *group, int n, const int ranks[], struct group **newgroup)
{
    struct selection selection = select_from(group);
    int code = choose_ranks(&selection, n, ranks);
    invert(&selection);
    return finish_selection(&selection, code, newgroup);
}

/* One valid range of a strided group is strided too, and so needs no list. Otherwise NULL. */
static struct group *take_strided(const struct group *group, const int range[3])
{
    int first = range[0];
    int last = range[1];
    int stride = range[2];
    if (group->members || MIN(first, last) < 0 || MAX(first, last) >= group->size || stride == 0 ||
        (stride > 0 ? first > last : first < last))
        return NULL;
    int size = (last - first) / stride + 1;
    return group_create_strided(group->session, group_peer(group, first),
                                size > 1 ? stride * group->stride : 1, size);
}

int mpi_group_range_incl(struct group *group, int n, int ranges[][3], struct group **newgroup)
{
    if (n == 1 && ranges && (*newgroup = take_strided(group, ranges[0])))
        return MPI_SUCCESS;
    struct selection selection = select_from(group);
    return finish_selection(&selection, choose_ranges(&selection, n, ranges), newgroup);
}

int mpi_group_range_excl(struct group *group, int n, int ranges[][3], struct group **newgroup)
{
    struct selection selection = select_from(group);
    int code = choose_ranges(&selection, n, ranges);
    invert(&selection);
    return finish_selection(&selection, code, newgroup);
}

/* Stores the members of GROUP that are in OTHER, or those that are not. Returns their number. */
static int filter(const struct group *group, const struct group *other, bool in_other, int *peers)
{
    int count = 0;
    for (int rank = 0; rank < group->size; rank++) {
        int peer = group_peer(group, rank);
        if ((group_rank_of(other, peer) != MPI_UNDEFINED) == in_other)
            peers[count++] = peer;
    }
    return count;
}

static struct group *create_filtered(const struct group *group, const struct group *other,
                                     bool in_other)
{
    int *peers = memory_resize(NULL, group->size, sizeof *peers);
    struct group *result = group_create_from(group, peers, filter(group, other, in_other, peers));
    free(peers);
    return result;
}

int mpi_group_intersection(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = create_filtered(group1, group2, true);
    return MPI_SUCCESS;
}

int mpi_group_difference(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = create_filtered(group1, group2, false);
    return MPI_SUCCESS;
}

struct group *group_union(const struct group *a, const struct group *b)
{
    int *peers = memory_resize(NULL, (size_t)a->size + b->size, sizeof *peers);
    for (int rank = 0; rank < a->size; rank++)
        peers[rank] = group_peer(a, rank);
    int count = a->size + filter(b, a, false, peers + a->size);
    struct group *result = group_create_from(a->size > 0 ? a : b, peers, count);
    free(peers);
    return result;
}

int mpi_group_union(struct group *group1, struct group *group2, struct group **newgroup)
{
    *newgroup = group_union(group1, group2);
    return MPI_SUCCESS;
}

int mpi_group_translate_ranks(struct group *group1, int n, const int ranks1[], struct group *group2,
                              int ranks2[])
{
    int code = check_array(ranks1, "ranks1", n, "n");
    if (code || (code = check_array(ranks2, "ranks2", n, "n")))
        return code;
    for (int i = 0; i < n; i++) {
        int rank = ranks1[i];
        if (rank == IN_ABI(MPI_PROC_NULL))
            ranks2[i] = rank;
        else if (rank >= 0 && rank < group1->size)
            ranks2[i] = group_rank_of(group2, group_peer(group1, rank));
        else
            return fail(MPI_ERR_RANK, "ranks1[%d] is %d, but the size of group1 is %d", i, rank,
                        group1->size);
    }
    return MPI_SUCCESS;
}
