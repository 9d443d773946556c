/* The collectives that reduce, against a plain reference. */
#include "tests/mpi/coll/trial.h"

#include <stdio.h>
#include <string.h>

typedef uint32_t combiner(uint32_t left, uint32_t right);

struct operation {
    combiner *combine;
    MPI_Op op;
    bool is_predefined;
};

static uint32_t add(uint32_t left, uint32_t right)
{
    return left + right;
}

/* An element is a map x -> ax + b on 16 bits, with a odd. The order matters. */
static uint32_t compose(uint32_t left, uint32_t right)
{
    uint32_t factor = left >> 16 | 1;
    return factor * (right >> 16 | 1) << 16 | ((factor * right + left) & 0xffff);
}

static void apply(combiner *combine, const uint32_t *in, uint32_t *inout, int count,
                  MPI_Datatype type)
{
    MPI_Aint offset;
    MPI_Aint extent;
    MPI_Aint unused;
    MPI_Type_get_true_extent(type, &offset, &unused);
    MPI_Type_get_extent(type, &unused, &extent);
    for (int i = 0; i < count; i++) {
        MPI_Aint at = (offset + i * extent) / (MPI_Aint)sizeof *in;
        inout[at] = combine(in[at], inout[at]);
    }
}

static void add_vectors(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply(add, in, inout, *count, *type);
}

static void compose_vectors(void *in, void *inout, int *count, MPI_Datatype *type)
{
    apply(compose, in, inout, *count, *type);
}

struct setting {
    struct operation operation;
    struct array in;
    struct array out;
    bool in_place;
    const void *sendbuf;
};

static struct setting setting_create(const struct trial *trial, int count, bool in_place)
{
    struct operation operation = {add, MPI_SUM, true};
    uint32_t choice = trial_draw(trial, 2, 5);
    if (choice < 3) {
        operation = (struct operation){.combine = choice ? compose : add};
        MPI_Op_create(choice ? compose_vectors : add_vectors, !choice, &operation.op);
    }
    int key = operation.is_predefined ? PLAIN : 0;
    struct setting setting = {operation, array_create(trial, count, key),
                              array_create(trial, count, key), .in_place = in_place};
    setting.sendbuf = in_place ? MPI_IN_PLACE : setting.in.start;
    return setting;
}

static void setting_destroy(struct setting *setting)
{
    if (!setting->operation.is_predefined)
        MPI_Op_free(&setting->operation.op);
    array_destroy(&setting->in);
    array_destroy(&setting->out);
}

static void fill(const struct setting *setting, const struct trial *trial)
{
    array_fill(setting->in_place ? &setting->out : &setting->in, trial, 0, setting->in.count,
               stream_of(trial->side, trial->rank, ANYONE));
}

/* COUNT elements from FIRST on, of the reduction over the first RANKS peers. */
static void expect(const struct setting *setting, const struct trial *trial, int ranks, int first,
                   int count)
{
    for (int i = 0; i < count && ranks > 0; i++) {
        uint32_t sum = trial_value(trial, stream_of(trial->peer_side, 0, ANYONE), first + i);
        for (int peer = 1; peer < ranks; peer++)
            sum = setting->operation.combine(
                sum, trial_value(trial, stream_of(trial->peer_side, peer, ANYONE), first + i));
        if (*array_at(&setting->out, i) != sum)
            case_fail(__FILE__, __LINE__, "element %d of %d is wrong (form %d, run %d)", i, count,
                      trial->form, trial->run);
    }
    if (!setting->in_place)
        array_expect(&setting->in, trial, 0, setting->in.count,
                     stream_of(trial->side, trial->rank, ANYONE));
}

static void try_reduce(struct trial *trial)
{
    struct setting setting = setting_create(trial, trial->count, trial->in_place && trial->is_root);
    while (trial_next_run(trial)) {
        fill(&setting, trial);
        TRIAL_CALL(trial, Reduce, Ireduce, trial->has_root_as_peer ? setting.sendbuf : NULL,
                   trial->is_root ? setting.out.start : NULL, trial->count, setting.in.type,
                   setting.operation.op, trial->root);
        expect(&setting, trial, trial->is_root ? trial->peers : 0, 0, trial->count);
    }
    setting_destroy(&setting);
}

CASE(reduce_matches_the_reference, 1)
{
    trials_run(try_reduce, true);
}

static void try_allreduce(struct trial *trial)
{
    struct setting setting = setting_create(trial, trial->count, trial->in_place);
    while (trial_next_run(trial)) {
        fill(&setting, trial);
        TRIAL_CALL(trial, Allreduce, Iallreduce, setting.sendbuf, setting.out.start, trial->count,
                   setting.in.type, setting.operation.op);
        expect(&setting, trial, trial->peers, 0, trial->count);
    }
    setting_destroy(&setting);
}

