/* Making, comparing and naming communicators. */
#include "tests/mpi/queries.h"

#include <pthread.h>

static int compare(MPI_Comm a, MPI_Comm b)
{
    int result;
    MPI_Comm_compare(a, b, &result);
    return result;
}

static MPI_Group group_of_parity(int parity)
{
    MPI_Group world, group;
    MPI_Comm_group(WORLD, &world);
    int ranges[1][3] = {{parity, size - 1, 2}};
    MPI_Group_range_incl(world, parity < size, ranges, &group);
    MPI_Group_free(&world);
    return group;
}

CASE(communicators_keep_their_messages_apart, 1)
{
    enum {
        COUNT = 9
    };
    MPI_Comm comms[COUNT];
    MPI_Group all;
    MPI_Request request;
    MPI_Comm_group(WORLD, &all);
    MPI_Comm_dup(WORLD, &comms[0]);
    MPI_Comm_dup(comms[0], &comms[1]);
    MPI_Comm_idup(WORLD, &comms[2], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(WORLD, 0, 0, &comms[3]);
    MPI_Comm_create(WORLD, all, &comms[4]);
    for (int i = 5; i < 7; i++) {
        MPI_Comm_create_group(WORLD, all, 7, &comms[i]);
        MPI_Comm_create_from_group(all, "same", MPI_INFO_NULL, MPI_ERRORS_ABORT, &comms[i + 2]);
    }
    MPI_Group_free(&all);

    int sent[COUNT];
    MPI_Request sends[COUNT];
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQUAL(compare(WORLD, comms[i]), MPI_CONGRUENT);
        sent[i] = i;
        MPI_Isend(&sent[i], 1, MPI_INT, (rank + 1) % size, 0, comms[i], &sends[i]);
    }
    for (int i = COUNT - 1; i >= 0; i--) {
        int got;
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQUAL(got, i);
        MPI_Comm_free(&comms[i]); /* with its send still pending */
    }
    for (int i = 0; i < COUNT; i++)
        MPI_Wait(&sends[i], MPI_STATUS_IGNORE);
}

CASE(split_orders_by_key_and_then_by_rank, 1)
{
    int *colors = case_allocate(size, sizeof(int));
    int *keys = case_allocate(size, sizeof(int));
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < size; i++) {
            colors[i] = random_below(4) == 0 ? MPI_UNDEFINED : (int)random_below(2) * INT32_MAX;
            keys[i] = ((int)random_below(3) - 1) * INT32_MAX;
        }
        MPI_Comm part;
        MPI_Comm_split(WORLD, colors[rank], keys[rank], &part);
        CHECK((part == MPI_COMM_NULL) == (colors[rank] == MPI_UNDEFINED));
        if (part == MPI_COMM_NULL)
            continue;
        int before = 0;
        int sum = 0;
        for (int i = 0; i < size; i++) {
            if (colors[i] != colors[rank])
                continue;
            sum += i;
            before += keys[i] < keys[rank] || (keys[i] == keys[rank] && i < rank);
        }
        CHECK_EQUAL(rank_in(part), before);
        CHECK_EQUAL(sum_over(part, rank), sum);
        MPI_Comm_free(&part);
    }
}

CASE(create_takes_disjoint_groups_and_leaves_others_out, 2)
{
    MPI_Group own = group_of_parity(rank % 2);
    MPI_Group even = group_of_parity(0);
    MPI_Comm half, evens, reversed;
    MPI_Comm_create(WORLD, own, &half);
    CHECK_EQUAL(rank_in(half), rank / 2);
    CHECK_EQUAL(sum_over(half, 1), (size + 1 - rank % 2) / 2);
    if (rank % 2 == 0) {
        MPI_Comm_create_group(WORLD, even, 0, &evens);
        CHECK_EQUAL(compare(half, evens), MPI_CONGRUENT);
        MPI_Comm_free(&evens);
    }
    MPI_Comm_create(WORLD, even, &evens);
    CHECK((evens == MPI_COMM_NULL) == rank % 2);
    MPI_Comm_split(WORLD, 0, -rank, &reversed);
    CHECK_EQUAL(sum_over(reversed, 1), size);
    CHECK_EQUAL(compare(WORLD, reversed), MPI_SIMILAR);
    CHECK_EQUAL(compare(WORLD, half), MPI_UNEQUAL);
    CHECK_EQUAL(compare(half, half), MPI_IDENT);
    if (evens != MPI_COMM_NULL)
        MPI_Comm_free(&evens);
    MPI_Comm_free(&half);
    MPI_Comm_free(&reversed);
    MPI_Group_free(&own);
    MPI_Group_free(&even);
}

