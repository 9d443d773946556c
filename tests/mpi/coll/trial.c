#include "tests/mpi/coll/trial.h"

#include "base/hash.h"

#include <stdlib.h>

enum {
    GUARD_WORDS = 4,
    TRIALS = 14,
    /* Enough for a persistent collective to move to shared memory. */
    MANY_RUNS = 8,
};

#define GUARD 0xdeadbeefU

uint32_t trial_draw(const struct trial *trial, uint32_t key, uint32_t limit)
{
    return hash_scramble((uint64_t)trial->seed << 32 | key) % limit;
}

uint32_t stream_of(int side, int from, int to)
{
    return (side * 1000 + from) * 1000 + to;
}

uint32_t trial_value(const struct trial *trial, uint32_t stream, int index)
{
    uint32_t mixed =
        (trial->seed + trial->run * 7919U + stream * 0x9e3779b1U) ^ index * 0x85ebca6bU;
    return mixed ^ mixed >> 15;
}

int trial_count_for(const struct trial *trial, uint32_t stream)
{
    return trial_draw(trial, stream, 4) ? (int)trial_draw(trial, ~stream, trial->count + 1) : 0;
}

static int draw_count(void)
{
    static const int small[] = {1, 2, 4, 12, 28, 64, 512, 1024};
    static const int large[] = {2048, 4096, 8192, 16384, 40000};
    int edge = random_below(5) ? small[random_below(COUNT_OF(small))]
                               : large[random_below(COUNT_OF(large))];
    return edge + (int)random_below(3) - 1;
}

static void choose_root(struct trial *trial)
{
    trial->root_side = trial->is_inter ? (int)random_below(2) : trial->side;
    bool is_ours = trial->root_side == trial->side;
    trial->root_rank = (int)random_below(is_ours ? trial->size : trial->peers);
    trial->is_root = is_ours && trial->root_rank == trial->rank;
    trial->has_root_as_peer = trial->root_side == trial->peer_side;
    trial->root = trial->root_rank;
    if (!trial->has_root_as_peer)
        trial->root = trial->is_root ? MPI_ROOT : MPI_PROC_NULL;
}

void trials_run_on(MPI_Comm comm, int side, int count, void (*test)(struct trial *trial))
{
    struct trial trial = {.comm = comm, .side = side};
    int is_inter;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_rank(comm, &trial.rank);
    MPI_Comm_size(comm, &trial.size);
    trial.is_inter = is_inter;
    trial.peers = trial.size;
    trial.peer_side = is_inter ? !side : side;
    if (is_inter)
        MPI_Comm_remote_size(comm, &trial.peers);
    for (int i = 0; i < count; i++) {
        trial.seed = random_below(UINT32_MAX);
        trial.form = random_below(FORM_COUNT);
        trial.in_place = random_below(3) == 0 && !is_inter;
        trial.count = draw_count();
        choose_root(&trial);
        trial.run = 0;
        trial.runs = trial.form != PERSISTENT ? 1 : trial.count < 2000 ? MANY_RUNS : 2;
        trial.request = MPI_REQUEST_NULL;
        test(&trial);
        CHECK(trial.run > trial.runs);
    }
}

MPI_Comm make_intercommunicator(int *side)
{
    int border = (size + 2) / 3;
    *side = rank >= border;
    MPI_Comm half;
    MPI_Comm inter;
    MPI_Comm_split(WORLD, *side, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, *side ? 0 : border, 0, &inter);
    MPI_Comm_free(&half);
    return inter;
}

void trials_run(void (*test)(struct trial *trial), bool with_intercommunicators)
{
    trials_run_on(WORLD, 0, 2 * TRIALS, test);

    /* This one is new, has its ranks in another order, and mixes the nodes. */
    MPI_Comm comm;
    MPI_Comm_split(WORLD, rank == 1, rank % 3 * size - rank, &comm);
    trials_run_on(comm, 0, TRIALS, test);
    MPI_Comm_free(&comm);

    if (with_intercommunicators && size > 1) {
        int side;
        comm = make_intercommunicator(&side);
        trials_run_on(comm, side, TRIALS, test);
        MPI_Comm_free(&comm);
    }
}

bool trial_next_run(struct trial *trial)
{
    if (++trial->run <= trial->runs)
        return true;
    if (trial->form == PERSISTENT)
        MPI_Request_free(&trial->request);
    return false;
}

void trial_finish_call(struct trial *trial)
{
    if (trial->form == PERSISTENT)
        MPI_Start(&trial->request);
    MPI_Wait(&trial->request, MPI_STATUS_IGNORE);
}

static MPI_Datatype element_type(int stride, int offset)
{
    if (stride == 1 && offset == 0)
        return MPI_UINT32_T;
    MPI_Datatype shifted;
    MPI_Datatype type;
    MPI_Type_create_indexed_block(1, 1, &offset, MPI_UINT32_T, &shifted);
    MPI_Type_create_resized(shifted, 0, stride * (MPI_Aint)sizeof(uint32_t), &type);
    MPI_Type_free(&shifted);
    MPI_Type_commit(&type);
    return type;
}

struct array array_create(const struct trial *trial, int count, int key)
{
    static const int layouts[][2] = {{1, 0}, {1, 0}, {1, 2}, {2, 0}, {3, 1}, {-2, -1}};
    int layout = key == PLAIN ? 0 : (int)trial_draw(trial, rank * 100 + key, COUNT_OF(layouts));
    struct array array = {.stride = layouts[layout][0], .offset = layouts[layout][1], count};
    array.type = element_type(array.stride, array.offset);
    array.word_count = count * abs(array.stride) + 2 * GUARD_WORDS;
    array.words = malloc(array.word_count * sizeof *array.words);
    CHECK(array.words);
    for (int i = 0; i < array.word_count; i++)
        array.words[i] = GUARD;
    array.start = array.words + (array.stride > 0 ? GUARD_WORDS : array.word_count - GUARD_WORDS);
    return array;
}

uint32_t *array_at(const struct array *array, int index)
{
    return (uint32_t *)array->start + (ptrdiff_t)index * array->stride + array->offset;
}

void array_destroy(struct array *array)
{
    for (int i = 0; i < array->count; i++)
        *array_at(array, i) = GUARD;
    for (int i = 0; i < array->word_count; i++)
        CHECK(array->words[i] == GUARD);
    if (array->type != MPI_UINT32_T)
        MPI_Type_free(&array->type);
    free(array->words);
}

void array_fill(const struct array *array, const struct trial *trial, int first, int count,
                uint32_t stream)
{
    for (int i = 0; i < count; i++)
        *array_at(array, first + i) = trial_value(trial, stream, i);
}

void array_expect(const struct array *array, const struct trial *trial, int first, int count,
                  uint32_t stream)
{
    for (int i = 0; i < count; i++)
        if (*array_at(array, first + i) != trial_value(trial, stream, i))
            case_fail(__FILE__, __LINE__,
                      "element %d of %d in stream %u is wrong (form %d, run %d)", i, count, stream,
                      trial->form, trial->run);
}

struct spread spread_create(int block_count)
{
    return (struct spread){case_allocate(block_count, sizeof(int)),
                           case_allocate(block_count, sizeof(int)), 0};
}

void spread_place(struct spread *spread, int block_count)
{
    for (int block = block_count - 1; block >= 0; block--) {
        spread->displacements[block] = spread->total + block % 2;
        spread->total = spread->displacements[block] + spread->counts[block];
    }
}
