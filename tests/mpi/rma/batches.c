/* Operations that are gathered, and the ways by which they reach a target. */
#include "tests/mpi/rma/arena.h"

#include <unistd.h>

/* Each type has another stride, and there are more of them than either side remembers. */
CASE(many_small_operations_with_many_types, 1)
{
    enum {
        TYPES = 11,
        BLOCK = TYPES + 2,
        BLOCKS = 1500,
    };
    int target = next_rank();
    MPI_Datatype types[TYPES];
    for (int i = 0; i < TYPES; i++) {
        MPI_Type_vector(2, 1, i + 2, MPI_INT, &types[i]);
        MPI_Type_commit(&types[i]);
    }
    int(*fetched)[2] = case_allocate(BLOCKS, sizeof *fetched);
    const int added[2] = {1, 2};
    for (enum flavor flavor = 0; flavor < SHARED; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int[BLOCKS][BLOCK]));
        for (int how = 0; how < SYNCHRONISATION_COUNT; how++) {
            arena_open(&arena, how);
            for (size_t i = 0; i < BLOCKS; i++) {
                MPI_Datatype type = types[i / 3 % TYPES];
                MPI_Aint disp = disp_of(&arena, target, i * BLOCK);
                MPI_Accumulate(added, 2, MPI_INT, target, disp, 1, type, MPI_SUM, arena.win);
                MPI_Get_accumulate(added, 2, MPI_INT, fetched[i], 2, MPI_INT, target, disp, 1, type,
                                   MPI_SUM, arena.win);
            }
            arena_close(&arena, how);
            const int(*memory)[BLOCK] = arena.memory;
            for (size_t i = 0; i < BLOCKS; i++) {
                CHECK(fetched[i][0] == 2 * how + 1 && fetched[i][1] == 4 * how + 2);
                CHECK(memory[i][0] == 2 * how + 2 && memory[i][i / 3 % TYPES + 2] == 4 * how + 4);
            }
        }
        MPI_Win_free(&arena.win);
    }
    for (int i = 0; i < TYPES; i++)
        MPI_Type_free(&types[i]);
}

/* The target goes in and out of MPI, so that it takes some pieces itself and not others. The type
 * is too large for one batch. */
static void come_and_go(void)
{
    for (int done = false, turn = 0; !done; turn++) {
        if (turn % 1000 == 0)
            usleep(200);
        MPI_Iprobe(0, 0, WORLD, &done, MPI_STATUS_IGNORE);
    }
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
}

static void accumulate_in_turns(const struct arena *arena, int count)
{
    int *places = case_allocate(count, sizeof *places);
    int *values = case_allocate(count, sizeof *values);
    int *fetched = case_allocate(count, sizeof *fetched);
    for (int i = 0; i < count; i++) {
        places[i] = count - 1 - i;
        values[i] = i;
    }
    MPI_Aint disp = arena->starts[1];
    MPI_Win_lock_all(0, arena->win);
    for (int turn = 0; turn < 4; turn++) {
        MPI_Datatype backwards;
        MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &backwards);
        MPI_Type_commit(&backwards);
        MPI_Accumulate(values, count, MPI_INT, 1, disp, count, MPI_INT, MPI_REPLACE, arena->win);
        MPI_Accumulate(&turn, 1, MPI_INT, 1, disp, 1, MPI_INT, MPI_SUM, arena->win);
        MPI_Accumulate(values, count, MPI_INT, 1, disp, 1, backwards, MPI_SUM, arena->win);
        MPI_Get_accumulate(values, count / 2, MPI_INT, fetched, count, MPI_INT, 1, disp, count,
                           MPI_INT, MPI_SUM, arena->win);
        MPI_Win_flush(1, arena->win);
        for (int i = 0; i < count; i++)
            CHECK_EQUAL(fetched[i], count - 1 + (i == 0 ? turn : 0));
        MPI_Get(fetched, count, MPI_INT, 1, disp, 1, backwards, arena->win);
        MPI_Win_flush(1, arena->win);
        for (int i = 1; i < count; i++)
            CHECK_EQUAL(fetched[count - 1 - i], count - 1 + (i < count / 2 ? i : 0));
        MPI_Type_free(&backwards);
    }
    MPI_Win_unlock_all(arena->win);
}

CASE(accumulates_keep_their_order_while_the_target_comes_and_goes, 2)
{
    enum {
        LONGEST = 18001
    };
    struct arena arena = arena_create(CREATED, sizeof(int[LONGEST]));
    if (rank == 0) {
        accumulate_in_turns(&arena, 100);
        accumulate_in_turns(&arena, LONGEST);
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    } else if (rank == 1) {
        come_and_go();
    }
    MPI_Win_free(&arena.win);
}

static int fetch_own(const struct arena *arena)
{
    int value;
    MPI_Fetch_and_op(NULL, &value, MPI_INT, rank, arena->starts[rank], MPI_NO_OP, arena->win);
    MPI_Win_flush(rank, arena->win);
    return value;
}