/* Checks and frees an intercommunicator between the even and the odd ranks. */
static void check_parities(MPI_Comm inter)
{
    int remote_size;
    MPI_Comm_remote_size(inter, &remote_size);
    CHECK_EQUAL(remote_size, (size + rank % 2) / 2);
    CHECK_EQUAL(rank_in(inter), rank / 2);
    MPI_Group others = group_of_parity(1 - rank % 2);
    MPI_Group remote;
    int verdict;
    MPI_Comm_remote_group(inter, &remote);
    MPI_Group_compare(remote, others, &verdict);
    CHECK_EQUAL(verdict, MPI_IDENT);
    MPI_Group_free(&remote);
    MPI_Group_free(&others);
    CHECK_EQUAL(sum_over(inter, 1 + rank % 2), remote_size * (2 - rank % 2));

    MPI_Comm merged;
    MPI_Intercomm_merge(inter, rank % 2 == 0, &merged);
    CHECK_EQUAL(rank_in(merged), rank / 2 + (rank % 2 ? 0 : remote_size));
    MPI_Comm_free(&merged);
    MPI_Intercomm_merge(inter, true, &merged);
    CHECK_EQUAL(sum_over(merged, rank_in(merged)), size * (size - 1) / 2);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
}

CASE(intercommunicators_join_split_and_merge, 2)
{
    MPI_Group own = group_of_parity(rank % 2);
    MPI_Group other = group_of_parity(1 - rank % 2);
    MPI_Comm half, inter, made;
    MPI_Comm_create(WORLD, own, &half);
    MPI_Intercomm_create(half, 0, rank < 2 ? WORLD : MPI_COMM_NULL, 1 - rank % 2, 5, &inter);
    MPI_Comm_dup(inter, &made);
    CHECK_EQUAL(compare(inter, made), MPI_CONGRUENT);
    check_parities(made);
    MPI_Comm_create(inter, own, &made);
    check_parities(made);
    MPI_Intercomm_create_from_groups(own, size_of(half) - 1, other, size - size_of(half) - 1, "tag",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made);
    check_parities(made);

    MPI_Comm_split(inter, rank / 2, 0, &made);
    CHECK((made == MPI_COMM_NULL) == ((rank ^ 1) == size));
    if (made != MPI_COMM_NULL) {
        CHECK_EQUAL(sum_over(made, rank), rank ^ 1);
        MPI_Comm_free(&made);
    }
    check_parities(inter);

    /* Only the leaders can see this fault, and the others must not wait for them. */
    MPI_Comm_set_errhandler(half, MPI_ERRORS_RETURN);
    CHECK_REFUSED(MPI_Intercomm_create(half, 0, WORLD, size, 5, &made), MPI_ERR_RANK,
                  "remote_leader");
    MPI_Comm_free(&half);
    MPI_Group_free(&own);
    MPI_Group_free(&other);
}

/* The first group is 2, 0, 1, and the second has the other ranks in order. */
CASE(an_intercommunicator_joins_an_irregular_group_and_a_regular_one, 4)
{
    bool is_first = rank < 3;
    MPI_Comm own, inter;
    MPI_Comm_split(WORLD, is_first, rank == 2 ? -1 : rank, &own);
    MPI_Intercomm_create(own, 0, WORLD, is_first ? 3 : 2, 0, &inter);
    int *theirs = case_allocate(size, sizeof *theirs);
    MPI_Allgather(&rank, 1, MPI_INT, theirs, 1, MPI_INT, inter);
    for (int i = 0; i < (is_first ? size - 3 : 3); i++)
        CHECK_EQUAL(theirs[i], is_first ? 3 + i : (i + 2) % 3);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&own);
}

static MPI_Comm split_by(int type, const char *key, const char *value)
{
    MPI_Info info = info_with(key, value);
    MPI_Comm result;
    MPI_Comm_split_type(WORLD, type, 0, info, &result);
    MPI_Info_free(&info);
    return result;
}

