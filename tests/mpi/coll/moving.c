/* The collectives that only move data, against a plain reference. */
#include "tests/mpi/coll/trial.h"

/* Stands for arguments that are not significant, and must not be looked at. */
#define IGNORED ((struct array){.type = MPI_DATATYPE_NULL})

static void try_bcast(struct trial *trial)
{
    struct array data = array_create(trial, trial->count, 0);
    while (trial_next_run(trial)) {
        if (trial->is_root)
            array_fill(&data, trial, 0, trial->count, 0);
        TRIAL_CALL(trial, Bcast, Ibcast, data.start, trial->count, data.type, trial->root);
        if (trial->is_root || trial->has_root_as_peer)
            array_expect(&data, trial, 0, trial->count, 0);
    }
    array_destroy(&data);
}

CASE(bcast_matches_the_reference, 1)
{
    trials_run(try_bcast, true);
}

/* One block for each peer, and one of our own. */
struct deal {
    bool varies;
    struct spread spread;
    struct array all;
    struct array own;
    int own_count;
    uint32_t own_stream;
};

static struct deal deal_create(const struct trial *trial)
{
    struct deal deal = {trial_draw(trial, 1, 2), .spread = spread_create(trial->peers)};
    for (int peer = 0; peer < trial->peers; peer++) {
        uint32_t stream = stream_of(trial->peer_side, peer, ANYONE);
        deal.spread.counts[peer] = deal.varies ? trial_count_for(trial, stream) : trial->count;
        deal.spread.displacements[peer] = peer * trial->count;
    }
    if (deal.varies)
        spread_place(&deal.spread, trial->peers);
    else
        deal.spread.total = trial->peers * trial->count;
    deal.own_stream = stream_of(trial->side, trial->rank, ANYONE);
    deal.own_count = deal.varies ? trial_count_for(trial, deal.own_stream) : trial->count;
    deal.all = array_create(trial, deal.spread.total, 0);
    deal.own = array_create(trial, deal.own_count, 1);
    return deal;
}

static void deal_destroy(struct deal *deal)
{
    array_destroy(&deal->all);
    array_destroy(&deal->own);
}

static struct array own_argument(const struct deal *deal, bool in_place, bool is_significant)
{
    struct array own = is_significant && !in_place ? deal->own : IGNORED;
    own.start = in_place ? MPI_IN_PLACE : own.start;
    own.count = is_significant && !in_place ? deal->own_count : -1;
    return own;
}

static void fill_own(const struct deal *deal, const struct trial *trial, bool in_place)
{
    int first = in_place ? deal->spread.displacements[trial->rank] : 0;
    array_fill(in_place ? &deal->all : &deal->own, trial, first, deal->own_count, deal->own_stream);
}

static void expect_all(const struct deal *deal, const struct trial *trial)
{
    for (int peer = 0; peer < trial->peers; peer++)
        array_expect(&deal->all, trial, deal->spread.displacements[peer], deal->spread.counts[peer],
                     stream_of(trial->peer_side, peer, ANYONE));
}

static void try_gather(struct trial *trial)
{
    struct deal deal = deal_create(trial);
    bool in_place = trial->in_place && trial->is_root;
    struct array own = own_argument(&deal, in_place, trial->has_root_as_peer);
    struct array all = trial->is_root ? deal.all : IGNORED;
    struct spread spread = trial->is_root ? deal.spread : (struct spread){0};
    while (trial_next_run(trial)) {
        fill_own(&deal, trial, in_place);
        if (deal.varies)
            TRIAL_CALL(trial, Gatherv, Igatherv, own.start, own.count, own.type, all.start,
                       spread.counts, spread.displacements, all.type, trial->root);
        else
            TRIAL_CALL(trial, Gather, Igather, own.start, own.count, own.type, all.start,
                       trial->is_root ? trial->count : -1, all.type, trial->root);
        if (trial->is_root)
            expect_all(&deal, trial);
    }
    deal_destroy(&deal);
}

CASE(gathers_match_the_reference, 1)
{
    trials_run(try_gather, true);
}

static void try_scatter(struct trial *trial)
{
    struct deal deal = deal_create(trial);
    bool in_place = trial->in_place && trial->is_root;
    struct array own = own_argument(&deal, in_place, trial->has_root_as_peer);
    struct array all = trial->is_root ? deal.all : IGNORED;
    struct spread spread = trial->is_root ? deal.spread : (struct spread){0};
    while (trial_next_run(trial)) {
        for (int peer = 0; peer < trial->peers && spread.displacements; peer++)
            array_fill(&all, trial, spread.displacements[peer], spread.counts[peer],
                       stream_of(trial->peer_side, peer, ANYONE));
        if (deal.varies)
            TRIAL_CALL(trial, Scatterv, Iscatterv, all.start, spread.counts, spread.displacements,
                       all.type, own.start, own.count, own.type, trial->root);
        else
            TRIAL_CALL(trial, Scatter, Iscatter, all.start, trial->is_root ? trial->count : -1,
                       all.type, own.start, own.count, own.type, trial->root);
        if (trial->is_root)
            expect_all(&deal, trial);
        if (trial->has_root_as_peer && !in_place)
            array_expect(&deal.own, trial, 0, deal.own_count, deal.own_stream);
    }
    deal_destroy(&deal);
}

