#include "tests/mpi/rma/arena.h"

bool world_is_on_one_node(void)
{
    MPI_Comm node = node_comm();
    int node_size = size_of(node);
    MPI_Comm_free(&node);
    return node_size == size;
}

struct arena arena_create(enum flavor flavor, size_t bytes)
{
    struct arena arena = {.starts = case_allocate(size, sizeof *arena.starts)};
    MPI_Aint start = 0;
    if (flavor == CREATED) {
        arena.memory = case_allocate(bytes, 1);
        MPI_Win_create(arena.memory, (MPI_Aint)bytes, 1, MPI_INFO_NULL, WORLD, &arena.win);
    } else if (flavor == DYNAMIC) {
        arena.memory = case_allocate(bytes, 1);
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &arena.win);
        MPI_Win_attach(arena.win, arena.memory, (MPI_Aint)bytes);
        MPI_Get_address(arena.memory, &start);
    } else if (flavor == SHARED && world_is_on_one_node()) {
        MPI_Win_allocate_shared((MPI_Aint)bytes, 1, MPI_INFO_NULL, WORLD, &arena.memory,
                                &arena.win);
    } else {
        MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, WORLD, &arena.memory, &arena.win);
    }
    MPI_Allgather(&start, 1, MPI_AINT, arena.starts, 1, MPI_AINT, WORLD);
    return arena;
}

void arena_open(const struct arena *arena, enum synchronisation how)
{
    if (how == BY_FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, arena->win);
    } else if (how == BY_POST) {
        MPI_Group all;
        MPI_Win_get_group(arena->win, &all);
        MPI_Win_post(all, 0, arena->win);
        MPI_Win_start(all, 0, arena->win);
        MPI_Group_free(&all);
    } else if (how == BY_LOCK) {
        MPI_Barrier(WORLD);
        for (int target = 0; target < size; target++)
            MPI_Win_lock(MPI_LOCK_SHARED, target, 0, arena->win);
    } else {
        MPI_Barrier(WORLD);
        MPI_Win_lock_all(0, arena->win);
    }
}

void arena_close(const struct arena *arena, enum synchronisation how)
{
    if (how == BY_FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, arena->win);
    } else if (how == BY_POST) {
        MPI_Win_complete(arena->win);
        MPI_Win_wait(arena->win);
    } else if (how == BY_LOCK) {
        for (int target = 0; target < size; target++)
            MPI_Win_unlock(target, arena->win);
        MPI_Barrier(WORLD);
    } else {
        MPI_Win_unlock_all(arena->win);
        MPI_Barrier(WORLD);
    }
}
