/* A window's memory, attributes, name, hints and error handler. */
#include "tests/mpi/rma/arena.h"

#include <string.h>

static void *attribute(MPI_Win win, int keyval)
{
    void *value;
    int found;
    MPI_Win_get_attr(win, keyval, &value, &found);
    CHECK(found);
    return value;
}

static bool has_hint(MPI_Win win, const char *key, const char *expected)
{
    MPI_Info info;
    MPI_Win_get_info(win, &info);
    bool result = info_has(info, key, expected);
    MPI_Info_free(&info);
    return result;
}

CASE(a_window_describes_itself, 1)
{
    const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC,
                           world_is_on_one_node() ? MPI_WIN_FLAVOR_SHARED
                                                  : MPI_WIN_FLAVOR_ALLOCATE};
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, 10 + rank);
        MPI_Win win = arena.win;
        CHECK(attribute(win, MPI_WIN_BASE) == (flavor == DYNAMIC ? MPI_BOTTOM : arena.memory));
        CHECK_EQUAL(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE), flavor == DYNAMIC ? 0 : 10 + rank);
        CHECK_EQUAL(*(int *)attribute(win, MPI_WIN_DISP_UNIT), 1);
        CHECK_EQUAL(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), flavors[flavor]);
        CHECK_EQUAL(*(int *)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MPI_Win_get_name(win, name, &length);
        CHECK_EQUAL(length, 0);
        MPI_Win_set_name(win, "halo ");
        MPI_Win_get_name(win, name, &length);
        CHECK(strcmp(name, "halo") == 0);
        MPI_Win_free(&win);
    }
}

