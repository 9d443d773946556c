/* MPI_Accumulate, MPI_Fetch_and_op and the other operations that are atomic with each other. */
#include "mpi/api/calls.h"
#include "mpi/object/checks.h"
#include "mpi/rma/calls/operation.h"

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
    return payload_of_user(data.address, data.count, data.type);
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
NOT_INLINED static int accumulate(struct win *win, struct origin_buffer operand,
                                  struct origin_buffer result, struct target_buffer remote,
                                  const struct op *op, struct request **request)
{
    struct rma_access access;
    access_init(&access, ACTION_ACCUMULATE, (struct payload){0}, (struct payload){0});
    access.op = op;
    access.element = remote.type->made_of;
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
    return code ? code : operation_perform(win, &access, &remote, result.type != NULL, request);
}

/* Where COUNT of TYPE lie, if one turn with the lock does it all. Otherwise NULL. */
HOT char *find_plain(struct win *win, struct target_buffer remote, MPI_Count count,
                     const struct datatype *type)
{
    size_t size = (size_t)(count * type->size);
    bool is_plain = type == remote.type && count == remote.count && size - 1 < LOCKED_PIECE_MAX;
    return is_plain ? find_mapped(win, remote.rank, remote.disp, size) : NULL;
}

HOT int accumulate_only(struct win *win, struct origin_buffer operand, struct target_buffer remote,
                        const struct op *op, struct request **request)
{
    char *mapped = find_plain(win, remote, operand.count, operand.type);
    op_kernel *kernel = mapped ? op_kernel_for(op, operand.type) : NULL;
    bool replaces = mapped && op->code == OP_REPLACE && is_plain_element(operand.type);
    if (!kernel && !replaces)
        return accumulate(win, operand, (struct origin_buffer){0}, remote, op, request);
    struct target_lock *locks = win->targets[remote.rank].locks;
    accumulate_lock_take(locks);
    if (kernel)
        kernel(operand.address, mapped, mapped, (size_t)operand.count);
    else
        copy_any(mapped, operand.address, (size_t)(operand.count * operand.type->size));
    accumulate_lock_release(locks);
    if (request)
        *request = operation_complete_request();
    return MPI_SUCCESS;
}

int mpi_raccumulate(const void *origin_addr, MPI_Count origin_count,
                    struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                    MPI_Count target_count, struct datatype *target_datatype, struct op *op,
                    struct win *win, struct request **request)
{
    struct origin_buffer operand = {origin_addr, origin_count, origin_datatype};
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return accumulate_only(win, operand, remote, op, request);
}

int mpi_accumulate(const void *origin_addr, MPI_Count origin_count,
                   struct datatype *origin_datatype, int target_rank, MPI_Aint target_disp,
                   MPI_Count target_count, struct datatype *target_datatype, struct op *op,
                   struct win *win)
{
    struct origin_buffer operand = {origin_addr, origin_count, origin_datatype};
    struct target_buffer remote = {target_rank, target_disp, target_count, target_datatype};
    return accumulate_only(win, operand, remote, op, NULL);
}

/* The fast path of the calls that fetch. OPERAND, unless it is ignored, and RESULT are both COUNT
 * of TYPE. Returns whether it has done the operation. */
HOT bool try_fetch(struct win *win, const void *operand, void *result, MPI_Count count,
                   struct datatype *type, struct target_buffer remote, const struct op *op)
{
    char *mapped = find_plain(win, remote, count, type);
    if (UNLIKELY(!mapped))
        return false;
    op_kernel *kernel = op_kernel_for(op, type);
    bool only_reads = op->code == OP_NO_OP;
    bool is_simple = kernel || (is_plain_element(type) && (only_reads || op->code == OP_REPLACE));
    if (UNLIKELY(!is_simple || !result || (!only_reads && (!operand || operand == MPI_IN_PLACE))))
        return false;
    size_t size = (size_t)(count * type->size);
    struct target_lock *locks = win->targets[remote.rank].locks;
    /* Programs give one variable as both operand and result, although they must not. */
    char old[SMALL_COPY_MAX];
    accumulate_lock_take(locks);
    copy_any(size <= sizeof old ? old : result, mapped, size);
    if (kernel)
        kernel(operand, mapped, mapped, (size_t)count);
    else if (!only_reads)
        copy_any(mapped, operand, size);
    accumulate_lock_release(locks);
    if (size <= sizeof old)
        copy_small(result, old, size);
    return true;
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
    bool is_alike = op->code == OP_NO_OP ||
                    (origin_datatype == result_datatype && origin_count == result_count);
    if (is_alike &&
        try_fetch(win, origin_addr, result_addr, result_count, result_datatype, remote, op)) {
        if (request)
            *request = operation_complete_request();
        return MPI_SUCCESS;
    }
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
    struct target_buffer remote = {target_rank, target_disp, 1, datatype};
    if (LIKELY(try_fetch(win, origin_addr, result_addr, 1, datatype, remote, op)))
        return MPI_SUCCESS;
    return fetch_slowly(origin_addr, result_addr, datatype, target_rank, target_disp, op, win);
}

/* The usual sizes take no call. */
static inline bool is_equal(const void *left, const void *right, size_t size)
{
    if (size == sizeof(uint64_t))
        return memcmp(left, right, sizeof(uint64_t)) == 0;
    if (size == sizeof(uint32_t))
        return memcmp(left, right, sizeof(uint32_t)) == 0;
    return memcmp(left, right, size) == 0;
}

static void swap_mapped(struct target_lock *locks, char *mapped, const void *value,
                        const void *expected, void *result, size_t size)
{
    char old[ELEMENT_MAX];
    accumulate_lock_take(locks);
    copy_small(old, mapped, size);
    if (is_equal(mapped, expected, size))
        copy_small(mapped, value, size);
    accumulate_lock_release(locks);
    copy_small(result, old, size);
}

static void read_element(char *to, const void *address, size_t size)
{
    struct payload element = payload_locate(payload_bytes(address, size));
    payload_read(&element, 0, to, size);
}

int mpi_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                         struct datatype *datatype, int target_rank, MPI_Aint target_disp,
                         struct win *win)
{
    if (!is_plain_element(datatype) || datatype->representation < AS_INT8 ||
        datatype->representation > AS_LOGICAL128)
        return fail(MPI_ERR_TYPE, "datatype is not a predefined integer, logical or byte type");
    int code;
    if ((code = check_element_buffer(origin_addr, target_rank, "origin_addr")) ||
        (code = check_element_buffer(compare_addr, target_rank, "compare_addr")) ||
        (code = check_element_buffer(result_addr, target_rank, "result_addr")))
        return code;
    size_t size = (size_t)datatype->size;
    char *mapped = find_mapped(win, target_rank, target_disp, size);
    if (LIKELY(mapped)) {
        swap_mapped(win->targets[target_rank].locks, mapped, origin_addr, compare_addr, result_addr,
                    size);
        return MPI_SUCCESS;
    }
    char values[2 * ELEMENT_MAX];
    if (target_rank != MPI_PROC_NULL) {
        read_element(values, origin_addr, size);
        read_element(values + size, compare_addr, size);
    }
    struct rma_access access;
    access_init(&access, ACTION_SWAP, payload_bytes(values, 2 * size),
                payload_locate(payload_bytes(result_addr, size)));
    access.element = datatype;
    struct target_buffer remote = {target_rank, target_disp, 1, datatype};
    return operation_perform(win, &access, &remote, true, NULL);
}
