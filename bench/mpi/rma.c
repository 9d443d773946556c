/*
 * One-sided operations with every synchronisation (the family "rma"), and making windows
 * ("window"). A row is called OPERATION-SYNCHRONISATION-WINDOW.
 *
 * With fence and pscw, both peers are origins and read what they got. With the others the leader
 * is the origin, and its peer waits in the next collective. The "many" operations move 8 bytes
 * with each call; the "scattered" ones make one call with an indexed type at the target.
 */
#include "bench.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum window_kind {
    ALLOCATED,
    CREATED,
    DYNAMIC,
    ALLOC_MEM, /* created on memory from MPI_Alloc_mem */
    SHARED
};

enum synchronisation {
    FENCE,
    PSCW,
    LOCK,
    FLUSH,
    REQUEST
};

enum operation {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH_OP,
    COMPARE_SWAP
};

enum spacing {
    CONTIGUOUS,
    MANY,
    STRIDED,
    SCATTERED
};

enum {
    SPREAD = 4, /* words of the target for each that is used, unless they are contiguous */
    REGION_BYTES = 256
};

struct access {
    enum operation operation;
    enum spacing spacing;
    enum synchronisation synchronisation;
    enum window_kind kind;
};

static const char *const kind_names[] = {"allocated", "created", "dynamic", "alloc-mem", "shared"};

static struct {
    size_t words;
    MPI_Aint base; /* the displacement of the peer's first word */
    MPI_Group peer_group;
    double last_swapped;
} target;

static bool is_active(const struct access *access)
{
    return access->synchronisation == FENCE || access->synchronisation == PSCW;
}

/* Where word i of the origin goes. */
static int slot(const struct access *access, int i)
{
    if (access->spacing == CONTIGUOUS)
        return i;
    return SPREAD * i + (access->spacing == STRIDED ? 0 : (int)((unsigned)i * 2654435761U >> 30));
}

/* MEMORY is used by the kinds that allocate none. Returns this rank's part of the window. */
static double *create_window(enum window_kind kind, double *memory, MPI_Aint bytes, MPI_Win *win)
{
    if (kind == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, (void *)&memory, win);
    } else if (kind == CREATED) {
        MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, WORLD, win);
    } else if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, win);
        MPI_Win_attach(*win, memory, bytes);
    } else if (kind == ALLOC_MEM) {
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, (void *)&memory);
        MPI_Win_create(memory, bytes, 1, MPI_INFO_NULL, WORLD, win);
    } else {
        MPI_Comm node;
        MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, node, (void *)&memory, win);
        MPI_Comm_free(&node);
    }
    return memory;
}

static void free_window(enum window_kind kind, double *memory, MPI_Win *win)
{
    MPI_Win_free(win);
    if (kind == ALLOC_MEM)
        MPI_Free_mem(memory);
}

static void find_target(const struct run *run, enum window_kind kind)
{
    MPI_Group world;

    target.base = 0;
    if (kind == DYNAMIC) {
        MPI_Get_address(run->exposed, &target.base);
        MPI_Sendrecv_replace(&target.base, 1, MPI_AINT, peer, TAG_DATA, peer, TAG_DATA, WORLD,
                             MPI_STATUS_IGNORE);
    }
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 1, &peer, &target.peer_group);
    MPI_Group_free(&world);
}

static void create_target_type(struct run *run, const struct access *access)
{
    if (access->spacing == STRIDED) {
        MPI_Type_vector(run->words, 1, SPREAD, MPI_DOUBLE, &run->type);
    } else {
        int *slots = run_allocate(run, run->words * sizeof *slots);
        for (int i = 0; i < run->words; i++)
            slots[i] = slot(access, i);
        MPI_Type_create_indexed_block(run->words, 1, slots, MPI_DOUBLE, &run->type);
    }
    MPI_Type_commit(&run->type);
}

static void prepare_access(struct run *run)
{
    const struct access *access = run->variant;

    target.words = (size_t)run->words * (access->spacing == CONTIGUOUS ? 1 : SPREAD);
    /* Whole pages, so that ranks share no cache line. */
    MPI_Aint bytes = (MPI_Aint)(target.words * sizeof(double) / PAGE_BYTES + 1) * PAGE_BYTES;
    run->exposed = create_window(access->kind, run_allocate(run, bytes), bytes, &run->win);
    run_allocate_buffers(run, run->words);
    run_allocate_requests(run, 1);
    if (peer < ranks)
        find_target(run, access->kind);
    if (access->spacing == STRIDED || access->spacing == SCATTERED)
        create_target_type(run, access);
    run->locked = access->synchronisation == FLUSH || access->synchronisation == REQUEST;
    if (run->locked)
        MPI_Win_lock_all(0, run->win);
    /* A passive target does not know when it may write. */
    run->constant = access->operation == GET && !is_active(access);
}

static void reset_exposed(struct run *run)
{
    fill(run->exposed, target.words, rank);
    target.last_swapped = pattern(peer, 0);
}

