/* Random operations, against plain arrays. Every rank draws every origin's operations, so each
 * knows what its own window must hold. In a round, an origin has one slot at each target. */
#include "tests/mpi/rma/arena.h"

#include <string.h>

enum {
    LONGEST = 20000, /* ints: several pieces of an accumulate */
    SLOT = 3 * LONGEST,
    ROUNDS = 2,
    CHAIN_MAX = 3,
};

enum kind {
    SUM,
    REPLACE,
    FETCH_AND_XOR,
    ONLY_FETCH,
    PUT, /* these two are not ordered with others, and so come alone */
    GET,
    KIND_COUNT,
};

/* Where COUNT ints lie among three times as many. */
enum shape {
    PLAIN,
    STRIDED,
    BACKWARDS,
    SHIFTED,
    SHAPE_COUNT,
};

struct operation {
    enum kind kind;
    int count;
    enum shape origin_shape;
    enum shape target_shape;
    int salt;
    bool has_request;
};

/* What an origin has to keep until the epoch ends. */
struct pending {
    struct operation operation;
    int *result;
    int *expected;
};

static int position(enum shape shape, int count, int i)
{
    if (shape == STRIDED)
        return 3 * i;
    if (shape == BACKWARDS)
        return count - 1 - i;
    return shape == SHIFTED ? i + 1 : i;
}

/* Returns how many of *TYPE make COUNT ints. */
static int make_type(enum shape shape, int count, MPI_Datatype *type)
{
    if (shape == PLAIN) {
        *type = MPI_INT;
        return count;
    }
    if (shape == STRIDED) {
        MPI_Type_create_resized(MPI_INT, 0, 3 * sizeof(int), type);
    } else if (shape == SHIFTED) {
        MPI_Type_create_indexed_block(1, count, (int[]){1}, MPI_INT, type);
    } else {
        int *positions = case_allocate(count, sizeof *positions);
        for (int i = 0; i < count; i++)
            positions[i] = position(shape, count, i);
        MPI_Type_create_indexed_block(count, 1, positions, MPI_INT, type);
    }
    MPI_Type_commit(type);
    return shape == STRIDED ? count : 1;
}

static void free_type(MPI_Datatype type)
{
    if (type != MPI_INT)
        MPI_Type_free(&type);
}

static struct operation draw(enum kind kind)
{
    static const int limits[] = {1, 4, 100, 2000, LONGEST};
    struct operation operation = {.kind = kind};
    int limit = limits[random_below(5)];
    operation.count = limit - (int)random_below(limit / 4 + 1);
    operation.origin_shape = random_below(SHAPE_COUNT);
    operation.target_shape = random_below(SHAPE_COUNT);
    operation.salt = (int)random_below(1000);
    operation.has_request = random_below(2);
    return operation;
}

/* Returns the values before. */
static int *apply_to_reference(const struct operation *operation, int *slot)
{
    int *before = case_allocate(operation->count, sizeof *before);
    for (int i = 0; i < operation->count; i++) {
        int *value = &slot[position(operation->target_shape, operation->count, i)];
        before[i] = *value;
        if (operation->kind == SUM)
            *value += operation->salt + i;
        else if (operation->kind == FETCH_AND_XOR)
            *value ^= operation->salt + i;
        else if (operation->kind == REPLACE || operation->kind == PUT)
            *value = operation->salt + i;
    }
    return before;
}

struct call {
    int *operand;
    int *result;
    int count;
    MPI_Datatype type;
    int target;
    MPI_Aint disp;
    int target_count;
    MPI_Datatype target_type;
    MPI_Op op;
    MPI_Win win;
};

static void call_plainly(enum kind kind, struct call c)
{
    if (kind == PUT)
        MPI_Put(c.operand, c.count, c.type, c.target, c.disp, c.target_count, c.target_type, c.win);
    else if (kind == GET)
        MPI_Get(c.result, c.count, c.type, c.target, c.disp, c.target_count, c.target_type, c.win);
    else if (kind == SUM || kind == REPLACE)
        MPI_Accumulate(c.operand, c.count, c.type, c.target, c.disp, c.target_count, c.target_type,
                       c.op, c.win);
    else
        MPI_Get_accumulate(c.operand, c.count, c.type, c.result, c.count, c.type, c.target, c.disp,
                           c.target_count, c.target_type, c.op, c.win);
}

