/* Many origins at one place. */
#include "tests/mpi/rma/arena.h"

#include <pthread.h>

enum {
    TURNS = 60,
    COUNTERS = 3000, /* more than are accumulated at a time */
    THREADS = 3,
};

static void add_by_swapping(MPI_Win win, MPI_Aint disp)
{
    for (long expected = 0, found;; expected = found) {
        long next = expected + 1;
        MPI_Compare_and_swap(&next, &expected, &found, MPI_LONG, 0, disp, win);
        MPI_Win_flush_local(0, win);
        if (found == expected)
            return;
    }
}

CASE(every_kind_of_accumulate_is_atomic_with_the_others, 1)
{
    long *ones = case_allocate(COUNTERS, sizeof *ones);
    long *fetched = case_allocate(COUNTERS, sizeof *fetched);
    for (int i = 0; i < COUNTERS; i++)
        ones[i] = 1;
    MPI_Datatype every_other;
    MPI_Type_vector(COUNTERS / 2, 1, 2, MPI_LONG, &every_other);
    MPI_Type_commit(&every_other);
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, COUNTERS * sizeof(long));
        MPI_Aint disp = arena.starts[0];
        arena_open(&arena, BY_LOCK_ALL);
        for (int turn = 0; turn < TURNS; turn++) {
            MPI_Accumulate(ones, 1, MPI_LONG, 0, disp, 1, MPI_LONG, MPI_SUM, arena.win);
            MPI_Accumulate(ones, COUNTERS / 2, MPI_LONG, 0, disp, 1, every_other, MPI_SUM,
                           arena.win);
            MPI_Get_accumulate(ones, COUNTERS, MPI_LONG, fetched, COUNTERS, MPI_LONG, 0, disp,
                               COUNTERS, MPI_LONG, MPI_SUM, arena.win);
            long last;
            MPI_Fetch_and_op(ones, &last, MPI_LONG, 0, disp, MPI_SUM, arena.win);
            add_by_swapping(arena.win, disp);
            CHECK(last > fetched[0]);
        }
        arena_close(&arena, BY_LOCK_ALL);
        const long *counters = arena.memory;
        for (int i = 0; i < COUNTERS && rank == 0; i++)
            CHECK_EQUAL(counters[i], (i == 0 ? 5 : 2 - i % 2) * TURNS * size);
        MPI_Win_free(&arena.win);
    }
    MPI_Type_free(&every_other);
}

CASE(accumulates_of_one_origin_apply_in_order_without_a_flush, 1)
{
    enum {
        STEPS = 500
    };
    int target = next_rank();
    int *values = case_allocate(STEPS, sizeof *values);
    int *seen = case_allocate(STEPS, sizeof *seen);
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(int));
        MPI_Aint disp = arena.starts[target];
        arena_open(&arena, BY_LOCK_ALL);
        for (int i = 0; i < STEPS; i++) {
            values[i] = i + 1;
            MPI_Accumulate(&values[i], 1, MPI_INT, target, disp, 1, MPI_INT, MPI_REPLACE,
                           arena.win);
            MPI_Fetch_and_op(NULL, &seen[i], MPI_INT, target, disp, MPI_NO_OP, arena.win);
        }
        arena_close(&arena, BY_LOCK_ALL);
        for (int i = 0; i < STEPS; i++)
            CHECK_EQUAL(seen[i], i + 1);
        MPI_Win_free(&arena.win);
    }
}

CASE(pairs_with_padding_accumulate, 1)
{
    enum {
        PAIRS = 7000
    };
    struct pair {
        double value;
        int index;
    } *pairs = case_allocate(PAIRS, sizeof *pairs);
    for (int i = 0; i < PAIRS; i++)
        pairs[i] = (struct pair){i % size == rank ? 2 : 1, rank};
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, PAIRS * sizeof *pairs);
        arena_open(&arena, BY_FENCE);
        MPI_Accumulate(pairs, PAIRS, MPI_DOUBLE_INT, 0, arena.starts[0], PAIRS, MPI_DOUBLE_INT,
                       MPI_MAXLOC, arena.win);
        arena_close(&arena, BY_FENCE);
        const struct pair *best = arena.memory;
        for (int i = 0; i < PAIRS && rank == 0; i++)
            CHECK(best[i].value == 2 && best[i].index == i % size);
        MPI_Win_free(&arena.win);
    }
}

