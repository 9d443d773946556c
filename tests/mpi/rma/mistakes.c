/* Calls that must fail, and leave the window as it was. */
#include "tests/mpi/rma/arena.h"

static struct arena create_forgiving(enum flavor flavor, size_t bytes)
{
    struct arena arena = arena_create(flavor, bytes);
    MPI_Win_set_errhandler(arena.win, MPI_ERRORS_RETURN);
    return arena;
}

CASE(calls_outside_an_epoch_fail, 1)
{
    int target = next_rank();
    int value = 1;
    int other;
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = create_forgiving(flavor, sizeof value);
        MPI_Win win = arena.win;
        MPI_Aint disp = arena.starts[target];
        for (enum synchronisation how = 0; how < SYNCHRONISATION_COUNT; how++) {
            arena_open(&arena, how);
            arena_close(&arena, how);
            CHECK_FAILS(MPI_Put(&value, 1, MPI_INT, target, disp, 1, MPI_INT, win),
                        MPI_ERR_RMA_SYNC);
        }
        CHECK_FAILS(MPI_Get(&value, 1, MPI_INT, target, disp, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Accumulate(&value, 1, MPI_INT, target, disp, 1, MPI_INT, MPI_SUM, win),
                    MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Fetch_and_op(&value, &other, MPI_INT, target, disp, MPI_SUM, win),
                    MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Compare_and_swap(&value, &value, &other, MPI_INT, target, disp, win),
                    MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Win_flush(target, win), MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Win_flush_local_all(win), MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Win_unlock(target, win), MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
        CHECK_FAILS(MPI_Win_test(win, &other), MPI_ERR_RMA_SYNC);
        MPI_Barrier(WORLD);
        CHECK_EQUAL(*(int *)arena.memory, 0);
        CHECK(!MPI_Win_free(&win));
    }
}

CASE(epochs_do_not_mix, 2)
{
    struct arena arena = create_forgiving(ALLOCATED, sizeof(int));
    MPI_Win win = arena.win;
    int target = next_rank();
    CHECK(!MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
    CHECK_FAILS(MPI_Put(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_start(MPI_GROUP_EMPTY, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_FAILS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    CHECK(!MPI_Win_unlock(rank, win));

    CHECK(!MPI_Win_fence(0, win));
    CHECK(!MPI_Put(&rank, 1, MPI_INT, target, 0, 1, MPI_INT, win));
    CHECK_FAILS(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win), MPI_ERR_RMA_SYNC);
    CHECK(!MPI_Win_fence(0, win));
    CHECK(!MPI_Put(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win));
    CHECK(!MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, MPI_MODE_NOCHECK, win));
    CHECK(!MPI_Win_unlock(rank, win));
    CHECK(!MPI_Win_free(&win));
}

/* Of a dynamic window, the target may be the first to know. */
static int or_flush(int code, int target, MPI_Win win)
{
    return code ? code : MPI_Win_flush(target, win);
}

CASE(an_access_out_of_range_changes_nothing, 1)
{
    enum {
        COUNT = 40000
    };
    int target = next_rank();
    int *data = case_allocate(COUNT, sizeof *data);
    for (int i = 0; i < COUNT; i++)
        data[i] = 1;
    MPI_Datatype backwards;
    MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
    MPI_Type_commit(&backwards);
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = create_forgiving(flavor, sizeof(int[COUNT]));
        MPI_Win win = arena.win;
        MPI_Aint start = arena.starts[target];
        arena_open(&arena, BY_LOCK_ALL);
        for (int count = 1; count <= COUNT; count *= 200) {
            MPI_Aint disp = start + (COUNT - count) * (MPI_Aint)sizeof(int) + 1;
            int code = MPI_Put(data, count, MPI_INT, target, disp, count, MPI_INT, win);
            CHECK_FAILS(or_flush(code, target, win), MPI_ERR_RMA_RANGE);
            code = MPI_Accumulate(data, count, MPI_INT, target, disp, count, MPI_INT, MPI_SUM, win);
            CHECK_FAILS(or_flush(code, target, win), MPI_ERR_RMA_RANGE);
            MPI_Request request;
            code = MPI_Rget(data, count, MPI_INT, target, disp, count, MPI_INT, win, &request);
            CHECK_FAILS(code ? code : MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
        }
        CHECK_FAILS(
            or_flush(MPI_Put(data, 2, MPI_INT, target, start, 1, backwards, win), target, win),
            MPI_ERR_RMA_RANGE);
        CHECK_FAILS(
            or_flush(MPI_Put(data, 1, MPI_INT, target, INTPTR_MAX, 1, MPI_INT, win), target, win),
            MPI_ERR_RMA_RANGE);
        CHECK(!MPI_Win_unlock_all(win));
        MPI_Barrier(WORLD);
        for (int i = 0; i < COUNT; i++)
            CHECK(((int *)arena.memory)[i] == 0 && data[i] == 1);
        CHECK(!MPI_Win_free(&win));
    }
    MPI_Type_free(&backwards);
}

CASE(only_attached_memory_can_be_reached, 1)
{
    int target = next_rank();
    struct arena arena = create_forgiving(DYNAMIC, 3 * sizeof(int));
    MPI_Win win = arena.win;
    MPI_Aint disp = arena.starts[target];
    int *memory = arena.memory;
    int data[] = {1, 2, 3};
    MPI_Datatype ends;
    MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
    MPI_Type_commit(&ends);
    CHECK_FAILS(MPI_Win_attach(win, memory + 1, 1), MPI_ERR_RMA_ATTACH);
    CHECK_FAILS(MPI_Win_detach(win, memory + 1), MPI_ERR_BASE);
    arena_open(&arena, BY_LOCK_ALL);
    CHECK(!or_flush(MPI_Get(data, 1, MPI_INT, target, disp, 1, MPI_INT, win), target, win));
    MPI_Barrier(WORLD);
    CHECK(!MPI_Win_detach(win, memory));
    CHECK(!MPI_Win_attach(win, memory + 2, sizeof(int)));
    CHECK(!MPI_Win_attach(win, memory, sizeof(int)));
    MPI_Barrier(WORLD);
    CHECK_FAILS(or_flush(MPI_Put(data, 3, MPI_INT, target, disp, 3, MPI_INT, win), target, win),
                MPI_ERR_RMA_RANGE);
    CHECK(!or_flush(MPI_Put(data + 1, 2, MPI_INT, target, disp, 1, ends, win), target, win));
    arena_close(&arena, BY_LOCK_ALL);
    CHECK(memory[0] == 2 && memory[1] == 0 && memory[2] == 3);
    MPI_Type_free(&ends);
    CHECK(!MPI_Win_free(&win));
}

CASE(bad_arguments_of_one_sided_calls_are_refused, 1)
{
    struct arena arena = create_forgiving(ALLOCATED, 16);
    MPI_Win win = arena.win;
    int two[2] = {0};
    double real = 0;
    CHECK_FAILS(MPI_Win_lock(0, 0, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_FAILS(MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win), MPI_ERR_RANK);
    CHECK_FAILS(MPI_Win_lock_all(MPI_MODE_NOPUT, win), MPI_ERR_ASSERT);
    CHECK_FAILS(MPI_Win_fence(MPI_MODE_NOCHECK, win), MPI_ERR_ASSERT);
    CHECK_FAILS(MPI_Win_attach(win, two, 4), MPI_ERR_RMA_FLAVOR);
    CHECK_FAILS(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
    arena_open(&arena, BY_FENCE);
    CHECK(!MPI_Put(two, 1, MPI_INT, MPI_PROC_NULL, 99, 1, MPI_INT, win));
    CHECK_FAILS(MPI_Put(two, 1, MPI_INT, size, 0, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_FAILS(MPI_Put(two, 1, MPI_INT, 0, -1, 1, MPI_INT, win), MPI_ERR_DISP);
    CHECK_FAILS(MPI_Put(two, 2, MPI_INT, 0, 0, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_FAILS(MPI_Get(two, 1, MPI_INT, 0, 0, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_FAILS(MPI_Accumulate(two, 2, MPI_INT, 0, 0, 1, MPI_DOUBLE, MPI_SUM, win), MPI_ERR_TYPE);
    CHECK_FAILS(MPI_Accumulate(&real, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, MPI_BOR, win),
                MPI_ERR_OP);
    CHECK_FAILS(MPI_Fetch_and_op(NULL, two, MPI_INT, 0, 0, MPI_SUM, win), MPI_ERR_BUFFER);
    CHECK_FAILS(MPI_Compare_and_swap(&real, &real, two, MPI_DOUBLE, 0, 0, win), MPI_ERR_TYPE);
    CHECK_FAILS(MPI_Get_accumulate(two, 1, MPI_DATATYPE_NULL, two + 1, 1, MPI_INT, 0, 0, 1, MPI_INT,
                                   MPI_SUM, win),
                MPI_ERR_TYPE);
    CHECK(!MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, two, 1, MPI_INT, 0, 0, 1, MPI_INT,
                              MPI_NO_OP, win));
    arena_close(&arena, BY_FENCE);
    CHECK(!MPI_Win_free(&win));
}

CASE(a_window_that_one_rank_cannot_make_fails_at_all, 1)
{
    bool is_last = rank == size - 1;
    MPI_Win win;
    void *base;
    CHECK_FAILS(MPI_Win_create(&base, is_last ? -1 : 1, 1, MPI_INFO_NULL, WORLD, &win),
                MPI_ERR_SIZE);
    CHECK_FAILS(MPI_Win_create(&base, 1, !is_last, MPI_INFO_NULL, WORLD, &win), MPI_ERR_DISP);
    CHECK_FAILS(MPI_Win_allocate((MPI_Aint)is_last << 50, 1, MPI_INFO_NULL, WORLD, &base, &win),
                MPI_ERR_NO_MEM);
    if (!world_is_on_one_node())
        CHECK_FAILS(MPI_Win_allocate_shared(1, 1, MPI_INFO_NULL, WORLD, &base, &win),
                    MPI_ERR_RMA_SHARED);
    CHECK(win == MPI_WIN_NULL);
}

/* Packets name operations and datatypes by the core's numbers, which no ABI changes. */
BARE_CASE(a_window_may_span_the_two_abis)
{
    case_start_mpi();
    int *base;
    MPI_Win win;
    MPI_Win_allocate(sizeof *base, sizeof *base, MPI_INFO_NULL, WORLD, &base, &win);
    *base = 10;
    MPI_Win_fence(0, win);
    int own = rank + 2;
    MPI_Accumulate(&own, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, MPI_PROD, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(*base, 10 * (3 - rank));
    MPI_Win_free(&win);
    MPI_Finalize();
}