static void call_and_wait(enum kind kind, struct call c)
{
    MPI_Request request;
    if (kind == PUT)
        MPI_Rput(c.operand, c.count, c.type, c.target, c.disp, c.target_count, c.target_type, c.win,
                 &request);
    else if (kind == GET)
        MPI_Rget(c.result, c.count, c.type, c.target, c.disp, c.target_count, c.target_type, c.win,
                 &request);
    else if (kind == SUM || kind == REPLACE)
        MPI_Raccumulate(c.operand, c.count, c.type, c.target, c.disp, c.target_count, c.target_type,
                        c.op, c.win, &request);
    else
        MPI_Rget_accumulate(c.operand, c.count, c.type, c.result, c.count, c.type, c.target, c.disp,
                            c.target_count, c.target_type, c.op, c.win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void check_result(const struct pending *pending)
{
    const struct operation *operation = &pending->operation;
    if (operation->kind != GET && operation->kind != FETCH_AND_XOR && operation->kind != ONLY_FETCH)
        return;
    for (int i = 0; i < operation->count; i++)
        CHECK_EQUAL(pending->result[position(operation->origin_shape, operation->count, i)],
                    pending->expected[i]);
}

static void issue(const struct arena *arena, int target, struct pending *pending, bool is_passive)
{
    const MPI_Op ops[KIND_COUNT] = {MPI_SUM, MPI_REPLACE, MPI_BXOR, MPI_NO_OP};
    const struct operation *operation = &pending->operation;
    size_t room = 3 * (size_t)operation->count;
    struct call call = {
        .operand = case_allocate(room, sizeof(int)),
        .result = pending->result = case_allocate(room, sizeof(int)),
        .target = target,
        .disp = arena->starts[target] + (MPI_Aint)sizeof(int[SLOT]) * rank,
        .op = ops[operation->kind],
        .win = arena->win,
    };
    for (int i = 0; i < operation->count; i++)
        call.operand[position(operation->origin_shape, operation->count, i)] = operation->salt + i;
    call.count = make_type(operation->origin_shape, operation->count, &call.type);
    call.target_count = make_type(operation->target_shape, operation->count, &call.target_type);
    if (is_passive && operation->has_request) {
        call_and_wait(operation->kind, call);
        memset(call.operand, 0, room * sizeof(int));
        check_result(pending);
    } else {
        call_plainly(operation->kind, call);
    }
    free_type(call.type);
    free_type(call.target_type);
}

/* AT_TARGETS is our slot at each target, and AT_HOME each origin's slot here. */
static void play_round(const struct arena *arena, enum synchronisation how, int *at_targets,
                       int *at_home)
{
    struct pending *pending = case_allocate((size_t)size * CHAIN_MAX, sizeof *pending);
    int pending_count = 0;
    arena_open(arena, how);
    for (int pair = 0; pair < size * size; pair++) {
        int origin = pair / size;
        int target = pair % size;
        enum kind kind = random_below(KIND_COUNT);
        for (int left = kind >= PUT ? 1 : CHAIN_MAX; left > 0; left--, kind = random_below(PUT)) {
            struct operation operation = draw(kind);
            if (target == rank)
                apply_to_reference(&operation, at_home + (size_t)origin * SLOT);
            if (origin != rank)
                continue;
            struct pending *next = &pending[pending_count++];
            next->operation = operation;
            next->expected = apply_to_reference(&operation, at_targets + (size_t)target * SLOT);
            issue(arena, target, next, how >= BY_LOCK);
        }
    }
    arena_close(arena, how);
    for (int i = 0; i < pending_count; i++)
        check_result(&pending[i]);
    CHECK(memcmp(arena->memory, at_home, size * sizeof(int[SLOT])) == 0);
}

CASE(random_operations_match_a_reference, 1)
{
    for (enum flavor flavor = 0; flavor < FLAVOR_COUNT; flavor++) {
        struct arena arena = arena_create(flavor, size * sizeof(int[SLOT]));
        int *at_targets = case_allocate(size, sizeof(int[SLOT]));
        int *at_home = case_allocate(size, sizeof(int[SLOT]));
        for (int round = 0; round < ROUNDS * SYNCHRONISATION_COUNT; round++)
            play_round(&arena, round % SYNCHRONISATION_COUNT, at_targets, at_home);
        MPI_Win_free(&arena.win);
    }
}