CASE(an_operation_leaves_while_its_origin_waits_for_something_else, 2)
{
    struct arena arena = arena_create(CREATED, sizeof(int));
    const int one = 1;
    arena_open(&arena, BY_LOCK_ALL);
    if (rank == 0) {
        MPI_Accumulate(&one, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_SUM, arena.win);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        while (fetch_own(&arena) != one)
            continue;
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    }
    arena_close(&arena, BY_LOCK_ALL);
    MPI_Win_free(&arena.win);
}

/* The origin's view of the regions falls behind by a few changes, and by very many. */
CASE(regions_come_and_go, 1)
{
    enum {
        COUNT = 300
    };
    int target = next_rank();
    struct arena arena = arena_create(DYNAMIC, sizeof(int[COUNT]));
    int *memory = arena.memory;
    bool *is_attached = case_allocate(COUNT, sizeof *is_attached);
    MPI_Win_set_errhandler(arena.win, MPI_ERRORS_RETURN);
    CHECK(!MPI_Win_detach(arena.win, memory));
    arena_open(&arena, BY_LOCK_ALL);
    for (int turn = 0; turn < 12; turn++) {
        for (int changes = 1 << turn; changes > 0; changes--) {
            uint32_t i = random_below(COUNT);
            CHECK(!(is_attached[i] ? MPI_Win_detach(arena.win, &memory[i])
                                   : MPI_Win_attach(arena.win, &memory[i], sizeof(int))));
            is_attached[i] = !is_attached[i];
        }
        MPI_Barrier(WORLD);
        for (int tries = 0; tries < 10; tries++) {
            uint32_t i = random_below(COUNT - 1);
            int pair[2], class;
            int code = MPI_Get(pair, 2, MPI_INT, target, disp_of(&arena, target, i), 2, MPI_INT,
                               arena.win);
            MPI_Error_class(code ? code : MPI_Win_flush(target, arena.win), &class);
            CHECK_EQUAL(class, is_attached[i] && is_attached[i + 1] ? 0 : MPI_ERR_RMA_RANGE);
        }
        MPI_Barrier(WORLD);
    }
    arena_close(&arena, BY_LOCK_ALL);
    MPI_Win_free(&arena.win);
}

/* The access is cut into parts, and the last region is missing at first. */
CASE(one_access_reaches_many_regions, 1)
{
    enum {
        COUNT = 40000
    };
    int target = next_rank();
    struct arena arena = arena_create(DYNAMIC, sizeof(int[COUNT][2]));
    int(*memory)[2] = arena.memory;
    int *values = case_allocate(COUNT, sizeof *values);
    MPI_Datatype type;
    MPI_Type_vector(COUNT, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Win_set_errhandler(arena.win, MPI_ERRORS_RETURN);
    CHECK(!MPI_Win_detach(arena.win, memory));
    for (int i = 0; i < COUNT; i++) {
        values[i] = i;
        CHECK(!MPI_Win_attach(arena.win, memory[i * 7919L % COUNT], sizeof(int)));
    }
    CHECK(!MPI_Win_detach(arena.win, memory[COUNT - 1]));
    for (int turn = 0; turn < 2; turn++) {
        arena_open(&arena, BY_FENCE);
        int code = MPI_Accumulate(values, COUNT, MPI_INT, target, arena.starts[target], 1, type,
                                  MPI_SUM, arena.win);
        int later_code = MPI_Win_fence(MPI_MODE_NOSUCCEED, arena.win);
        CHECK_EQUAL(class_of(code ? code : later_code), turn ? MPI_SUCCESS : MPI_ERR_RMA_RANGE);
        for (int i = 0; i < COUNT; i++)
            CHECK(memory[i][0] == turn * i && memory[i][1] == 0);
        if (turn == 0)
            CHECK(!MPI_Win_attach(arena.win, memory[COUNT - 1], sizeof(int)));
    }
    MPI_Type_free(&type);
    CHECK(!MPI_Win_free(&arena.win));
}

/* Of a dynamic window, the target may be the first to know. */
CASE(the_end_of_an_active_epoch_reports_a_range_error, 1)
{
    struct arena arena = arena_create(DYNAMIC, sizeof(int));
    int target = next_rank();
    MPI_Aint beyond = disp_of(&arena, target, 1);
    MPI_Win_set_errhandler(arena.win, MPI_ERRORS_RETURN);
    arena_open(&arena, BY_FENCE);
    int code = MPI_Put(&target, 1, MPI_INT, target, beyond, 1, MPI_INT, arena.win);
    int later_code = MPI_Win_fence(MPI_MODE_NOSUCCEED, arena.win);
    CHECK_FAILS(code ? code : later_code, MPI_ERR_RMA_RANGE);
    arena_open(&arena, BY_POST);
    code = MPI_Put(&target, 1, MPI_INT, target, beyond, 1, MPI_INT, arena.win);
    later_code = MPI_Win_complete(arena.win);
    CHECK_FAILS(code ? code : later_code, MPI_ERR_RMA_RANGE);
    CHECK(!MPI_Win_wait(arena.win));
    CHECK(!MPI_Win_free(&arena.win));
}
