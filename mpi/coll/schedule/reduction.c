#include "mpi/coll/schedule/reduction.h"

#include "mpi/object/checks.h"

enum {
    ALIGNMENT = 16
};

int reduction_check(const void *sendbuf, MPI_Count send_count, const void *recvbuf,
                    MPI_Count receive_count, const struct datatype *type, const struct op *op,
                    bool may_be_in_place)
{
    int code = op_check(op, type);
    if (code)
        return code;
    if (sendbuf == MPI_IN_PLACE && may_be_in_place)
        return check_buffer(recvbuf, send_count, type, "recvbuf");
    if ((code = check_buffer(sendbuf, send_count, type, "sendbuf")))
        return code;
    if ((code = check_buffer(recvbuf, receive_count, type, "recvbuf")))
        return code;
    if (sendbuf == recvbuf && send_count > 0 && receive_count > 0 && type->size > 0)
        return fail(MPI_ERR_BUFFER, "sendbuf is the same as recvbuf; use MPI_IN_PLACE");
    return MPI_SUCCESS;
}

/* A reduction in place gets two mirrors, and so is no longer one. */
void reduction_mirror(struct schedule *schedule, struct vectors *vectors,
                      struct reduction_counts counts)
{
    struct datatype *type = vectors->reduction->type;
    vectors->in = schedule_mirror_vector(schedule, vectors->in, counts.given, type, BUFFER_READ);
    vectors->out =
        schedule_mirror_vector(schedule, vectors->out, counts.result, type, BUFFER_WRITTEN);
}

/* A user's function may count on alignment, and may write the padding after the last element. */
void *reduction_scratch(struct schedule *schedule, const struct reduction *reduction,
                        MPI_Count count)
{
    const struct datatype *type = reduction->type;
    MPI_Aint stride = type->extent < 0 ? -type->extent : type->extent;
    MPI_Aint others = count > 0 ? (count - 1) * stride : 0;
    MPI_Aint lowest = type->true_lb - (type->extent < 0 ? others : 0);
    MPI_Aint padding = lowest & (ALIGNMENT - 1);
    MPI_Aint last = type->true_extent > stride ? type->true_extent : stride;
    return address_add(schedule_allocate(schedule, padding + others + last), padding - lowest);
}

void reduction_combine(const struct reduction *reduction, const void *left, const void *right,
                       void *out, MPI_Count count)
{
    if (reduction->kernel) {
        reduction->kernel(left, right, out, count);
        return;
    }
    if (out != right) {
        struct payload to = payload_of(out, count, reduction->type);
        struct payload from = payload_of(right, count, reduction->type);
        payload_copy(&to, &from);
    }
    op_apply(reduction->op, left, out, count, reduction->type);
}

struct fold fold_begin(struct schedule *schedule, const struct vectors *vectors, void *result)
{
    return (struct fold){schedule, vectors->reduction, vectors->count, vectors->in, {result}};
}

void *fold_receive_buffer(struct fold *fold)
{
    int free_one = fold->buffers[0] && fold->buffers[0] == fold->value;
    if (!fold->buffers[free_one])
        fold->buffers[free_one] =
            reduction_scratch(fold->schedule, fold->reduction, fold->capacity);
    return fold->buffers[free_one];
}

void fold_add(struct fold *fold, bool on_the_left, MPI_Count first, MPI_Count count)
{
    const struct reduction *reduction = fold->reduction;
    void *received = fold_receive_buffer(fold);
    void *other = received == fold->buffers[0] ? fold->buffers[1] : fold->buffers[0];
    void *out = received;
    if (reduction_keeps_left(reduction)) {
        out = fold->buffers[0];
    } else if (on_the_left) {
        if (!other)
            other = fold->buffers[1] = reduction_scratch(fold->schedule, reduction, fold->capacity);
        out = other;
    }
    const void *operand = reduction_element(reduction, received, first);
    const void *value = reduction_element(reduction, fold->value, first);
    schedule_combine(fold->schedule, reduction, on_the_left ? operand : value,
                     on_the_left ? value : operand, reduction_element(reduction, out, first),
                     count);
    fold->value = out;
}
