/* When operations are complete, and what they do not have to wait for. */
#include "tests/mpi/rma/arena.h"
#include "tests/mpi/usage.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGE = 1 << 20
};

static bool is_filled_with(const char *bytes, size_t count, char value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, count - 1) == 0;
}

/* The first byte is written last. This races with the library's thread on purpose. */
__attribute__((no_sanitize("thread"), noinline)) static void
await_filling(const volatile char *memory, size_t length, char value)
{
    while (!memory[0])
        usleep(200);
    atomic_thread_fence(memory_order_acquire);
    for (size_t i = 0; i < length; i++)
        CHECK_EQUAL(memory[i], value);
}

CASE(passive_operations_complete_while_the_target_computes, 2)
{
    char *data = memset(case_allocate(LARGE, 1), 5, LARGE);
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, 1 + LARGE);
        MPI_Aint disp = arena.starts[1];
        if (rank == 0) {
            char *copy = case_allocate(LARGE, 1);
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, arena.win);
            MPI_Put(data, LARGE, MPI_BYTE, 1, disp + 1, LARGE, MPI_BYTE, arena.win);
            MPI_Win_flush(1, arena.win);
            MPI_Get(copy, LARGE, MPI_BYTE, 1, disp + 1, LARGE, MPI_BYTE, arena.win);
            MPI_Win_unlock(1, arena.win);
            CHECK(is_filled_with(copy, LARGE, 5));
            MPI_Win_lock_all(0, arena.win);
            MPI_Accumulate(data, 1, MPI_BYTE, 1, disp, 1, MPI_BYTE, MPI_BOR, arena.win);
            MPI_Win_unlock_all(arena.win);
        } else if (rank == 1) {
            await_filling(arena.memory, 1 + LARGE, 5);
        }
        MPI_Win_free(&arena.win);
    }
}

/* At first the target serves the origin itself, from inside the barrier. */
CASE(passive_operations_complete_after_the_target_has_left_mpi, 2)
{
    struct arena arena = arena_create(CREATED, 2);
    const char five = 5;
    char fetched;
    MPI_Win_lock_all(0, arena.win);
    for (int i = 0; i < 200 && rank == 0; i++) {
        MPI_Get(&fetched, 1, MPI_CHAR, 1, 1, 1, MPI_CHAR, arena.win);
        MPI_Win_flush(1, arena.win);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Put(&five, 1, MPI_CHAR, 1, 0, 1, MPI_CHAR, arena.win);
    MPI_Win_unlock_all(arena.win);
    if (rank == 1)
        await_filling(arena.memory, 1, five);
    MPI_Win_free(&arena.win);
}

CASE(flush_local_frees_the_buffer_and_flush_fills_the_target, 1)
{
    int target = next_rank();
    char *data = case_allocate(LARGE, 1);
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, LARGE);
        arena_open(&arena, BY_LOCK_ALL);
        for (char round = 1; round <= 2; round++) {
            memset(data, round, LARGE);
            MPI_Put(data, LARGE, MPI_BYTE, target, arena.starts[target], LARGE, MPI_BYTE,
                    arena.win);
            CHECK(!(round == 1 ? MPI_Win_flush_local(target, arena.win)
                               : MPI_Win_flush_local_all(arena.win)));
            memset(data, 0, LARGE);
            CHECK(!(round == 1 ? MPI_Win_flush(target, arena.win) : MPI_Win_flush_all(arena.win)));
            MPI_Barrier(WORLD);
            MPI_Win_sync(arena.win);
            CHECK(is_filled_with(arena.memory, LARGE, round));
            MPI_Barrier(WORLD);
        }
        arena_close(&arena, BY_LOCK_ALL);
        MPI_Win_free(&arena.win);
    }
}

CASE(freeing_a_window_completes_what_is_pending, 1)
{
    int target = next_rank();
    char *data = memset(case_allocate(LARGE, 1), 9, LARGE);
    struct arena arena = arena_create(CREATED, LARGE);
    MPI_Win_fence(0, arena.win);
    MPI_Put(data, LARGE, MPI_BYTE, target, 0, LARGE, MPI_BYTE, arena.win);
    MPI_Win_free(&arena.win);
    CHECK(arena.win == MPI_WIN_NULL);
    CHECK(is_filled_with(arena.memory, LARGE, 9));
}

CASE(an_operation_waits_for_the_post_and_test_for_the_complete, 2)
{
    struct arena arena = arena_create(ALLOCATED, sizeof(int));
    MPI_Group all, partner;
    MPI_Win_get_group(arena.win, &all);
    MPI_Group_incl(all, 1, (int[]){rank == 0}, &partner);
    if (rank == 0) {
        MPI_Win_start(partner, 0, arena.win);
        MPI_Put(&(int){3}, 1, MPI_INT, 1, 0, 1, MPI_INT, arena.win);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Win_complete(arena.win);
    } else if (rank == 1) {
        int done;
        usleep(10000);
        *(int *)arena.memory = -1;
        MPI_Win_post(partner, 0, arena.win);
        MPI_Win_test(arena.win, &done);
        CHECK(!done);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
        while (!done)
            MPI_Win_test(arena.win, &done);
        CHECK_EQUAL(*(int *)arena.memory, 3);
    }
    MPI_Group_free(&partner);
    MPI_Group_free(&all);
    MPI_Win_free(&arena.win);
}

/* The target leaves MPI between its post and its wait, and is asleep in the wait the second time.
 */
