#include "mpi/coll/node/shm_fold.h"

void shm_fold_combine_staged(const struct shm_op *op, const char *left, const char *right,
                             char *out, size_t length)
{
    const struct reduction *reduction = op->reduction;
    void *const *operands = op->staging->operands;
    datatype_unpack(reduction->type, operands[0], 0, left, length);
    datatype_unpack(reduction->type, operands[1], 0, right, length);
    op_apply(reduction->op, operands[0], operands[1], (MPI_Count)length / reduction->type->size,
             reduction->type);
    datatype_pack(reduction->type, operands[1], 0, out, length);
}

static void stage(struct shm_op *op)
{
    struct schedule *schedule = op->schedule;
    MPI_Count count = (MPI_Count)shm_op_length(op) / op->reduction->type->size;
    struct staging *staging = schedule_allocate(schedule, sizeof *staging);
    staging->input = op->input;
    staging->output = op->output;
    for (int i = 0; i < 2; i++)
        staging->operands[i] = reduction_scratch(schedule, op->reduction, count);
    op->input = op->output = schedule_scratch(schedule, op->input.size);
    op->staging = staging;
}

void shm_fold_prepare(struct shm_op *op, const struct vectors *vectors, size_t limit,
                      MPI_Count result_count)
{
    struct datatype *type = vectors->reduction->type;
    size_t unit = type->size;
    if (op->size > limit)
        op->piece = limit > unit ? limit / unit * unit : unit;
    op->reduction = vectors->reduction;
    op->input = vectors_payload(vectors, vectors->in);
    op->output = payload_of(vectors->out, result_count, type);
    if (op->input.type)
        stage(op);
}

void shm_fold_prepare_place(struct shm_op *op)
{
    if (op->team->size > 2 && !node->crowded && op->piece >= LONG_PIECE_MIN)
        op->partial_sums = schedule_allocate(op->schedule, op->piece);
}