CASE(allreduce_matches_the_reference, 1)
{
    trials_run(try_allreduce, true);
}

static void try_scan(struct trial *trial)
{
    struct setting setting = setting_create(trial, trial->count, trial->in_place);
    bool is_inclusive = trial_draw(trial, 1, 2);
    while (trial_next_run(trial)) {
        fill(&setting, trial);
        if (is_inclusive)
            TRIAL_CALL(trial, Scan, Iscan, setting.sendbuf, setting.out.start, trial->count,
                       setting.in.type, setting.operation.op);
        else
            TRIAL_CALL(trial, Exscan, Iexscan, setting.sendbuf, setting.out.start, trial->count,
                       setting.in.type, setting.operation.op);
        expect(&setting, trial, trial->rank + is_inclusive, 0, trial->count);
    }
    setting_destroy(&setting);
}

CASE(scans_match_the_reference, 1)
{
    trials_run(try_scan, false);
}

static void try_reduce_scatter(struct trial *trial)
{
    /* The two groups of an intercommunicator must have the same total. */
    int each = trial->count;
    if (trial->is_inter)
        each = (trial->count / (trial->size + trial->peers) + 1) * trial->peers;
    int *counts = case_allocate(trial->size, sizeof *counts);
    bool varies = trial_draw(trial, 1, 2);
    int rest = each * trial->size;
    int first = 0;
    for (int member = 0; member < trial->size; member++) {
        counts[member] = varies ? trial_count_for(trial, member) % (each + 1) : each;
        counts[member] = member == trial->size - 1 ? rest : counts[member];
        rest -= counts[member];
        first += member < trial->rank ? counts[member] : 0;
    }
    struct setting setting = setting_create(trial, each * trial->size, trial->in_place);
    while (trial_next_run(trial)) {
        fill(&setting, trial);
        if (varies)
            TRIAL_CALL(trial, Reduce_scatter, Ireduce_scatter, setting.sendbuf, setting.out.start,
                       counts, setting.in.type, setting.operation.op);
        else
            TRIAL_CALL(trial, Reduce_scatter_block, Ireduce_scatter_block, setting.sendbuf,
                       setting.out.start, each, setting.in.type, setting.operation.op);
        expect(&setting, trial, trial->peers, first, counts[trial->rank]);
        for (int i = counts[trial->rank]; setting.in_place && i < setting.out.count; i++)
            CHECK(*array_at(&setting.out, i) ==
                  trial_value(trial, stream_of(trial->side, trial->rank, ANYONE), i));
    }
    setting_destroy(&setting);
}

CASE(reduce_scatters_match_the_reference, 1)
{
    trials_run(try_reduce_scatter, true);
}

CASE(allreduce_gives_every_rank_the_same_bits, 2)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int turn = 0; turn < 12; turn++) {
        int count = (int[]){1, 13, 700, 9001}[turn % 4];
        double *sums = case_allocate(count, sizeof *sums);
        double *firsts = case_allocate(count, sizeof *firsts);
        for (int i = 0; i < count; i++)
            sums[i] = (rank % 2 ? -1e9 : 1e9) / (3 + rank / 2.0) + 1.0 / (7 + i + rank);
        MPI_Allreduce(MPI_IN_PLACE, sums, count, MPI_DOUBLE, MPI_SUM, comm);
        memcpy(firsts, sums, count * sizeof *sums);
        MPI_Bcast(firsts, count, MPI_DOUBLE, 0, WORLD);
        for (int i = 0; i < count; i++)
            CHECK(firsts[i] == sums[i]);
    }
    MPI_Comm_free(&comm);
}

CASE(pairs_with_padding_are_reduced, 1)
{
    enum {
        COUNT = 7000
    };
    struct pair {
        double value;
        int owner;
    } *pairs = case_allocate(COUNT, sizeof *pairs);
    for (int turn = 0; turn < 8; turn++) {
        int count = turn % 2 ? COUNT : 3;
        for (int i = 0; i < count; i++)
            pairs[i] = (struct pair){(i + turn) % size == rank ? i : -1, rank};
        MPI_Allreduce(MPI_IN_PLACE, pairs, count, MPI_DOUBLE_INT, MPI_MAXLOC, WORLD);
        for (int i = 0; i < count; i++)
            CHECK(pairs[i].value == i && pairs[i].owner == (i + turn) % size);
    }
}

/* On three ranks. The last two values cancel only if they meet before the first is added. */
BARE_CASE(the_shape_of_a_reduction_shows_in_its_result)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    double value = (double[]){1, 1e30, -1e30}[rank];
    double sum = -1;
    MPI_Reduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, WORLD);
    if (rank == 0)
        puts(sum == 1 ? "chain" : "flat");
    MPI_Finalize();
}