static void finish_access(struct run *run)
{
    const struct access *access = run->variant;

    if (peer < ranks)
        MPI_Group_free(&target.peer_group);
    if (run->locked)
        MPI_Win_unlock_all(run->win);
    run->locked = false;
    free_window(access->kind, run->exposed, &run->win);
}

/* Moves COUNT words, from word I of the origin on. */
static void issue(struct run *run, const struct access *access, int i, int count)
{
    static const int64_t one = 1;
    bool typed = run->type != MPI_DATATYPE_NULL;
    bool by_request = access->synchronisation == REQUEST;
    MPI_Aint at = target.base + (typed ? 0 : slot(access, i) * (MPI_Aint)sizeof(double));

#define OUT run->out + i, count, MPI_DOUBLE
#define IN run->in + i, count, MPI_DOUBLE
#define TARGET peer, at, typed ? 1 : count, typed ? run->type : MPI_DOUBLE
#define EITHER(plain, requested, ...)                                                              \
    (by_request ? requested(__VA_ARGS__, run->win, run->requests) : plain(__VA_ARGS__, run->win))
    switch (access->operation) {
    case PUT:
        EITHER(MPI_Put, MPI_Rput, OUT, TARGET);
        break;
    case GET:
        EITHER(MPI_Get, MPI_Rget, IN, TARGET);
        break;
    case ACCUMULATE:
        EITHER(MPI_Accumulate, MPI_Raccumulate, OUT, TARGET, MPI_SUM);
        break;
    case GET_ACCUMULATE:
        EITHER(MPI_Get_accumulate, MPI_Rget_accumulate, OUT, IN, TARGET, MPI_SUM);
        break;
    case FETCH_OP:
        MPI_Fetch_and_op(&one, run->in, MPI_INT64_T, peer, at, MPI_SUM, run->win);
        break;
    case COMPARE_SWAP:
        MPI_Compare_and_swap(run->out, &target.last_swapped, run->in, MPI_INT64_T, peer, at,
                             run->win);
        break;
    }
}

static void open_epoch(struct run *run, enum synchronisation synchronisation)
{
    if (synchronisation == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, run->win);
    } else if (synchronisation == PSCW) {
        MPI_Win_post(target.peer_group, 0, run->win);
        MPI_Win_start(target.peer_group, 0, run->win);
    } else if (synchronisation == LOCK) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, run->win);
    }
}

static void close_epoch(struct run *run, const struct access *access)
{
    switch (access->synchronisation) {
    case FENCE:
        MPI_Win_fence(MPI_MODE_NOSUCCEED, run->win);
        break;
    case PSCW:
        MPI_Win_complete(run->win);
        MPI_Win_wait(run->win);
        break;
    case LOCK:
        MPI_Win_unlock(peer, run->win);
        break;
    case REQUEST:
        MPI_Wait(run->requests, MPI_STATUS_IGNORE);
        /* Otherwise the row would time only how fast a library can queue data. */
        if (access->operation != GET)
            MPI_Win_flush(peer, run->win);
        break;
    case FLUSH:
        MPI_Win_flush(peer, run->win);
        break;
    }
}

static bool fetches(const struct access *access)
{
    return access->operation != PUT && access->operation != ACCUMULATE;
}

static void access_step(struct run *run)
{
    const struct access *access = run->variant;
    bool active = is_active(access);
    int count = access->spacing == MANY ? 1 : run->words;

    if (!active && !leader)
        return;
    if (access->operation != GET)
        produce(run, run->out, 0, run->words);
    else if (active)
        produce(run, run->exposed, 0, target.words);
    open_epoch(run, access->synchronisation);
    for (int i = 0; i < run->words && peer < ranks; i += count)
        issue(run, access, i, count);
    close_epoch(run, access);
    target.last_swapped = run->out[0];
    if (fetches(access))
        consume(run->in, run->words);
    else if (active)
        consume(run->exposed, target.words);
}

