/* MPI_Allreduce with other operations and types than a sum of doubles, and MPI_Reduce_local. */
#include "bench.h"

#include <string.h>

struct reduction {
    MPI_Datatype type;
    MPI_Op op; /* MPI_OP_NULL for add_doubles */
    bool commutes;
};

/* Its parameters are those of MPI_User_function. */
static void add_doubles(void *from, void *to, int *count, MPI_Datatype *type)
{
    const double *terms = from;
    double *sums = to;

    (void)type;
    for (int i = 0, end = *count; i < end; i++)
        sums[i] += terms[i];
}

static int element_count;

static void prepare_reduction(struct run *run)
{
    const struct reduction *reduction = run->variant;
    MPI_Aint lower, extent;

    run_allocate_buffers(run, run->words);
    MPI_Type_get_extent(reduction->type, &lower, &extent);
    element_count = (int)(run->size / extent);
    if (reduction->op == MPI_OP_NULL)
        MPI_Op_create(add_doubles, reduction->commutes, &run->op);
}

static MPI_Op operation_of(const struct run *run)
{
    const struct reduction *reduction = run->variant;

    return reduction->op == MPI_OP_NULL ? run->op : reduction->op;
}

/* Read as floats, the halves of a double could be subnormal, which is slow for any library. */
static void fill_floats(float *floats, size_t count, int owner)
{
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)(owner + i % 100);
}

static void reset_floats(struct run *run)
{
    fill_floats((float *)run->out, element_count, rank);
}

/* A stamp is a double, so this step writes its own. */
static void float_step(struct run *run)
{
    float *floats = (float *)run->out;

    for (int i = 0; i < element_count; i += 2 * WORDS_PER_LINE)
        floats[i] = (float)(rank + i % 100);
    MPI_Allreduce(run->out, run->in, element_count, MPI_FLOAT, MPI_SUM, WORLD);
    consume(run->in, run->words);
}

static bool float_correct(struct run *run)
{
    const float *sums = (const float *)run->in;
    int rank_sum = ranks * (ranks - 1) / 2;

    for (int i = 0; i < element_count; i++)
        if (sums[i] != (float)(rank_sum + ranks * (i % 100)))
            return false;
    return true;
}

static void reduction_step(struct run *run)
{
    const struct reduction *reduction = run->variant;

    produce(run, run->out, 0, run->words);
    MPI_Allreduce(run->out, run->in, element_count, reduction->type, operation_of(run), WORLD);
    consume(run->in, run->words);
}

/* Combines the ranks' data here, one after the other. Each of the operations is exact. */
static bool reduction_correct(struct run *run)
{
    const struct reduction *reduction = run->variant;
    double *operand = run_allocate(run, run->size), *result = run_allocate(run, run->size);
    size_t stride =
        reduction->type == MPI_DOUBLE_INT ? 2 : 1; /* only the values, not the padding */

    for (int owner = 0; owner < ranks; owner++) {
        for (int i = 0; i < run->words; i++)
            (owner == 0 ? result : operand)[i] = expected(run, owner, i);
        if (owner > 0)
            MPI_Reduce_local(operand, result, element_count, reduction->type, operation_of(run));
    }
    for (size_t i = 0; i < (size_t)run->words; i += stride)
        if (memcmp((const char *)&result[i], (const char *)&run->in[i], sizeof(double)) != 0)
            return false;
    return true;
}

static void local_step(struct run *run)
{
    produce(run, run->out, 0, run->words);
    MPI_Reduce_local(run->out, run->in, run->words, MPI_DOUBLE, MPI_SUM);
}

static bool local_correct(struct run *run)
{
    return holds(run, run->in, run->words, rank, 0);
}

void reduction_rows(void)
{
    static const struct method method = {
        .prepare = prepare_reduction, .step = reduction_step, .correct = reduction_correct};
    static const struct method floats = {.prepare = prepare_reduction,
                                         .reset = reset_floats,
                                         .step = float_step,
                                         .correct = float_correct};
    static const struct method local = {
        .prepare = prepare_reduction, .step = local_step, .correct = local_correct};
    const int *sizes = SIZES(16, 4000, 400000);
    const struct {
        const char *name;
        const struct method *method;
        struct reduction reduction;
    } rows[] = {
        {"allreduce-max", &method, {MPI_DOUBLE, MPI_MAX, true}},
        {"allreduce-int-min", &method, {MPI_INT, MPI_MIN, true}},
        {"allreduce-unsigned-sum", &method, {MPI_UINT64_T, MPI_SUM, true}},
        {"allreduce-byte-or", &method, {MPI_BYTE, MPI_BOR, true}},
        {"allreduce-complex-sum", &method, {MPI_C_DOUBLE_COMPLEX, MPI_SUM, true}},
        {"allreduce-float-sum", &floats, {MPI_FLOAT, MPI_SUM, true}},
        {"allreduce-minloc", &method, {MPI_DOUBLE_INT, MPI_MINLOC, true}},
        {"allreduce-user", &method, {MPI_DOUBLE, MPI_OP_NULL, true}},
        {"allreduce-user-ordered", &method, {MPI_DOUBLE, MPI_OP_NULL, false}},
        {"reduce-local", &local, {MPI_DOUBLE, MPI_SUM, true}},
    };

    for (size_t i = 0; i < LENGTH(rows); i++)
        bench_rows(rows[i].name, rows[i].method, &rows[i].reduction, sizes);
}