/* A writer leaves the two numbers equal, and a reader must never see them otherwise. */
CASE(an_exclusive_lock_keeps_all_others_out, 1)
{
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, 2 * sizeof(int));
        MPI_Aint disp = arena.starts[0];
        for (int turn = 0; turn < TURNS; turn++) {
            int pair[2];
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, arena.win);
            MPI_Get(pair, 2, MPI_INT, 0, disp, 2, MPI_INT, arena.win);
            MPI_Win_flush(0, arena.win);
            for (int i = 0; i < 2; i++) {
                pair[i]++;
                MPI_Put(&pair[i], 1, MPI_INT, 0, disp + i * (MPI_Aint)sizeof(int), 1, MPI_INT,
                        arena.win);
                MPI_Win_flush(0, arena.win);
            }
            MPI_Win_unlock(0, arena.win);

            MPI_Win_lock_all(0, arena.win);
            MPI_Get(pair, 2, MPI_INT, 0, disp, 2, MPI_INT, arena.win);
            MPI_Win_unlock_all(arena.win);
            CHECK_EQUAL(pair[0], pair[1]);
        }
        MPI_Barrier(WORLD);
        CHECK_EQUAL(*(int *)arena.memory, rank == 0 ? TURNS * size : 0);
        MPI_Win_free(&arena.win);
    }
}

CASE(a_waiting_writer_does_not_keep_readers_from_joining_readers, 3)
{
    struct arena arena = arena_create(ALLOCATED, sizeof(int));
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, arena.win);
    MPI_Barrier(WORLD);
    int value = 7;
    if (rank == 0) {
        MPI_Recv(&value, 1, MPI_INT, 2, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Win_unlock(0, arena.win);
        CHECK_EQUAL(value, 0);
    } else if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, arena.win);
        MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, arena.win);
        MPI_Win_unlock(0, arena.win);
    } else if (rank == 2) {
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, arena.win);
        MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, arena.win);
        MPI_Win_unlock(0, arena.win);
        MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
    }
    MPI_Win_free(&arena.win);
}

static void *count_at_every_target(void *argument)
{
    const struct arena *arena = argument;
    for (int turn = 0; turn < TURNS * size; turn++) {
        int target = turn % size;
        long before;
        MPI_Fetch_and_op(&(long){1}, &before, MPI_LONG, target, arena->starts[target], MPI_SUM,
                         arena->win);
        if (turn % 2)
            MPI_Win_flush(target, arena->win);
        else
            MPI_Win_flush_all(arena->win);
        CHECK(before >= turn / size);
    }
    return NULL;
}

THREADED_CASE(threads_share_a_window, 1)
{
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, sizeof(long));
        pthread_t threads[THREADS];
        arena_open(&arena, BY_LOCK_ALL);
        for (int i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, count_at_every_target, &arena) == 0);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
        arena_close(&arena, BY_LOCK_ALL);
        CHECK_EQUAL(*(long *)arena.memory, THREADS * TURNS * size);
        MPI_Win_free(&arena.win);
    }
}

CASE(bytes_accumulate_as_unsigned_chars, 1)
{
    struct arena arena = arena_create(ALLOCATED, 1);
    unsigned char operand = 200;
    arena_open(&arena, BY_FENCE);
    MPI_Accumulate(&operand, 1, MPI_BYTE, 0, 0, 1, MPI_BYTE, MPI_SUM, arena.win);
    arena_close(&arena, BY_FENCE);
    CHECK_EQUAL(*(unsigned char *)arena.memory, rank == 0 ? 200 * size % 256 : 0);
    MPI_Win_free(&arena.win);
}