CASE(split_type_follows_nodes_and_process_sets, 1)
{
    MPI_Comm node = node_comm();
    const struct {
        int type;
        const char *key;
        const char *value;
        MPI_Comm expected;
    } rows[] = {
        {MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "mpi_shared_memory", node},
        {MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "hwloc://Machine", node},
        {MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://WORLD", WORLD},
        {MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF", MPI_COMM_SELF},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        MPI_Comm made = split_by(rows[i].type, rows[i].key, rows[i].value);
        CHECK_EQUAL(compare(made, rows[i].expected), MPI_CONGRUENT);
        MPI_Comm_free(&made);
    }
    CHECK(split_by(MPI_COMM_TYPE_HW_GUIDED, "mpi_hw_resource_type", "teapot") == MPI_COMM_NULL);

    MPI_Comm part;
    int type = rank == 2 ? MPI_UNDEFINED : MPI_COMM_TYPE_HW_UNGUIDED;
    MPI_Comm_split_type(WORLD, type, 0, MPI_INFO_NULL, &part);
    if (part != MPI_COMM_NULL) {
        CHECK(rank != 2 && size_of(part) < size && size_of(part) <= size_of(node));
        MPI_Comm_free(&part);
    }
    MPI_Comm_free(&node);

    MPI_Info hardware;
    MPI_Get_hw_resource_info(&hardware);
    CHECK(info_has(hardware, "hwloc://Machine", "true"));
    MPI_Info_free(&hardware);
}

CASE(hints_and_names_are_kept_but_not_inherited, 1)
{
    MPI_Info info = info_with("mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "unknown", "true");
    MPI_Comm comm, copy;
    MPI_Comm_dup_with_info(WORLD, info, &comm);
    MPI_Info_free(&info);
    info = info_with("mpi_assert_memory_alloc_kinds", "system");
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
    MPI_Comm_set_name(comm, "mine  ");
    MPI_Comm_dup(comm, &copy);
    CHECK(comm_has_hint(comm, "mpi_assert_no_any_tag", "true"));
    CHECK(comm_has_hint(comm, "mpi_assert_memory_alloc_kinds", "system"));
    CHECK(comm_has_hint(comm, "unknown", NULL));
    CHECK(comm_has_hint(copy, "mpi_assert_no_any_tag", "false"));

    const MPI_Comm comms[] = {comm, copy, WORLD, MPI_COMM_NULL};
    const char *names[] = {"mine", "", "MPI_COMM_WORLD", "MPI_COMM_NULL"};
    for (int i = 0; i < 4; i++) {
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MPI_Comm_get_name(comms[i], name, &length);
        CHECK(strcmp(name, names[i]) == 0 && length == (int)strlen(name));
    }
    MPI_Comm_free(&comm);
    MPI_Comm_free(&copy);
}

CASE(a_nonblocking_duplicate_takes_its_hints_at_once, 1)
{
    MPI_Info info = info_with("mpi_assert_no_any_tag", "true");
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup_with_info(WORLD, info, &comm, &request);
    MPI_Info_free(&info);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(comm_has_hint(comm, "mpi_assert_no_any_tag", "true"));
    MPI_Comm_free(&comm);
}

CASE(communicators_refuse_bad_arguments, 2)
{
    MPI_Comm comm = WORLD;
    MPI_Group all;
    int number;
    MPI_Comm_group(WORLD, &all);
    CHECK_REFUSED(MPI_Comm_free(&comm), MPI_ERR_COMM, "comm is predefined");
    CHECK(comm == WORLD);
    CHECK_REFUSED(MPI_Comm_split(WORLD, -5, 0, &comm), MPI_ERR_ARG, "color is -5");
    CHECK_REFUSED(MPI_Comm_split_type(WORLD, -5, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG,
                  "split_type");
    CHECK_REFUSED(MPI_Comm_create(MPI_COMM_SELF, all, &comm), MPI_ERR_GROUP, "group");
    CHECK_REFUSED(MPI_Comm_create_group(WORLD, all, -7, &comm), MPI_ERR_TAG, "tag is -7");
    CHECK_REFUSED(MPI_Comm_remote_size(WORLD, &number), MPI_ERR_COMM, "comm is not an inter");
    CHECK_REFUSED(MPI_Intercomm_merge(WORLD, 0, &comm), MPI_ERR_COMM, "intercomm");
    CHECK_REFUSED(MPI_Intercomm_create(WORLD, size, WORLD, 0, 0, &comm), MPI_ERR_RANK,
                  "local_leader");
    CHECK_REFUSED(MPI_Comm_dup(WORLD, NULL), MPI_ERR_ARG, "newcomm is NULL");
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm stale = comm;
    MPI_Comm_free(&comm);
    CHECK_REFUSED(MPI_Comm_rank(stale, &number), MPI_ERR_COMM, "freed");
    MPI_Group_free(&all);
}

static void *make_communicators(void *parent)
{
    int is_main;
    MPI_Is_thread_main(&is_main);
    CHECK(!is_main);
    MPI_Group group;
    MPI_Comm_group(*(MPI_Comm *)parent, &group);
    for (int round = 0; round < 20; round++) {
        MPI_Comm copy, part, again;
        MPI_Comm_dup(*(MPI_Comm *)parent, &copy);
        MPI_Comm_create_group(copy, group, 0, &again);
        MPI_Comm_split(again, rank % 2, 0, &part);
        CHECK_EQUAL(sum_over(part, 1), (size + 1 - rank % 2) / 2);
        MPI_Comm_free(&copy);
        MPI_Comm_free(&again);
        MPI_Comm_free(&part);
    }
    MPI_Group_free(&group);
    return NULL;
}

THREADED_CASE(threads_make_communicators_at_once, 1)
{
    enum {
        THREADS = 3
    };
    int level;
    MPI_Query_thread(&level);
    CHECK_EQUAL(level, MPI_THREAD_MULTIPLE);
    MPI_Comm parents[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(WORLD, &parents[i]);
        CHECK(pthread_create(&threads[i], NULL, make_communicators, &parents[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&parents[i]);
    }
}
