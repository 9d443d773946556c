/* What a fence guarantees, although its members leave it at different times. */
#include "tests/mpi/rma/arena.h"

#include <pthread.h>
#include <unistd.h>

enum {
    LONGEST = 20000, /* ints: too many to be gathered with other operations */
};

/* Reads COUNT ints of TARGET's, right after a fence. */
static void read_after_fence(const struct arena *arena, int target, int *to, int count, bool locks)
{
    if (locks)
        MPI_Win_lock(MPI_LOCK_SHARED, target, 0, arena->win);
    MPI_Get(to, count, MPI_INT, target, arena->starts[target], count, MPI_INT, arena->win);
    if (locks)
        MPI_Win_unlock(target, arena->win);
    MPI_Win_fence(0, arena->win);
}

/* A member can leave a fence before another has applied what a third has put. */
CASE(an_epoch_sees_all_that_the_last_fence_has_completed, 2)
{
    enum {
        TURNS = 24
    };
    int *read = case_allocate(LONGEST, sizeof *read);
    for (enum flavor flavor = 0; flavor < SHARED; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int[LONGEST]));
        MPI_Win_fence(0, arena.win);
        for (int turn = 1; turn <= TURNS; turn++) {
            int written = (rank + 1 + (int)random_below(size - 1)) % size;
            int target = (rank + 1 + (int)random_below(size - 1)) % size;
            int count = random_below(2) ? 1 : LONGEST;
            bool locks = random_below(2);
            MPI_Put(&turn, 1, MPI_INT, written, arena.starts[written], 1, MPI_INT, arena.win);
            MPI_Win_fence(0, arena.win);
            CHECK_EQUAL(*(int *)arena.memory, turn);
            read_after_fence(&arena, target, read, count, locks);
            CHECK_EQUAL(read[0], turn);
        }
        MPI_Win_free(&arena.win);
    }
}

/* As in a halo exchange that goes one dimension at a time. The first int is a rank's own, and the
 * second is a copy of the next rank's. */
static void pass_on_through_windows(const struct arena *arena, int count)
{
    int *memory = arena->memory;
    int *read = case_allocate(count, sizeof *read);
    int target = next_rank();
    for (int turn = 1; turn <= 100; turn++) {
        memory[0] = turn;
        MPI_Win_fence(0, arena->win);
        MPI_Get(&memory[1], 1, MPI_INT, target, arena->starts[target], 1, MPI_INT, arena->win);
        MPI_Win_fence(0, arena->win);
        read_after_fence(arena, target, read, count, turn % 2);
        CHECK_EQUAL(read[1], turn);
    }
}

CASE(an_epoch_sees_what_the_last_one_has_got_into_a_window, 2)
{
    for (enum flavor flavor = 0; flavor < SHARED; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int[LONGEST]));
        pass_on_through_windows(&arena, 2);
        pass_on_through_windows(&arena, LONGEST);
        MPI_Win_free(&arena.win);
    }
}

/* Large blocks from MPI_Alloc_mem are mapped by the node's other ranks, and the heap is not. */
CASE(a_fence_completes_gets_into_mapped_memory_from_other_memory, 2)
{
    const MPI_Aint bytes = 1 << 20;
    void *block;
    MPI_Alloc_mem(bytes, MPI_INFO_NULL, &block);
    struct arena arena = {.memory = rank % 2 ? block : case_allocate(bytes, 1),
                          .starts = case_allocate(size, sizeof *arena.starts)};
    MPI_Win_create(arena.memory, bytes, 1, MPI_INFO_NULL, WORLD, &arena.win);
    pass_on_through_windows(&arena, 2);
    MPI_Win_free(&arena.win);
    MPI_Free_mem(block);
}

/* In a dynamic window, the late rank even attaches its memory only just before the fence. */
CASE(operations_wait_for_a_late_opening_fence, 2)
{
    int *values = case_allocate(LONGEST, sizeof *values);
    int target = next_rank();
    for (enum flavor flavor = 0; flavor < SHARED; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int[LONGEST]));
        int *memory = arena.memory;
        for (int turn = 1; turn <= 4; turn++) {
            int count = turn % 2 ? 1 : LONGEST;
            if (flavor == DYNAMIC)
                MPI_Win_detach(arena.win, memory);
            if (rank == turn / 2 % size)
                usleep(15000);
            if (flavor == DYNAMIC)
                MPI_Win_attach(arena.win, memory, sizeof(int[LONGEST]));
            memory[0] = values[0] = turn;
            MPI_Win_fence(MPI_MODE_NOPRECEDE, arena.win);
            if (turn == 1)
                MPI_Win_fence(MPI_MODE_NOPRECEDE, arena.win);
            MPI_Accumulate(values, count, MPI_INT, target, arena.starts[target], count, MPI_INT,
                           MPI_SUM, arena.win);
            MPI_Win_fence(MPI_MODE_NOSUCCEED, arena.win);
            CHECK_EQUAL(memory[0], 2 * turn);
        }
        MPI_Win_free(&arena.win);
    }
}