CASE(scatters_match_the_reference, 1)
{
    trials_run(try_scatter, true);
}

static void try_allgather(struct trial *trial)
{
    struct deal deal = deal_create(trial);
    struct array own = own_argument(&deal, trial->in_place, true);
    while (trial_next_run(trial)) {
        fill_own(&deal, trial, trial->in_place);
        if (deal.varies)
            TRIAL_CALL(trial, Allgatherv, Iallgatherv, own.start, own.count, own.type,
                       deal.all.start, deal.spread.counts, deal.spread.displacements,
                       deal.all.type);
        else
            TRIAL_CALL(trial, Allgather, Iallgather, own.start, own.count, own.type, deal.all.start,
                       trial->count, deal.all.type);
        expect_all(&deal, trial);
    }
    deal_destroy(&deal);
}

CASE(allgathers_match_the_reference, 1)
{
    trials_run(try_allgather, true);
}

enum variant {
    REGULAR,
    VARYING,
    TYPED,
};

/* One direction of an alltoall. */
struct half {
    struct spread spread;
    struct array array;
    int *offsets; /* in bytes */
    MPI_Datatype *types;
};

static uint32_t pair_stream(const struct trial *trial, int peer, bool sends)
{
    return sends ? stream_of(trial->side, trial->rank, peer)
                 : stream_of(trial->peer_side, peer, trial->rank);
}

static struct half half_create(const struct trial *trial, enum variant variant, bool sends)
{
    struct half half = {.spread = spread_create(trial->peers)};
    for (int peer = 0; peer < trial->peers; peer++) {
        /* In place, two ranks must give each other equally much. */
        uint32_t stream = pair_stream(trial, peer, trial->in_place ? peer > trial->rank : sends);
        half.spread.counts[peer] =
            variant == REGULAR ? trial->count : trial_count_for(trial, stream);
        half.spread.displacements[peer] = peer * trial->count;
    }
    if (variant == REGULAR)
        half.spread.total = trial->peers * trial->count;
    else
        spread_place(&half.spread, trial->peers);
    half.array = array_create(trial, half.spread.total, sends);
    half.offsets = case_allocate(trial->peers, sizeof *half.offsets);
    half.types = case_allocate(trial->peers, sizeof *half.types);
    for (int peer = 0; peer < trial->peers; peer++) {
        half.offsets[peer] =
            half.spread.displacements[peer] * half.array.stride * (int)sizeof(uint32_t);
        half.types[peer] = half.spread.counts[peer] ? half.array.type : MPI_DATATYPE_NULL;
    }
    return half;
}

static void call_alltoall(struct trial *trial, enum variant variant, const struct half *out,
                          const struct half *in)
{
    if (variant == REGULAR)
        TRIAL_CALL(trial, Alltoall, Ialltoall, out->array.start,
                   trial->in_place ? -1 : trial->count, out->array.type, in->array.start,
                   trial->count, in->array.type);
    else if (variant == VARYING)
        TRIAL_CALL(trial, Alltoallv, Ialltoallv, out->array.start, out->spread.counts,
                   out->spread.displacements, out->array.type, in->array.start, in->spread.counts,
                   in->spread.displacements, in->array.type);
    else
        TRIAL_CALL(trial, Alltoallw, Ialltoallw, out->array.start, out->spread.counts, out->offsets,
                   out->types, in->array.start, in->spread.counts, in->offsets, in->types);
}

static void try_alltoall(struct trial *trial)
{
    static const enum variant variants[] = {REGULAR, REGULAR, VARYING, TYPED};
    enum variant variant = variants[trial_draw(trial, 1, 4)];
    struct half out = half_create(trial, variant, true);
    struct half in = half_create(trial, variant, false);
    struct half nothing = {.array = {.start = MPI_IN_PLACE, .type = MPI_DATATYPE_NULL}};
    const struct half *source = trial->in_place ? &in : &out;
    while (trial_next_run(trial)) {
        for (int peer = 0; peer < trial->peers; peer++)
            array_fill(&source->array, trial, source->spread.displacements[peer],
                       source->spread.counts[peer], pair_stream(trial, peer, true));
        call_alltoall(trial, variant, trial->in_place ? &nothing : &out, &in);
        for (int peer = 0; peer < trial->peers; peer++)
            array_expect(&in.array, trial, in.spread.displacements[peer], in.spread.counts[peer],
                         pair_stream(trial, peer, false));
    }
    array_destroy(&out.array);
    array_destroy(&in.array);
}

CASE(alltoalls_match_the_reference, 1)
{
    trials_run(try_alltoall, true);
}
