#include "mpi/datatype/op/op.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/instructions.h"
#include "mpi/datatype/mirror.h"
#include "mpi/datatype/op/kernels.h"
#include "mpi/datatype/predefined.h"
#include "mpi/object/checks.h"
#include "mpi/object/recycler.h"

#include <stdlib.h>

static const struct {
    char name[12];
    uint8_t family;
    MPI_Op handle;
} rows[OP_USER] = {
    [OP_SUM] = {"MPI_SUM", FAMILY_ARITHMETIC, MPI_SUM},
    [OP_PROD] = {"MPI_PROD", FAMILY_ARITHMETIC, MPI_PROD},
    [OP_MIN] = {"MPI_MIN", FAMILY_ORDER, MPI_MIN},
    [OP_MAX] = {"MPI_MAX", FAMILY_ORDER, MPI_MAX},
    [OP_LAND] = {"MPI_LAND", FAMILY_LOGICAL, MPI_LAND},
    [OP_LOR] = {"MPI_LOR", FAMILY_LOGICAL, MPI_LOR},
    [OP_LXOR] = {"MPI_LXOR", FAMILY_LOGICAL, MPI_LXOR},
    [OP_BAND] = {"MPI_BAND", FAMILY_BITWISE, MPI_BAND},
    [OP_BOR] = {"MPI_BOR", FAMILY_BITWISE, MPI_BOR},
    [OP_BXOR] = {"MPI_BXOR", FAMILY_BITWISE, MPI_BXOR},
    [OP_MINLOC] = {"MPI_MINLOC", FAMILY_LOCATION, MPI_MINLOC},
    [OP_MAXLOC] = {"MPI_MAXLOC", FAMILY_LOCATION, MPI_MAXLOC},
    [OP_REPLACE] = {"MPI_REPLACE", 0, MPI_REPLACE},
    [OP_NO_OP] = {"MPI_NO_OP", 0, MPI_NO_OP},
};

static struct op predefined[OP_USER];
static struct recycler recycler;

__attribute__((constructor)) static void define_operations(void)
{
    for (enum op_code code = 0; code < OP_USER; code++) {
        predefined[code] = (struct op){.code = code, .commutative = rows[code].family != 0};
        object_predefine(&predefined[code].object, OBJECT_OP, HANDLE_NUMBER(rows[code].handle));
    }
}

static bool applies(const struct op *op, const struct datatype *type)
{
    return rows[op->code].family & type->operations;
}

static int refuse_type(const struct op *op, const struct datatype *type)
{
    const char *name = type->contents ? "this Fortran type" : predefined_name(type);
    return fail(MPI_ERR_OP, "op is %s, which is not defined for %s", rows[op->code].name, name);
}

__attribute__((cold)) static int refuse_in_collective(const struct op *op,
                                                      const struct datatype *type)
{
    const char *name = rows[op->code].name;
    if (!rows[op->code].family)
        return fail(MPI_ERR_OP, "op is %s, which is only for one-sided calls", name);
    if (type->made_of != type)
        return fail(MPI_ERR_OP, "op is %s, which is not defined for a derived datatype", name);
    return refuse_type(op, type);
}

HOT int check(const struct op *op, const struct datatype *type)
{
    return op->code == OP_USER || applies(op, type) ? MPI_SUCCESS : refuse_in_collective(op, type);
}

int op_check(const struct op *op, const struct datatype *type)
{
    return check(op, type);
}

int op_check_accumulate(const struct op *op, const struct datatype *type)
{
    if (op->code == OP_USER)
        return fail(MPI_ERR_OP, "op is not a predefined operation");
    if (type->size == 0)
        return MPI_SUCCESS;
    if (!type->made_of)
        return fail(MPI_ERR_TYPE, "the datatype is made of more than one predefined type");
    if (rows[op->code].family && !applies(op, type->made_of))
        return refuse_type(op, type->made_of);
    return MPI_SUCCESS;
}

static NOT_INLINED op_kernel *find_kernel(enum op_code code, enum representation representation)
{
    op_kernel *kernel = vector_kernel(code, representation);
    if (!kernel)
        kernel = masked_kernel(code, representation);
    return kernel ? kernel : scalar_kernel(code, representation);
}

/* To find a kernel takes longer than to run it on a few elements. */
HOT op_kernel *kernel_of(const struct op *op, const struct datatype *type)
{
    static op_kernel *_Atomic found[INSTRUCTIONS_AVX512 + 1][OP_REPLACE][REPRESENTATION_COUNT];
    op_kernel *_Atomic *place = &found[cvars.vector_limit][op->code][type->representation];
    op_kernel *kernel = atomic_load_explicit(place, memory_order_relaxed);
    if (UNLIKELY(!kernel)) {
        kernel = find_kernel(op->code, type->representation);
        atomic_store_explicit(place, kernel, memory_order_relaxed);
    }
    return kernel;
}

op_kernel *op_kernel_for(const struct op *op, const struct datatype *type)
{
    return op->code != OP_USER && type->dense && applies(op, type) ? kernel_of(op, type) : NULL;
}

static NOT_INLINED void call_user(const struct op *op, const void *in, void *inout, MPI_Count count,
                                  const struct datatype *type)
{
    MPI_Count most = op->user.large ? count : INT_MAX;
    for (MPI_Count done = 0; done < count; done += most) {
        MPI_Count piece = count - done < most ? count - done : most;
        void *left = address_add(in, done * type->extent);
        void *right = address_add(inout, done * type->extent);
        if (op->call_foreign)
            op->call_foreign(op, left, right, piece, &type->object);
        else
            abi_call_op(op->user, left, right, piece, &type->object);
    }
}

