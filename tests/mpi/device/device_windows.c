/* One-sided operations with origins and windows on the device. */
#include "tests/mpi/device/gpu.h"

struct window {
    MPI_Win win;
    void *memory;
    MPI_Aint target; /* the displacement of the next rank's memory */
    bool is_dynamic;
};

static struct window open_window(enum place place, size_t length, bool is_dynamic)
{
    struct window window = {.memory = gpu_zeros(place, length), .is_dynamic = is_dynamic};
    if (!is_dynamic) {
        MPI_Win_create(window.memory, (MPI_Aint)length, 1, MPI_INFO_NULL, WORLD, &window.win);
        return window;
    }
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window.win);
    MPI_Win_attach(window.win, window.memory, (MPI_Aint)length);
    MPI_Get_address(window.memory, &window.target);
    MPI_Sendrecv_replace(&window.target, 1, MPI_AINT, previous_rank(), 0, next_rank(), 0, WORLD,
                         MPI_STATUS_IGNORE);
    return window;
}

static void close_window(struct window *window)
{
    MPI_Barrier(WORLD);
    if (window->is_dynamic)
        MPI_Win_detach(window->win, window->memory);
    MPI_Win_free(&window->win);
    gpu_free_all();
}

static void put_add_and_get(enum place origin, enum place target, int count, bool is_dynamic)
{
    size_t length = count * sizeof(int);
    struct window window = open_window(target, length, is_dynamic);
    const void *out = gpu_copy_of(origin, ints_from(rank, 1, count), length);
    void *in = gpu_zeros(origin, length);
    MPI_Win_fence(0, window.win);
    MPI_Put(out, count, MPI_INT, next_rank(), window.target, count, MPI_INT, window.win);
    MPI_Win_fence(0, window.win);
    CHECK(gpu_holds(window.memory, ints_from(previous_rank(), 1, count), length));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.win);

    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, window.win);
    MPI_Get_accumulate(out, count, MPI_INT, in, count, MPI_INT, next_rank(), window.target, count,
                       MPI_INT, MPI_SUM, window.win);
    MPI_Win_flush(next_rank(), window.win);
    CHECK(gpu_holds(in, ints_from(rank, 1, count), length));
    MPI_Accumulate(out, count, MPI_INT, next_rank(), window.target, count, MPI_INT, MPI_SUM,
                   window.win);
    MPI_Win_flush(next_rank(), window.win);
    MPI_Get(in, count, MPI_INT, next_rank(), window.target, count, MPI_INT, window.win);
    MPI_Win_unlock(next_rank(), window.win);
    CHECK(gpu_holds(in, ints_from(3 * rank, 3, count), length));
    close_window(&window);
}

CASE(an_origin_may_be_on_the_device, 1)
{
    put_add_and_get(ON_DEVICE, ON_HOST, 3, false);
    put_add_and_get(ON_DEVICE, ON_HOST, 300001, false);
}

CASE(a_window_may_be_on_the_device, 1)
{
    put_add_and_get(ON_HOST, ON_DEVICE, 3, false);
    put_add_and_get(ON_DEVICE, ON_DEVICE, 300001, false);
    put_add_and_get(MANAGED, MANAGED, 1001, false);
    put_add_and_get(ON_HOST, rank == 0 ? ON_DEVICE : ON_HOST, 1001, false);
}

CASE(device_memory_may_be_attached_to_a_window, 1)
{
    put_add_and_get(ON_HOST, ON_DEVICE, 3, true);
    put_add_and_get(ON_DEVICE, ON_DEVICE, 70001, true);
}

CASE(a_strided_put_leaves_the_gaps_of_a_device_window, 1)
{
    enum {
        COUNT = 5001,
        LENGTH = COUNT * sizeof(int)
    };
    struct window window = open_window(ON_DEVICE, LENGTH, false);
    const void *out = gpu_copy_of(ON_DEVICE, ints_from(1, 1, COUNT), LENGTH);
    int *expected = case_allocate(COUNT, sizeof *expected);
    for (int i = 0; i < COUNT; i += 3)
        expected[i] = 1 + i;
    MPI_Datatype thirds;
    MPI_Type_vector(COUNT / 3, 1, 3, MPI_INT, &thirds);
    MPI_Type_commit(&thirds);
    MPI_Win_fence(0, window.win);
    MPI_Put(out, 1, thirds, next_rank(), 0, 1, thirds, window.win);
    MPI_Win_fence(0, window.win);
    CHECK(gpu_holds(window.memory, expected, LENGTH));
    MPI_Type_free(&thirds);
    close_window(&window);
}

CASE(operations_on_a_device_window_are_atomic, 1)
{
    enum {
        ROUNDS = 50
    };
    struct window window = open_window(ON_DEVICE, 2 * sizeof(int), false);
    const int *numbers = gpu_copy_of(ON_DEVICE, (int[]){0, 1}, 2 * sizeof(int));
    void *before = gpu_zeros(ON_DEVICE, sizeof(int));
    MPI_Win_lock_all(0, window.win);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Fetch_and_op(&numbers[1], before, MPI_INT, 0, 0, MPI_SUM, window.win);
        MPI_Win_flush(0, window.win);
    }
    MPI_Compare_and_swap(&numbers[1], &numbers[0], before, MPI_INT, 0, sizeof(int), window.win);
    MPI_Win_unlock_all(window.win);
    CHECK_EQUAL(sum_over(WORLD, gpu_holds(before, zeros(), sizeof(int))), 1);
    if (rank == 0)
        CHECK(gpu_holds(window.memory, (int[]){ROUNDS * size, 1}, 2 * sizeof(int)));
    close_window(&window);
}
