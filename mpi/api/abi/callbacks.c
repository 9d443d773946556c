/* Calls the user's functions with the ABI's handles. In every ABI, those of communicators,
 * datatypes, sessions and windows look alike, so that one type of function serves them all. */
#include "mpi/api/abi/conversions.h"

typedef void op_function(void *in, void *inout, int *count, abi_datatype *type);
typedef void large_op_function(void *in, void *inout, MPI_Count *count, abi_datatype *type);
typedef int copy_function(abi_comm owner, int keyval, void *state, void *in, void *out, int *flag);
typedef int delete_function(abi_comm owner, int keyval, void *value, void *state);
typedef void error_function(abi_comm *culprit, int *code, ...);
typedef void file_error_function(abi_file *culprit, int *code, ...);
typedef int extent_function(abi_datatype type, MPI_Aint *extent, void *state);
typedef int conversion_function(void *memory, abi_datatype type, int count, void *file,
                                MPI_Offset position, void *state);
typedef int large_conversion_function(void *memory, abi_datatype type, MPI_Count count, void *file,
                                      MPI_Offset position, void *state);

static abi_datatype type_handle(const struct object *type)
{
    return ABI_HANDLE_OF(abi_datatype, OBJECT_DATATYPE, type);
}

void abi_call_op(struct counted_function op, void *in, void *inout, MPI_Count count,
                 const struct object *type)
{
    abi_datatype handle = type_handle(type);
    if (op.large)
        ((large_op_function *)op.function)(in, inout, &count, &handle);
    else
        ((op_function *)op.function)(in, inout, &(int){(int)count}, &handle);
}

int abi_call_copy(user_function *function, const struct object *owner, int keyval, void *state,
                  void *in, void **out, int *flag)
{
    if ((uintptr_t)function == (uintptr_t)ABI_DUP_FN) {
        *out = in;
        *flag = true;
        return MPI_SUCCESS;
    }
    abi_comm handle = ABI_HANDLE_OF(abi_comm, owner->kind, owner);
    return error_from_abi(((copy_function *)function)(handle, keyval, state, in, out, flag));
}

int abi_call_delete(user_function *function, const struct object *owner, int keyval, void *value,
                    void *state)
{
    abi_comm handle = ABI_HANDLE_OF(abi_comm, owner->kind, owner);
    return error_from_abi(((delete_function *)function)(handle, keyval, value, state));
}

void abi_call_errhandler(user_function *function, enum object_kind kind, uint32_t culprit,
                         int *code)
{
    uintptr_t handle = abi_culprit(kind, culprit);
    if (kind == OBJECT_FILE)
        ((file_error_function *)function)(&(abi_file){ABI_HANDLE(abi_file, handle)}, code);
    else
        ((error_function *)function)(&(abi_comm){ABI_HANDLE(abi_comm, handle)}, code);
}

int abi_call_extent(user_function *function, const struct object *type, MPI_Aint *extent,
                    void *state)
{
    return ((extent_function *)function)(type_handle(type), extent, state);
}

int abi_call_conversion(struct counted_function conversion, void *memory, const struct object *type,
                        MPI_Count count, void *file, MPI_Offset position, void *state)
{
    abi_datatype handle = type_handle(type);
    if (conversion.large)
        return ((large_conversion_function *)conversion.function)(memory, handle, count, file,
                                                                  position, state);
    return ((conversion_function *)conversion.function)(memory, handle, (int)count, file, position,
                                                        state);
}