enum {
    PIECE_SIZE = 4096
};

/* Part of a derived type's data, as an array of the predefined type that it is made of. */
struct operand_piece {
    _Alignas(64) char bytes[PIECE_SIZE];
};

static void piece_read(struct operand_piece *piece, const struct datatype *element,
                       const struct payload *from, size_t offset, size_t length)
{
    struct operand_piece packed;
    payload_read(from, offset, element->dense ? piece : &packed, length);
    if (!element->dense)
        datatype_unpack(element, piece, 0, &packed, length);
}

static void piece_write(const struct operand_piece *piece, const struct datatype *element,
                        const struct payload *to, size_t offset, size_t length)
{
    struct operand_piece packed;
    if (!element->dense)
        datatype_pack(element, piece, 0, &packed, length);
    payload_write(to, offset, element->dense ? piece : &packed, length);
}

static void apply_to_derived(op_kernel *kernel, const struct datatype *element,
                             const struct payload *in, const struct payload *inout)
{
    size_t element_size = (size_t)element->size;
    if (!in->type && element->dense) {
        kernel(in->base, inout->base, inout->base, in->size / element_size);
        return;
    }
    size_t most = PIECE_SIZE / (size_t)element->extent * element_size;
    for (size_t offset = 0; offset < in->size; offset += most) {
        size_t length = in->size - offset < most ? in->size - offset : most;
        struct operand_piece left, right;
        piece_read(&left, element, in, offset, length);
        piece_read(&right, element, inout, offset, length);
        kernel(&left, &right, &right, length / element_size);
        piece_write(&right, element, inout, offset, length);
    }
}

static NOT_INLINED void apply_in_general(const struct op *op, const void *in, void *inout,
                                         MPI_Count count, struct datatype *type)
{
    struct payload from = payload_of(in, count, type);
    struct payload to = payload_of(inout, count, type);
    if (op->code == OP_REPLACE)
        payload_copy(&to, &from);
    else if (op->code != OP_NO_OP && from.size > 0)
        apply_to_derived(kernel_of(op, type->made_of), type->made_of, &from, &to);
}

HOT void apply(const struct op *op, const void *in, void *inout, MPI_Count count,
               struct datatype *type)
{
    if (count == 0)
        return;
    if (op->code == OP_USER)
        call_user(op, in, inout, count, type);
    else if (applies(op, type))
        kernel_of(op, type)(in, inout, inout, (size_t)count);
    else
        apply_in_general(op, in, inout, count, type);
}

void op_apply(const struct op *op, const void *in, void *inout, MPI_Count count,
              struct datatype *type)
{
    apply(op, in, inout, count, type);
}

static void destroy(struct object *object)
{
    language_callback_release(&((struct op *)object)->foreign);
    recycler_give(&recycler, object);
}

static int create(struct counted_function user, bool commutative, struct op **op)
{
    if (!user.function)
        return fail(MPI_ERR_ARG, "user_fn is NULL");
    *op = recycler_take(&recycler, sizeof **op);
    (*op)->commutative = commutative;
    (*op)->code = OP_USER;
    (*op)->user = user;
    (*op)->call_foreign = NULL;
    (*op)->foreign = (struct language_callback){0};
    object_init(&(*op)->object, OBJECT_OP, destroy);
    return MPI_SUCCESS;
}

int mpi_op_create(user_function *user_fn, int commute, struct op **op)
{
    return create((struct counted_function){user_fn, false}, commute, op);
}

int mpi_op_create_c(user_function *user_fn, int commute, struct op **op)
{
    return create((struct counted_function){user_fn, true}, commute, op);
}

int mpi_op_free(struct op **op)
{
    if ((*op)->code != OP_USER)
        return fail(MPI_ERR_OP, "op is %s, which cannot be freed", rows[(*op)->code].name);
    if (!object_take_back(&(*op)->object))
        return fail(MPI_ERR_OP, "op has been freed");
    *op = NULL;
    return MPI_SUCCESS;
}

int mpi_op_commutative(struct op *op, int *commute)
{
    *commute = op->commutative;
    return MPI_SUCCESS;
}

NOT_INLINED static void apply_anywhere(const struct op *op, const void *in, void *inout,
                                       MPI_Count count, struct datatype *type)
{
    struct mirror *left = mirror_of(in, count, type);
    struct mirror *right = mirror_of(inout, count, type);
    mirror_load(left);
    mirror_load(right);
    op_apply(op, mirror_address(left, in), mirror_address(right, inout), count, type);
    mirror_store(right);
    mirror_destroy(left);
    mirror_destroy(right);
}

int mpi_reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count, struct datatype *datatype,
                     struct op *op)
{
    int code = check(op, datatype);
    if (!code)
        code = check_buffer(inbuf, count, datatype, "inbuf");
    if (code)
        return code;
    if (inbuf == inoutbuf && count > 0 && datatype->size > 0)
        return fail(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
    if (device_may_be_in_use())
        apply_anywhere(op, inbuf, inoutbuf, count, datatype);
    else
        apply(op, inbuf, inoutbuf, count, datatype);
    return MPI_SUCCESS;
}