static void lag_at(int late_rank)
{
    if (rank == late_rank)
        usleep(3000);
}

/* Ranks that issue no operation like to give the assertions that are true of themselves alone. */
CASE(wrong_assertions_do_not_change_what_a_fence_completes, 2)
{
    for (enum flavor flavor = 0; flavor < SHARED; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int));
        for (int turn = 0; turn < 64; turn++) {
            /* Two bits of the turn for each: whether rank 0 gives it, and whether the others do. */
            int bits = rank == 0 ? turn : turn >> 1;
            int opening = bits & 1 ? MPI_MODE_NOPRECEDE : 0;
            int closing =
                (bits & 4 ? MPI_MODE_NOSUCCEED : 0) | (bits & 16 ? MPI_MODE_NOPRECEDE : 0);
            int value = turn + 1;
            MPI_Win_fence(opening, arena.win);
            MPI_Barrier(WORLD);
            if (rank == 0)
                MPI_Put(&value, 1, MPI_INT, 1, arena.starts[1], 1, MPI_INT, arena.win);
            MPI_Win_fence(closing, arena.win);
            CHECK_EQUAL(*(int *)arena.memory, rank == 1 ? value : 0);
        }
        MPI_Win_free(&arena.win);
    }
}

/* A rank that is early must not hold a lock while it waits for a late one, which wants it first. */
CASE(a_lock_may_follow_an_opening_fence, 2)
{
    for (enum flavor flavor = 0; flavor < SHARED; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int));
        for (int turn = 1; turn <= 2; turn++) {
            MPI_Win_fence(MPI_MODE_NOSUCCEED, arena.win);
            lag_at(1);
            if (rank == 1) {
                MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, arena.win);
                MPI_Win_unlock(0, arena.win);
            }
            *(int *)arena.memory = turn;
            MPI_Win_fence(MPI_MODE_NOPRECEDE, arena.win);
            int read = 0;
            if (turn == 1) {
                MPI_Win_lock_all(0, arena.win);
            } else {
                MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, arena.win);
                MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, arena.win);
            }
            MPI_Get(&read, 1, MPI_INT, 1, arena.starts[1], 1, MPI_INT, arena.win);
            if (turn == 1) {
                MPI_Win_unlock_all(arena.win);
            } else {
                MPI_Win_unlock(1, arena.win);
                MPI_Win_unlock(0, arena.win);
            }
            CHECK_EQUAL(read, turn);
        }
        MPI_Win_free(&arena.win);
    }
}

/* Programs count on this, although the fence has no epoch to end. */
CASE(a_fence_without_assertions_is_a_barrier, 2)
{
    for (enum flavor flavor = 0; flavor < SHARED; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int));
        int value = 1;
        MPI_Win_fence(MPI_MODE_NOSUCCEED, arena.win);
        lag_at(0);
        if (rank == 0) {
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, arena.win);
            MPI_Put(&value, 1, MPI_INT, 1, arena.starts[1], 1, MPI_INT, arena.win);
            MPI_Win_unlock(1, arena.win);
        }
        MPI_Win_fence(0, arena.win);
        CHECK_EQUAL(*(int *)arena.memory, rank == 1 ? value : 0);
        MPI_Win_free(&arena.win);
    }
}

/* The standard has requests only for passive targets, but other libraries accept them. */
CASE(a_request_completes_inside_an_active_epoch, 1)
{
    int target = next_rank();
    struct arena arena = arena_create(CREATED, sizeof(int));
    *(int *)arena.memory = rank;
    for (enum synchronisation how = BY_FENCE; how <= BY_POST; how++) {
        int read = -1;
        MPI_Request request;
        arena_open(&arena, how);
        MPI_Rget(&read, 1, MPI_INT, target, 0, 1, MPI_INT, arena.win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK_EQUAL(read, target);
        arena_close(&arena, how);
    }
    MPI_Win_free(&arena.win);
}

static void *put_between_fences(void *argument)
{
    const struct arena *arena = argument;
    int values[LONGEST] = {0};
    for (int turn = 1; turn <= 300; turn++) {
        values[0] = turn;
        MPI_Win_fence(0, arena->win);
        MPI_Put(values, LONGEST, MPI_INT, next_rank(), 0, LONGEST, MPI_INT, arena->win);
        MPI_Win_fence(0, arena->win);
        CHECK_EQUAL(*(int *)arena->memory, turn);
    }
    return NULL;
}

/* A thread that waits for its target to finish a fence must let the other thread finish one. */
THREADED_CASE(threads_use_fences_on_windows_of_their_own, 2)
{
    struct arena first = arena_create(CREATED, sizeof(int[LONGEST]));
    struct arena second = arena_create(CREATED, sizeof(int[LONGEST]));
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, put_between_fences, &second) == 0);
    put_between_fences(&first);
    pthread_join(thread, NULL);
    MPI_Win_free(&first.win);
    MPI_Win_free(&second.win);
}
