/* What windows take from the process, and what a forked child gets of their memory. */
#include "tests/mpi/rma/arena.h"
#include "tests/mpi/usage.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SMALL = 1 << 20,
    LARGE = 1 << 28,
};

static void expect_success(pid_t child)
{
    int status;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    CHECK_EQUAL(status, 0);
}

/* It has a child of its own too, which must get what this one has written. */
static void write_as_child(volatile char *first, volatile char *last)
{
    CHECK(*first == 1 && *last == 1);
    *first = *last = 2;
    pid_t child = fork();
    if (child == 0)
        _exit(*first != 2 || *last != 2);
    expect_success(child);
}

/* The child frees a block from MPI_Alloc_mem, as its exit handlers may. */
static void let_a_child_write(char *memory, size_t length, bool is_block)
{
    volatile char *first = memory;
    volatile char *last = memory + length - 1;
    *first = *last = 1;
    pid_t child = fork();
    if (child == 0) {
        write_as_child(first, last);
        _exit(is_block ? MPI_Free_mem(memory) : 0);
    }
    expect_success(child);
    CHECK(*first == 1 && *last == 1);
}

static void expect_puts_to_arrive(MPI_Win win, const char *memory)
{
    MPI_Win_fence(0, win);
    MPI_Put(&(char){3}, 1, MPI_CHAR, next_rank(), 0, 1, MPI_CHAR, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(memory[0], 3);
}

static void fork_with_memory_of(MPI_Aint length)
{
    char *memory;
    MPI_Win win;
    MPI_Alloc_mem(length, MPI_INFO_NULL, &memory);
    let_a_child_write(memory, length, true);
    MPI_Win_create(memory, length, 1, MPI_INFO_NULL, WORLD, &win);
    let_a_child_write(memory, length, false);
    expect_puts_to_arrive(win, memory);
    MPI_Win_free(&win);
    MPI_Free_mem(memory);

    MPI_Win_allocate(length, 1, MPI_INFO_NULL, WORLD, &memory, &win);
    let_a_child_write(memory, length, false);
    expect_puts_to_arrive(win, memory);
    MPI_Win_free(&win);
}

/* Of the large ones, a fork must copy only the few pages that have been touched. */
BARE_CASE(a_forked_child_writes_to_memory_of_its_own)
{
    case_start_mpi();
    fork_with_memory_of(10);
    fork_with_memory_of(SMALL);
    long before = peak_kib();
    fork_with_memory_of(LARGE);
    CHECK(peak_kib() - before < LARGE / 2 / 1024);
    MPI_Finalize();
}

BARE_CASE(a_forked_child_writes_to_its_own_memory_beyond_a_limit_on_file_size)
{
    CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &(struct rlimit){SMALL, SMALL}), 0);
    case_start_mpi();
    fork_with_memory_of(9L * SMALL);
    MPI_Finalize();
}

BARE_CASE(a_forked_child_keeps_what_the_parent_overwrites_and_frees)
{
    case_start_mpi();
    char *memory;
    int go[2];
    MPI_Alloc_mem(LARGE, MPI_INFO_NULL, &memory);
    memory[0] = memory[LARGE - 1] = 1;
    CHECK_EQUAL(pipe(go), 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK_EQUAL(read(go[0], &(char){0}, 1), 1);
        _exit(memory[0] != 1 || memory[LARGE / 2] != 0 || memory[LARGE - 1] != 1);
    }
    memory[0] = memory[LARGE / 2] = memory[LARGE - 1] = 2;
    MPI_Free_mem(memory);
    CHECK_EQUAL(write(go[1], "", 1), 1);
    expect_success(child);
    MPI_Finalize();
}

/* The memory of a freed window may be used again, also with another layout. */
CASE(an_allocated_window_starts_zeroed, 1)
{
    for (int turn = 0; turn < 6; turn++) {
        size_t bytes = (rank + turn / 2) % size ? 100000 : 7;
        struct arena arena = arena_create(turn % 2 ? SHARED : ALLOCATED, bytes);
        char *memory = arena.memory;
        CHECK(memory[0] == 0 && memcmp(memory, memory + 1, bytes - 1) == 0);
        memset(memory, 1, bytes);
        MPI_Win_free(&arena.win);
    }
}

/* Each one starts and ends the thread that serves other nodes. */
static long heap_after_windows_and_files(int count)
{
    for (int i = 0; i < count; i++) {
        int cell = 0;
        MPI_Win win;
        MPI_File file;
        MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &win);
        expect_puts_to_arrive(win, (char *)&cell);
        MPI_Win_free(&win);
        CHECK_EQUAL(MPI_File_open(WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file), 0);
        MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
    return heap_bytes();
}

BARE_CASE(windows_and_files_leave_nothing_behind)
{
    enum {
        COUNT = 1000
    };
    case_start_mpi();
    long before = heap_after_windows_and_files(COUNT / 10);
    int descriptors = count_descriptors();
    CHECK(heap_after_windows_and_files(COUNT) - before < 16L * COUNT);
    /* The thread for background sends may have started, and a crossed connection have closed. */
    CHECK(count_descriptors() <= descriptors + 2);
    MPI_Finalize();
}

/* For ranks that are each on a node of their own, and a low limit on open files. */
BARE_CASE(all_ranks_reach_all_windows)
{
    case_start_mpi();
    const int one = 1;
    int *sum;
    MPI_Win win;
    MPI_Win_allocate(sizeof *sum, 1, MPI_INFO_NULL, WORLD, &sum, &win);
    *sum = 0;
    MPI_Alltoall(case_allocate(size, 1000), 1000, MPI_CHAR, case_allocate(size, 1000), 1000,
                 MPI_CHAR, WORLD);
    MPI_Win_fence(0, win);
    for (int target = 0; target < size; target++)
        MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(*sum, size);
    MPI_Win_free(&win);
    MPI_Finalize();
}