CASE(a_displacement_counts_in_the_unit_of_its_target, 1)
{
    int *memory;
    MPI_Win win;
    int target = next_rank();
    MPI_Win_allocate((MPI_Aint)sizeof(int) * (rank + 2), (int)sizeof(int) * (rank + 1),
                     MPI_INFO_NULL, WORLD, &memory, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&(int){8}, 1, MPI_INT, target, 1, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(memory[rank + 1], 8);
    MPI_Win_free(&win);
}

static int count_deletion(MPI_Win win, int keyval, void *value, void *state)
{
    (void)win, (void)keyval, (void)state;
    ++*(int *)value;
    return MPI_SUCCESS;
}

CASE(attributes_of_a_window_are_deleted_with_it, 1)
{
    struct arena arena = arena_create(CREATED, 1);
    int keyval;
    int deletions = 0;
    MPI_Win_create_keyval(MPI_WIN_DUP_FN, count_deletion, &keyval, NULL);
    MPI_Win_set_attr(arena.win, keyval, &deletions);
    CHECK(attribute(arena.win, keyval) == &deletions);
    MPI_Win_delete_attr(arena.win, keyval);
    MPI_Win_set_attr(arena.win, keyval, &deletions);
    MPI_Win_free_keyval(&keyval);
    MPI_Win_free(&arena.win);
    CHECK_EQUAL(deletions, 2);
}

CASE(the_info_of_a_window_is_the_callers_own, 1)
{
    struct arena arena = arena_create(ALLOCATED, 1);
    MPI_Info info;
    MPI_Win_get_info(arena.win, &info);
    MPI_Info_set(info, "no_locks", "true");
    MPI_Info_set(info, "accumulate_ordering", "sideways");
    CHECK(has_hint(arena.win, "no_locks", "false"));
    MPI_Win_set_info(arena.win, info);
    CHECK(has_hint(arena.win, "no_locks", "true"));
    CHECK(has_hint(arena.win, "accumulate_ordering", "rar,raw,war,waw"));
    MPI_Win_free(&arena.win);
    MPI_Info_free(&info);
}

static MPI_Win blamed;

/* NOLINTNEXTLINE(readability-non-const-parameter): the standard gives the type. */
static void note_error(MPI_Win *win, int *code, ...)
{
    (void)code;
    blamed = *win;
}

CASE(a_window_does_not_inherit_the_handler_of_its_communicator, 1)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    struct arena arena = arena_create(CREATED, 1);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler handler;
    MPI_Win_get_errhandler(arena.win, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(arena.win, handler);
    MPI_Errhandler_free(&handler);
    CHECK_FAILS(MPI_Win_wait(arena.win), MPI_ERR_RMA_SYNC);
    CHECK(blamed == arena.win);
    blamed = MPI_WIN_NULL;
    MPI_Win_call_errhandler(arena.win, MPI_ERR_OTHER);
    CHECK(blamed == arena.win);
    MPI_Win_free(&arena.win);
}

static char *query(MPI_Win win, int target, MPI_Aint expected_size)
{
    MPI_Aint bytes;
    int unit;
    char *base;
    MPI_Win_shared_query(win, target, &bytes, &unit, &base);
    CHECK_EQUAL(bytes, expected_size);
    return base;
}

CASE(a_shared_window_is_contiguous_unless_told_otherwise, 1)
{
    MPI_Comm node = node_comm();
    int node_rank = rank_in(node);
    int node_size = size_of(node);
    for (int apart = 0; apart < 2; apart++) {
        MPI_Info info = info_with("alloc_shared_noncontig", apart ? "true" : "false");
        char *own;
        MPI_Win win;
        MPI_Win_allocate_shared(node_rank, 1, info, node, &own, &win);
        for (int i = 0; i < node_rank; i++)
            own[i] = (char)node_rank;
        MPI_Win_fence(0, win);
        for (int other = 1; other < node_size; other++) {
            char *base = query(win, other, other);
            CHECK_EQUAL(base[other - 1], other);
            CHECK(apart ? (uintptr_t)base % 64 == 0
                        : base == query(win, other - 1, other - 1) + other - 1);
        }
        CHECK((query(win, 0, 0) == NULL) == apart);
        query(win, MPI_PROC_NULL, node_size > 1);
        MPI_Win_free(&win);
        MPI_Info_free(&info);
    }
    MPI_Comm_free(&node);
}

CASE(other_windows_tell_what_loads_can_reach, 1)
{
    int target = next_rank();
    struct arena arena = arena_create(CREATED, 4);
    CHECK(query(arena.win, rank, 4) == arena.memory);
    query(arena.win, target, target == rank ? 4 : 0);
    query(arena.win, MPI_PROC_NULL, rank == 0 ? 4 : 0);
    MPI_Win_free(&arena.win);

    arena = arena_create(ALLOCATED, 4);
    *(int *)arena.memory = rank;
    MPI_Win_fence(0, arena.win);
    if (world_is_on_one_node())
        CHECK_EQUAL(*(int *)query(arena.win, target, 4), target);
    MPI_Win_free(&arena.win);
}

CASE(an_allocated_window_is_aligned_as_asked, 1)
{
    MPI_Info info = info_with("mpi_minimum_memory_alignment", "4194304");
    char *base;
    MPI_Win win;
    MPI_Win_allocate(3, 1, info, WORLD, &base, &win);
    CHECK_EQUAL((uintptr_t)base % 4194304, 0);
    base[2] = 1;
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

/* The last rank's memory is from malloc, so the window has both kinds. */
CASE(a_window_on_a_large_block_from_alloc_mem_is_mapped, 2)
{
    enum {
        BLOCK = 1 << 20,
        SKIPPED = 5001,
        USED = 9000
    };
    int target = next_rank();
    char *block;
    MPI_Win win;
    MPI_Alloc_mem(BLOCK, MPI_INFO_NULL, &block);
    char *memory = rank == size - 1 ? case_allocate(USED, 1) : block + SKIPPED;
    memory[0] = (char)rank;
    MPI_Win_create(memory, USED, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&(char){(char)target}, 1, MPI_CHAR, target, USED - 1, 1, MPI_CHAR, win);
    MPI_Win_fence(0, win);
    CHECK_EQUAL(memory[USED - 1], rank);
    if (world_is_on_one_node() && target != size - 1)
        CHECK_EQUAL(*query(win, target, USED), target);
    MPI_Win_free(&win);
    CHECK_EQUAL(memory[0], rank);
    MPI_Free_mem(block);
}