CASE(an_access_epoch_with_gets_ends_without_its_target, 2)
{
    struct arena arena = arena_create(CREATED, 2);
    char *memory = arena.memory;
    MPI_Group all, partner;
    MPI_Win_get_group(arena.win, &all);
    MPI_Group_incl(all, 1, (int[]){rank == 0}, &partner);
    for (char turn = 1; turn <= 2 && rank <= 1; turn++) {
        if (rank == 0) {
            char fetched = 0;
            MPI_Win_start(partner, 0, arena.win);
            MPI_Put(&turn, 1, MPI_CHAR, 1, 0, 1, MPI_CHAR, arena.win);
            MPI_Get(&fetched, 1, MPI_CHAR, 1, 1, 1, MPI_CHAR, arena.win);
            usleep(turn == 2 ? 30000 : 0);
            MPI_Win_complete(arena.win);
            CHECK_EQUAL(fetched, turn);
            continue;
        }
        memory[1] = turn;
        MPI_Win_post(partner, 0, arena.win);
        if (turn == 1)
            await_filling(memory, 1, turn);
        MPI_Win_wait(arena.win);
        CHECK_EQUAL(memory[0], turn);
    }
    MPI_Group_free(&partner);
    MPI_Group_free(&all);
    MPI_Win_free(&arena.win);
}

static bool is_stopped(int pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *file = fopen(text, "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strrchr(text, ')')[2] == 'T';
}

/* Rank 2 is stopped, thread and all. */
BARE_CASE(a_flush_waits_for_its_own_rank_alone)
{
    case_start_mpi();
    struct arena arena = arena_create(ALLOCATED, sizeof(int));
    int pid = getpid();
    MPI_Bcast(&pid, 1, MPI_INT, 2, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 2) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        raise(SIGSTOP);
    } else if (rank == 0) {
        MPI_Send(NULL, 0, MPI_INT, 2, 0, WORLD);
        while (!is_stopped(pid))
            usleep(1000);
        int fetched = -1;
        MPI_Win_lock_all(0, arena.win);
        MPI_Win_unlock_all(arena.win);
        MPI_Win_lock_all(0, arena.win);
        MPI_Fetch_and_op(&pid, &fetched, MPI_INT, 2, 0, MPI_SUM, arena.win);
        MPI_Put(&pid, 1, MPI_INT, 1, 0, 1, MPI_INT, arena.win);
        MPI_Win_flush_local(1, arena.win);
        MPI_Win_flush(1, arena.win);
        CHECK_EQUAL(fetched, -1);
        kill(pid, SIGCONT);
        MPI_Win_unlock_all(arena.win);
        CHECK_EQUAL(fetched, 0);
    }
    MPI_Barrier(WORLD);
    CHECK_EQUAL(*(int *)arena.memory, rank == 0 ? 0 : pid);
    MPI_Win_free(&arena.win);
    MPI_Finalize();
}

/* The target holds its own lock at first, so that nothing can be obeyed. */
BARE_CASE(a_flood_of_operations_is_held_back)
{
    enum {
        COUNT = 500,
        CALLS = 50000
    };
    case_start_mpi();
    struct arena arena = arena_create(ALLOCATED, sizeof(long[COUNT]));
    long ones[COUNT] = {1};
    long before = peak_kib();
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, arena.win);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        usleep(500000);
        MPI_Win_unlock(1, arena.win);
    } else {
        MPI_Win_lock_all(0, arena.win);
        for (int i = 0; i < CALLS; i++)
            MPI_Accumulate(ones, COUNT, MPI_LONG, 1, 0, COUNT, MPI_LONG, MPI_SUM, arena.win);
        MPI_Win_unlock_all(arena.win);
    }
    MPI_Barrier(WORLD);
    CHECK_EQUAL(*(long *)arena.memory, rank == 1 ? CALLS : 0);
    CHECK(peak_kib() - before < 48 << 10);
    MPI_Win_free(&arena.win);
    MPI_Finalize();
}

/* The thread ends by itself, and a later window gets another. */
BARE_CASE(count_the_threads_of_a_window)
{
    case_start_mpi();
    int before = count_threads();
    struct arena arena = arena_create(strcmp(case_argument, "created") ? ALLOCATED : CREATED, 8);
    printf("%d\n", count_threads() - before);
    MPI_Win_free(&arena.win);
    while (count_threads() > before)
        usleep(1000);
    arena = arena_create(CREATED, 1);
    arena_open(&arena, BY_LOCK);
    MPI_Put(&(char){4}, 1, MPI_CHAR, next_rank(), 0, 1, MPI_CHAR, arena.win);
    MPI_Win_flush_all(arena.win);
    await_filling(arena.memory, 1, 4);
    arena_close(&arena, BY_LOCK);
    MPI_Win_free(&arena.win);
    MPI_Finalize();
}

/* Rank 1 dies with the lock of rank 0. */
BARE_CASE(a_lost_member_of_a_window_is_an_error)
{
    case_start_mpi();
    struct arena arena = arena_create(ALLOCATED, 8);
    MPI_Win_set_errhandler(arena.win, MPI_ERRORS_RETURN);
    if (rank == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, arena.win);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, WORLD);
        raise(SIGKILL);
    }
    MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_FAILS(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, arena.win), MPI_ERR_PROC_ABORTED);
    CHECK_FAILS(MPI_Win_fence(0, arena.win), MPI_ERR_PROC_ABORTED);
    puts(case_error_text);
    fflush(stdout);
    _exit(0);
}
