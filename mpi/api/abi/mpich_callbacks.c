/* How MPICH's libraries for C++ and Fortran have their users' callbacks invoked in a way that those
 * languages can take. MPICH 5 uses the MPIX functions, and earlier versions and Intel MPI the
 * others. */
#include "mpi/api/abi/conversions.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/op/op.h"
#include "mpi/object/attributes.h"
#include "mpi/object/errhandler.h"
#include "mpi/util/arguments.h"

/* What a proxy is told of an attribute. */
enum {
    ATTRIBUTE_IS_POINTER = 0,
    ATTRIBUTE_IS_INTEGER = 1,
};

typedef void destructor(void *state);
typedef void op_function(void *in, void *inout, MPI_Count count, abi_datatype type, void *state);
typedef void op_proxy(void *in, void *inout, int count, abi_datatype type, user_function *user);
typedef void error_function(int handle, int code, void *state);
typedef void file_error_function(abi_file file, int code, void *state);
typedef void error_proxy(int kind, void *handle, int *code, user_function *user);
typedef int copy_proxy(user_function *user, int handle, int keyval, void *state, int kind, void *in,
                       void *out, int *flag);
typedef int delete_proxy(user_function *user, int handle, int keyval, int kind, void *value,
                         void *state);

EXPORTED int MPIX_Op_create_x(op_function *function, destructor *release, int commute, void *state,
                              abi_op *op);
EXPORTED int MPIX_Comm_create_errhandler_x(error_function *function, destructor *release,
                                           void *state, abi_errhandler *errhandler);
EXPORTED int MPIX_Win_create_errhandler_x(error_function *function, destructor *release,
                                          void *state, abi_errhandler *errhandler);
EXPORTED int MPIX_File_create_errhandler_x(file_error_function *function, destructor *release,
                                           void *state, abi_errhandler *errhandler);
EXPORTED int MPIX_Session_create_errhandler_x(error_function *function, destructor *release,
                                              void *state, abi_errhandler *errhandler);
EXPORTED void MPII_Op_set_cxx(abi_op op, op_proxy *proxy);
EXPORTED void MPII_Errhandler_set_cxx(abi_errhandler errhandler, error_proxy *proxy);
EXPORTED void MPII_Keyval_set_proxy(int keyval, copy_proxy *copy, delete_proxy *delete);

/* To us it is like MPI_ERRORS_RETURN: the binding throws when it sees the code. */
__attribute__((constructor)) static void predefine(void)
{
    static struct errhandler throws;
    object_predefine(&throws.object, OBJECT_ERRHANDLER, MPIR_ERRORS_THROW_EXCEPTIONS);
}

static void reduce_with_state(const struct op *op, void *in, void *inout, MPI_Count count,
                              const struct object *datatype)
{
    abi_datatype type = ABI_HANDLE_OF(abi_datatype, OBJECT_DATATYPE, datatype);
    ((op_function *)op->foreign.function)(in, inout, count, type, op->foreign.state);
}

static void reduce_by_proxy(const struct op *op, void *in, void *inout, MPI_Count count,
                            const struct object *datatype)
{
    abi_datatype type = ABI_HANDLE_OF(abi_datatype, OBJECT_DATATYPE, datatype);
    ((op_proxy *)op->foreign.function)(in, inout, (int)count, type, op->user.function);
}

int MPIX_Op_create_x(op_function *function, destructor *release, int commute, void *state,
                     abi_op *op)
{
    struct op *created;
    int code = mpi_op_create((user_function *)function, commute, &created);
    if (code)
        return error_raise(NULL, "MPI_Op_create", code);
    *op = ABI_HANDLE_OF(abi_op, OBJECT_OP, object_hand_out(created));
    created->foreign = (struct language_callback){(user_function *)function, state, release};
    created->call_foreign = reduce_with_state;
    return MPI_SUCCESS;
}

void MPII_Op_set_cxx(abi_op op, op_proxy *proxy)
{
    struct op *found = abi_find(OBJECT_OP, ABI_BITS(op));
    if (!found)
        return;
    found->foreign.function = (user_function *)proxy;
    found->call_foreign = reduce_by_proxy;
}

