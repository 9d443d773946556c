/* The same input, count and placement give the same bits, whatever came before. */
#include "tests/mpi/coll/trial.h"
#include "tests/mpi/dynamic/children.h"

#include <string.h>

enum {
    CALLS = 8, /* more than a communicator makes before it gets shared memory */
};

enum kind {
    ALLREDUCE,
    REDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
    KIND_COUNT,
};

struct sum {
    enum kind kind;
    MPI_Op op;
    int count;
    int root;
    double *terms;
    double *first; /* the first call's result */
    double *result;
};

/* Of mixed signs and sizes, so that any other order of adding them shows. */
static double *make_terms(int count, int member)
{
    double *terms = case_allocate(count, sizeof *terms);
    for (int i = 0; i < count; i++) {
        double sign = (i + member) % 3 ? 1 : -1;
        terms[i] = sign * (1 << (i + 5 * member) % 17) / (3 + i % 1000 + 7 * member);
    }
    return terms;
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((double *)inout)[i] += ((const double *)in)[i];
}

static void call(struct sum *sum, struct trial *trial)
{
    if (sum->kind == ALLREDUCE)
        TRIAL_CALL(trial, Allreduce, Iallreduce, sum->terms, sum->result, sum->count, MPI_DOUBLE,
                   sum->op);
    else if (sum->kind == REDUCE)
        TRIAL_CALL(trial, Reduce, Ireduce, sum->terms, sum->result, sum->count, MPI_DOUBLE, sum->op,
                   sum->root);
    else if (sum->kind == SCAN)
        TRIAL_CALL(trial, Scan, Iscan, sum->terms, sum->result, sum->count, MPI_DOUBLE, sum->op);
    else if (sum->kind == EXSCAN)
        TRIAL_CALL(trial, Exscan, Iexscan, sum->terms, sum->result, sum->count, MPI_DOUBLE,
                   sum->op);
    else
        TRIAL_CALL(trial, Reduce_scatter_block, Ireduce_scatter_block, sum->terms, sum->result,
                   sum->count / size, MPI_DOUBLE, sum->op);
}

static void check_every_call(struct sum *sum)
{
    size_t bytes = sum->count * sizeof(double);
    for (enum form form = BLOCKING; form < FORM_COUNT; form++) {
        struct trial trial = {.form = form, .runs = CALLS, .request = MPI_REQUEST_NULL};
        MPI_Comm_dup(WORLD, &trial.comm);
        while (trial_next_run(&trial)) {
            memset(sum->result, 0, bytes);
            call(sum, &trial);
            if (form == BLOCKING && trial.run == 1)
                memcpy(sum->first, sum->result, bytes);
            CHECK(memcmp(sum->first, sum->result, bytes) == 0);
        }
        MPI_Comm_free(&trial.comm);
    }
}

CASE(a_sum_has_the_same_bits_at_every_call_and_in_every_form, 2)
{
    static const int counts[] = {5, 64, 500, 3001, 20011};
    enum {
        COUNT_MAX = 20011
    };
    MPI_Op ops[] = {MPI_SUM, MPI_OP_NULL, MPI_OP_NULL};
    MPI_Op_create(add, 1, &ops[1]);
    MPI_Op_create(add, 0, &ops[2]);
    struct sum sum = {.terms = make_terms(COUNT_MAX, rank),
                      .first = case_allocate(COUNT_MAX, sizeof(double)),
                      .result = case_allocate(COUNT_MAX, sizeof(double))};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        sum.count = counts[i];
        sum.root = (int)random_below(size);
        for (sum.kind = 0; sum.kind < KIND_COUNT; sum.kind++) {
            sum.op = MPI_SUM;
            check_every_call(&sum);
        }
        sum.kind = i % 2 ? REDUCE : ALLREDUCE;
        for (size_t op = 1; op < COUNT_OF(ops); op++) {
            sum.op = ops[op];
            check_every_call(&sum);
        }
    }
    MPI_Op_free(&ops[1]);
    MPI_Op_free(&ops[2]);
}

enum {
    MERGED_COUNT = 64
};

static void sum_over_both_jobs(MPI_Comm inter, bool high, double *result)
{
    MPI_Comm all;
    int member;
    MPI_Intercomm_merge(inter, high, &all);
    MPI_Comm_rank(all, &member);
    MPI_Allreduce(make_terms(MERGED_COUNT, member), result, MERGED_COUNT, MPI_DOUBLE, MPI_SUM, all);
    MPI_Comm_disconnect(&all);
}

BARE_CASE(child_that_sums)
{
    MPI_Comm parents = begin();
    double result[MERGED_COUNT];
    sum_over_both_jobs(parents, true, result);
    end(parents);
}

/* On two nodes. Each job has a random name, which must not decide the order of the nodes. */
BARE_CASE(a_sum_over_spawned_ranks_has_the_same_bits_in_every_run)
{
    begin();
    double results[2][MERGED_COUNT];
    for (int run = 0; run < 12; run++) {
        MPI_Comm children = spawn_case("child_that_sums", 1, MPI_INFO_NULL, 0, WORLD);
        sum_over_both_jobs(children, false, results[run > 0]);
        MPI_Comm_disconnect(&children);
        for (int i = 0; run > 0 && i < MERGED_COUNT; i++)
            CHECK(results[0][i] == results[1][i]);
    }
    MPI_Finalize();
}
