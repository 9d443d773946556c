/* MPI_Accumulate, MPI_Fetch_and_op and the other operations that are atomic with each other. */
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/rma/operation.h"

_Static_assert((int)ELEMENT_MAX <= (int)SMALL_COPY_MAX, "copy_small moves any element");

/* A buffer at the origin. */
struct origin_buffer {
    const void *address;
    MPI_Count count;
    struct datatype *type;
};

static inline bool is_plain_element(const struct datatype *type)
{
    return type->dense && type->made_of == type;
}

static struct payload payload_from(struct origin_buffer data)
{
    return payload_of(data.address, data.count, data.type);
}

static int check_elements(struct origin_buffer data, const char *name,
                          const struct datatype *target_type)
{
    const struct datatype *ours = data.type->made_of;
    const struct datatype *theirs = target_type->made_of;
    if (data.count == 0 || data.type->size == 0 || target_type->size == 0 ||
        (ours && ours->representation == theirs->representation && ours->size == theirs->size))
        return MPI_SUCCESS;
    return fail(MPI_ERR_TYPE, "%s and target_datatype are not made of the same predefined type",
                name);
}

/* RESULT has no type if it is not wanted. */
static int accumulate(struct win *win, struct origin_buffer operand, struct origin_buffer result,
                      struct target_buffer remote, const struct op *op, struct request **request)
{
    struct rma_access access = {
        .action = ACTION_ACCUMULATE, .op = op, .element = remote.type->made_of};
    const struct datatype *checked = remote.type;
    /* The standard has no arithmetic on bytes, but programs count on other libraries' having it. */
    if (access.element == datatype_named(MPI_BYTE))
        checked = access.element = datatype_named(MPI_UNSIGNED_CHAR);
    int code = op_check_accumulate(op, checked);
    if (!code && op->code != OP_NO_OP) {
        code = check_elements(operand, "origin_datatype", remote.type);
        access.operand = payload_from(operand);
    }
    if (!code && result.type) {
        code = check_elements(result, "result_datatype", remote.type);
        access.result = payload_from(result);
    }
    return code ? code : operation_perform(win, &access, remote, result.type != NULL, request);
}

int mpi_raccumulate(const void *origin_addr, MPI_Count origin_count,
                    struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                    MPI_Count target_count, struct datatype *target_datatype, struct op *op,
                    struct win *win, struct request **request)
{
    struct origin_buffer operand = {origin_addr, origin_count, origin_datatype};
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return accumulate(win, operand, (struct origin_buffer){0}, remote, op, request);
}

int mpi_accumulate(const void *origin_addr, MPI_Count origin_count,
                   struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                   MPI_Count target_count, struct datatype *target_datatype, struct op *op,
                   struct win *win)
{
    size_t size = (size_t)(origin_count * origin_datatype->size);
    char *mapped = find_mapped(win, target_rank, target_disp, size);
    op_kernel *kernel = op_kernel_for(op, origin_datatype);
    if (!mapped || !kernel || origin_datatype != target_datatype || origin_count != target_count ||
        size == 0 || size > LOCKED_PIECE_MAX)
        return mpi_raccumulate(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                               target_count, target_datatype, op, win, NULL);
    struct target_lock *locks = win->targets[target_rank].locks;
    accumulate_lock_take(locks);
    kernel(origin_addr, mapped, mapped, (size_t)origin_count);
    accumulate_lock_release(locks);
    return MPI_SUCCESS;
}

/* The entry point cannot check this, since MPI_NO_OP ignores it. */
static int check_operand(struct origin_buffer operand)
{
    if (!operand.type)
        return fail(MPI_ERR_TYPE, "origin_datatype is not a datatype");
    int code;
    if ((code = check_count(operand.count, "origin_count")) ||
        (code = check_committed(operand.type, "origin_datatype")))
        return code;
    return check_buffer(operand.address, operand.count, operand.type, "origin_addr");
}

int mpi_rget_accumulate(const void *origin_addr, MPI_Count origin_count,
                        struct datatype *origin_datatype, void *result_addr, MPI_Count result_count,
                        struct datatype *result_datatype, int target_rank, MPI_Aint target_disp,
                        MPI_Count target_count, struct datatype *target_datatype, struct op *op,
                        struct win *win, struct request **request)
{
    struct origin_buffer operand = {origin_addr, origin_count, origin_datatype};
    struct origin_buffer result = {result_addr, result_count, result_datatype};
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    int code = op->code == OP_NO_OP ? MPI_SUCCESS : check_operand(operand);
    return code ? code : accumulate(win, operand, result, remote, op, request);
}