static double next_bit_pattern(double value)
{
    int64_t bits;

    memcpy(&bits, &value, sizeof bits);
    bits++;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static double expected_at_target(const struct run *run, const struct access *access, int i)
{
    double before = pattern(rank, slot(access, i));

    if (access->operation == PUT || access->operation == COMPARE_SWAP)
        return expected(run, peer, i);
    if (access->operation == FETCH_OP)
        return next_bit_pattern(before);
    return before + expected(run, peer, i);
}

static double expected_at_origin(const struct run *run, const struct access *access, int i)
{
    if (access->operation == GET)
        return expected(run, peer, slot(access, i));
    return pattern(peer, slot(access, i));
}

static bool access_correct(struct run *run)
{
    const struct access *access = run->variant;
    bool fetched = fetches(access) && (is_active(access) || leader);
    bool updated = access->operation != GET && (is_active(access) || !leader);

    for (int i = 0; i < run->words && peer < ranks; i++) {
        if (fetched && run->in[i] != expected_at_origin(run, access, i))
            return false;
        if (updated && run->exposed[slot(access, i)] != expected_at_target(run, access, i))
            return false;
    }
    return true;
}

static void access_rows(const struct access *access, const int *sizes)
{
    static const char *const operations[] = {
        "put", "get", "accumulate", "get-accumulate", "fetch-op", "compare-swap"};
    static const char *const spacings[] = {"", "many-", "strided-", "scattered-"};
    static const char *const synchronisations[] = {"fence", "pscw", "lock", "flush", "request"};
    struct method method = {.prepare = prepare_access,
                            .reset = reset_exposed,
                            .step = access_step,
                            .correct = access_correct,
                            .finish = finish_access,
                            .paired = access->synchronisation != FENCE};
    char name[64];

    snprintf(name, sizeof name, "%s%s-%s-%s", spacings[access->spacing],
             operations[access->operation], synchronisations[access->synchronisation],
             kind_names[access->kind]);
    bench_rows(name, &method, access, sizes);
}

void rma_rows(void)
{
    const int *one = SIZES(8), *two = SIZES(8, 40008), *three = SIZES(8, 5000, 600008);
    const struct {
        struct access access;
        const int *sizes;
        bool all_kinds; /* or only allocated and created windows */
    } rows[] = {
        {{PUT, CONTIGUOUS, FENCE, 0}, three, true},
        {{PUT, CONTIGUOUS, PSCW, 0}, two, false},
        {{PUT, CONTIGUOUS, LOCK, 0}, two, false},
        {{PUT, CONTIGUOUS, FLUSH, 0}, three, true},
        {{PUT, CONTIGUOUS, REQUEST, 0}, SIZES(1000), false},
        {{GET, CONTIGUOUS, FENCE, 0}, two, false},
        {{GET, CONTIGUOUS, PSCW, 0}, SIZES(1000), false},
        {{GET, CONTIGUOUS, LOCK, 0}, two, true},
        {{GET, CONTIGUOUS, FLUSH, 0}, three, true},
        {{GET, CONTIGUOUS, REQUEST, 0}, two, false},
        {{ACCUMULATE, CONTIGUOUS, FENCE, 0}, two, false},
        {{ACCUMULATE, CONTIGUOUS, LOCK, 0}, SIZES(1000), false},
        {{ACCUMULATE, CONTIGUOUS, FLUSH, 0}, three, false},
        {{GET_ACCUMULATE, CONTIGUOUS, FLUSH, 0}, two, false},
        {{FETCH_OP, CONTIGUOUS, LOCK, 0}, one, false},
        {{FETCH_OP, CONTIGUOUS, FLUSH, 0}, one, true},
        {{COMPARE_SWAP, CONTIGUOUS, FLUSH, 0}, one, true},
        {{PUT, MANY, FENCE, 0}, SIZES(1600), false},
        {{PUT, MANY, FLUSH, 0}, SIZES(1600), false},
        {{GET, MANY, FENCE, 0}, SIZES(1600), false},
        {{GET, MANY, FLUSH, 0}, SIZES(1600), true},
        {{ACCUMULATE, MANY, FLUSH, 0}, SIZES(1600), false},
        {{PUT, STRIDED, FENCE, 0}, SIZES(16000), false},
        {{GET, STRIDED, FLUSH, 0}, SIZES(16000), false},
        {{ACCUMULATE, SCATTERED, FLUSH, 0}, SIZES(16000), false},
    };

    for (size_t i = 0; i < LENGTH(rows); i++) {
        struct access access = rows[i].access;
        enum window_kind last = rows[i].all_kinds ? ALLOC_MEM : CREATED;
        for (access.kind = ALLOCATED; access.kind <= last; access.kind++)
            access_rows(&access, rows[i].sizes);
    }
}

/* ---- making windows ---- */

static void prepare_memory(struct run *run)
{
    run_allocate_buffers(run, run->words);
}

/* The memory is written, so that it does not pay to put off its page faults. */
static void window_step(struct run *run)
{
    enum window_kind kind = *(const enum window_kind *)run->variant;
    MPI_Win win;
    double *memory = create_window(kind, run->in, run->size, &win);

    produce(run, memory, 0, run->words);
    MPI_Win_fence(0, win);
    free_window(kind, memory, &win);
}

static void prepare_regions(struct run *run)
{
    run_allocate_buffers(run, (size_t)run->size * REGION_BYTES / sizeof(double));
    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &run->win);
}

/* The size is the number of regions. */
static void attach_step(struct run *run)
{
    char *memory = (char *)run->in;

    for (size_t i = 0; i < (size_t)run->size; i++)
        MPI_Win_attach(run->win, memory + i * REGION_BYTES, REGION_BYTES / 2);
    for (size_t i = 0; i < (size_t)run->size; i++)
        MPI_Win_detach(run->win, memory + i * REGION_BYTES);
}

void window_rows(void)
{
    for (enum window_kind kind = ALLOCATED; kind <= SHARED; kind++) {
        char name[64];
        snprintf(name, sizeof name, "window-%s", kind_names[kind]);
        bench_rows(name, &(struct method){.prepare = prepare_memory, .step = window_step}, &kind,
                   SIZES(1000, MIB));
    }
    bench_rows("attach", &(struct method){.prepare = prepare_regions, .step = attach_step}, NULL,
               SIZES(1, 30, 2000));
}