static void report_with_state(const struct errhandler *handler, uint32_t culprit, int code)
{
    uintptr_t handle = abi_culprit(handler->serves, culprit);
    const struct language_callback *foreign = &handler->foreign;
    if (handler->serves == OBJECT_FILE)
        ((file_error_function *)foreign->function)(ABI_HANDLE(abi_file, handle), code,
                                                   foreign->state);
    else
        ((error_function *)foreign->function)((int)handle, code, foreign->state);
}

static void report_by_proxy(const struct errhandler *handler, uint32_t culprit, int code)
{
    uintptr_t handle = abi_culprit(handler->serves, culprit);
    error_proxy *proxy = (error_proxy *)handler->foreign.function;
    if (handler->serves == OBJECT_COMM)
        proxy(0, &(int){(int)handle}, &code, handler->function);
    else if (handler->serves == OBJECT_FILE)
        proxy(1, &(abi_file){ABI_HANDLE(abi_file, handle)}, &code, handler->function);
    else
        proxy(2, &(int){(int)handle}, &code, handler->function);
}

static int create_errhandler(enum object_kind serves, struct language_callback foreign,
                             abi_errhandler *errhandler)
{
    struct errhandler *handler = errhandler_create(serves, NULL);
    handler->foreign = foreign;
    handler->call_foreign = report_with_state;
    *errhandler = ABI_HANDLE_OF(abi_errhandler, OBJECT_ERRHANDLER, object_hand_out(handler));
    return MPI_SUCCESS;
}

int MPIX_Comm_create_errhandler_x(error_function *function, destructor *release, void *state,
                                  abi_errhandler *errhandler)
{
    struct language_callback foreign = {(user_function *)function, state, release};
    return create_errhandler(OBJECT_COMM, foreign, errhandler);
}

int MPIX_Win_create_errhandler_x(error_function *function, destructor *release, void *state,
                                 abi_errhandler *errhandler)
{
    struct language_callback foreign = {(user_function *)function, state, release};
    return create_errhandler(OBJECT_WIN, foreign, errhandler);
}

int MPIX_File_create_errhandler_x(file_error_function *function, destructor *release, void *state,
                                  abi_errhandler *errhandler)
{
    struct language_callback foreign = {(user_function *)function, state, release};
    return create_errhandler(OBJECT_FILE, foreign, errhandler);
}

int MPIX_Session_create_errhandler_x(error_function *function, destructor *release, void *state,
                                     abi_errhandler *errhandler)
{
    struct language_callback foreign = {(user_function *)function, state, release};
    return create_errhandler(OBJECT_SESSION, foreign, errhandler);
}

void MPII_Errhandler_set_cxx(abi_errhandler errhandler, error_proxy *proxy)
{
    struct errhandler *found = abi_find(OBJECT_ERRHANDLER, ABI_BITS(errhandler));
    if (!found)
        return;
    found->foreign.function = (user_function *)proxy;
    found->call_foreign = report_by_proxy;
}

static int kind_for_proxy(struct attribute_value value)
{
    return value.is_integer ? ATTRIBUTE_IS_INTEGER : ATTRIBUTE_IS_POINTER;
}

/* Handles are ints here, so one form serves every kind of owner. */
static int copy_by_proxy(const struct keyval *keyval, const struct object *owner,
                         struct attribute_value in, void **out, int *flag)
{
    copy_proxy *proxy = (copy_proxy *)keyval->copy_proxy;
    return error_from_abi(proxy(keyval->copy, ABI_HANDLE_OF(int, owner->kind, owner),
                                (int)keyval->object.handle, keyval->state, kind_for_proxy(in),
                                in.bits, out, flag));
}

static int delete_by_proxy(const struct keyval *keyval, const struct object *owner,
                           struct attribute_value value)
{
    delete_proxy *proxy = (delete_proxy *)keyval->delete_proxy;
    return error_from_abi(proxy(keyval->delete, ABI_HANDLE_OF(int, owner->kind, owner),
                                (int)keyval->object.handle, kind_for_proxy(value), value.bits,
                                keyval->state));
}

void MPII_Keyval_set_proxy(int keyval, copy_proxy *copy, delete_proxy *delete)
{
    static const struct keyval_language by_proxy = {copy_by_proxy, delete_by_proxy};
    struct keyval *found = OBJECT_FIND(OBJECT_KEYVAL, keyval);
    if (!found)
        return;
    found->language = &by_proxy;
    found->copy_proxy = (user_function *)copy;
    found->delete_proxy = (user_function *)delete;
}