int mpi_get_accumulate(const void *origin_addr, MPI_Count origin_count,
                       struct datatype *origin_datatype, void *result_addr, MPI_Count result_count,
                       struct datatype *result_datatype, int target_rank, MPI_Aint target_disp,
                       MPI_Count target_count, struct datatype *target_datatype, struct op *op,
                       struct win *win)
{
    return mpi_rget_accumulate(origin_addr, origin_count, origin_datatype, result_addr,
                               result_count, result_datatype, target_rank, target_disp,
                               target_count, target_datatype, op, win, NULL);
}

/* With MPI_PROC_NULL no buffer is looked at. */
static int check_element_buffer(const void *buffer, int rank, const char *name)
{
    return buffer || rank == MPI_PROC_NULL ? MPI_SUCCESS : fail(MPI_ERR_BUFFER, "%s is NULL", name);
}

NOT_INLINED static int fetch_slowly(const void *origin_addr, void *result_addr,
                                    struct datatype *type, int rank, MPI_Aint disp,
                                    const struct op *op, struct win *win)
{
    if (type->made_of != type)
        return fail(MPI_ERR_TYPE, "datatype is not predefined");
    int code = check_element_buffer(result_addr, rank, "result_addr");
    if (!code && op->code != OP_NO_OP)
        code = check_element_buffer(origin_addr, rank, "origin_addr");
    if (code)
        return code;
    return accumulate(win, (struct origin_buffer){origin_addr, 1, type},
                      (struct origin_buffer){result_addr, 1, type},
                      (struct target_buffer){rank, disp, 1, type}, op, NULL);
}

int mpi_fetch_and_op(const void *origin_addr, void *result_addr, struct datatype *datatype,
                     int target_rank, MPI_Aint target_disp, struct op *op, struct win *win)
{
    size_t size = (size_t)datatype->size;
    char *mapped = find_mapped(win, target_rank, target_disp, size);
    op_kernel *kernel = op_kernel_for(op, datatype);
    bool only_reads = op->code == OP_NO_OP;
    bool is_simple =
        kernel || (is_plain_element(datatype) && (only_reads || op->code == OP_REPLACE));
    if (UNLIKELY(!mapped || !is_simple || !result_addr || (!origin_addr && !only_reads)))
        return fetch_slowly(origin_addr, result_addr, datatype, target_rank, target_disp, op, win);
    struct target_lock *locks = win->targets[target_rank].locks;
    char old[ELEMENT_MAX];
    accumulate_lock_take(locks);
    copy_small(old, mapped, size);
    if (kernel)
        kernel(origin_addr, mapped, mapped, 1);
    else if (!only_reads)
        copy_small(mapped, origin_addr, size);
    accumulate_lock_release(locks);
    copy_small(result_addr, old, size);
    return MPI_SUCCESS;
}

int mpi_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                         struct datatype *datatype, int target_rank, MPI_Aint target_disp,
                         struct win *win)
{
    if (!is_plain_element(datatype) || datatype->representation < AS_INT8 ||
        datatype->representation > AS_UINT64)
        return fail(MPI_ERR_TYPE, "datatype is not a predefined integer, logical or byte type");
    int code;
    if ((code = check_element_buffer(origin_addr, target_rank, "origin_addr")) ||
        (code = check_element_buffer(compare_addr, target_rank, "compare_addr")) ||
        (code = check_element_buffer(result_addr, target_rank, "result_addr")))
        return code;
    size_t size = (size_t)datatype->size;
    char values[2 * ELEMENT_MAX];
    if (target_rank != MPI_PROC_NULL) {
        copy_small(values, origin_addr, size);
        copy_small(values + size, compare_addr, size);
    }
    struct rma_access access = {
        .action = ACTION_SWAP,
        .operand = payload_bytes(values, 2 * size),
        .result = payload_bytes(result_addr, size),
        .element = datatype,
    };
    return operation_perform(
        win, &access, (struct target_buffer){target_rank, target_disp, 1, datatype}, true, NULL);
}
