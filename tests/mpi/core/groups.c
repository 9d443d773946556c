/* Groups, against plain lists of ranks. */
#include "tests/mpi/case.h"

#include <string.h>

/* Ranks of WORLD, in an array with room for all. */
struct members {
    int *ranks;
    int count;
};

static MPI_Group world_group(void)
{
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    return group;
}

static struct members no_members(void)
{
    return (struct members){case_allocate(size, sizeof(int)), 0};
}

static int position_of(int wanted, struct members members)
{
    for (int i = 0; i < members.count; i++)
        if (members.ranks[i] == wanted)
            return i;
    return MPI_UNDEFINED;
}

static void add_new(struct members *members, int member)
{
    if (position_of(member, *members) == MPI_UNDEFINED)
        members->ranks[members->count++] = member;
}

static struct members random_members(void)
{
    struct members members = no_members();
    for (uint32_t draws = random_below(2 * size + 1); draws > 0; draws--)
        add_new(&members, (int)random_below(size));
    return members;
}

/* Frees GROUP. */
static void check_members(MPI_Group group, struct members expected)
{
    MPI_Group world = world_group();
    int found;
    MPI_Group_size(group, &found);
    CHECK_EQUAL(found, expected.count);
    MPI_Group_rank(group, &found);
    CHECK_EQUAL(found, position_of(rank, expected));
    for (int i = 0; i < size; i++) {
        MPI_Group_translate_ranks(world, 1, &i, group, &found);
        CHECK_EQUAL(found, position_of(i, expected));
    }
    CHECK((group == MPI_GROUP_EMPTY) == (expected.count == 0));
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
    MPI_Group_free(&world);
}

static void check_set_operations(MPI_Group world, struct members a, struct members b)
{
    struct members either = no_members();
    struct members both = no_members();
    struct members only_a = no_members();
    for (int i = 0; i < a.count; i++) {
        add_new(&either, a.ranks[i]);
        add_new(position_of(a.ranks[i], b) == MPI_UNDEFINED ? &only_a : &both, a.ranks[i]);
    }
    for (int i = 0; i < b.count; i++)
        add_new(&either, b.ranks[i]);

    MPI_Group left, right, result;
    MPI_Group_incl(world, a.count, a.ranks, &left);
    MPI_Group_incl(world, b.count, b.ranks, &right);
    MPI_Group_union(left, right, &result);
    check_members(result, either);
    MPI_Group_intersection(left, right, &result);
    check_members(result, both);
    MPI_Group_difference(left, right, &result);
    check_members(result, only_a);

    int expected = MPI_UNEQUAL;
    if (a.count == b.count && both.count == a.count)
        expected = memcmp(a.ranks, b.ranks, a.count * sizeof(int)) == 0 ? MPI_IDENT : MPI_SIMILAR;
    int verdict;
    MPI_Group_compare(left, right, &verdict);
    CHECK_EQUAL(verdict, expected);
    check_members(left, a);
    check_members(right, b);
}

CASE(groups_combine_as_ordered_sets, 1)
{
    MPI_Group world = world_group();
    for (int round = 0; round < 300; round++) {
        struct members first = random_members();
        check_set_operations(world, first, random_members());
    }
    MPI_Group_free(&world);
}

CASE(ranges_go_both_ways, 1)
{
    MPI_Group world = world_group();
    for (int round = 0; round < 100; round++) {
        int first = (int)random_below(size);
        int last = (int)random_below(size);
        int stride = (int)(1 + random_below(3)) * (last < first ? -1 : 1);
        struct members inside = no_members();
        struct members outside = no_members();
        for (int i = first; stride > 0 ? i <= last : i >= last; i += stride)
            add_new(&inside, i);
        for (int i = 0; i < size; i++)
            if (position_of(i, inside) == MPI_UNDEFINED)
                add_new(&outside, i);
        int ranges[1][3] = {{first, last, stride}};
        MPI_Group result;
        MPI_Group_range_incl(world, 1, ranges, &result);
        check_members(result, inside);
        MPI_Group_range_excl(world, 1, ranges, &result);
        check_members(result, outside);
        MPI_Group_excl(world, inside.count, inside.ranks, &result);
        check_members(result, outside);
    }
    MPI_Group_free(&world);
}

CASE(groups_refuse_bad_arguments, 1)
{
    MPI_Group world = world_group();
    MPI_Group result;
    int number;
    int twice[] = {0, 0};
    int still[1][3] = {{0, 0, 0}};
    int backwards[1][3] = {{1, 0, 1}};
    int endless[1][3] = {{0, INT32_MAX, 1}};
    CHECK_REFUSED(MPI_Group_incl(world, 1, &size, &result), MPI_ERR_RANK, "ranks[0]");
    CHECK(result == MPI_GROUP_NULL);
    CHECK_REFUSED(MPI_Group_excl(world, 2, twice, &result), MPI_ERR_RANK, "ranks[1]");
    CHECK_REFUSED(MPI_Group_incl(world, -1, twice, &result), MPI_ERR_ARG, "n is -1");
    CHECK_REFUSED(MPI_Group_incl(world, 1, NULL, &result), MPI_ERR_ARG, "ranks is NULL");
    CHECK_REFUSED(MPI_Group_range_incl(world, 1, still, &result), MPI_ERR_ARG, "ranges[0]");
    CHECK_REFUSED(MPI_Group_range_excl(world, 1, backwards, &result), MPI_ERR_ARG, "ranges[0]");
    CHECK_REFUSED(MPI_Group_range_incl(world, 1, endless, &result), MPI_ERR_RANK, "ranges[0]");
    CHECK_REFUSED(MPI_Group_translate_ranks(world, 1, &size, world, &number), MPI_ERR_RANK,
                  "ranks1[0]");
    CHECK_REFUSED(MPI_Group_size(MPI_GROUP_NULL, &number), MPI_ERR_GROUP, "MPI_GROUP_NULL");
    int nobody = MPI_PROC_NULL;
    MPI_Group_translate_ranks(world, 1, &nobody, world, &number);
    CHECK_EQUAL(number, MPI_PROC_NULL);
    MPI_Group_free(&world);
}
