/* What MPICH's library for C++ imports besides MPI. mpicxx links every program with that library,
 * but only the bindings of MPI-2, such as MPI::Op::Init, call these: to have their callbacks
 * invoked in a way that C++ can take. MPICH 5 uses the MPIX ones, and earlier versions and Intel
 * MPI the others. */
#include "base/memory.h"
#include "mpi/api/abi/conversions.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/op/op.h"
#include "mpi/object/attributes.h"
#include "mpi/object/errhandler.h"
#include "mpi/util/arguments.h"

enum {
    ATTRIBUTE_IS_POINTER = 0,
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
EXPORTED void MPII_Op_set_cxx(abi_op op, op_proxy *proxy);
EXPORTED void MPII_Errhandler_set_cxx(abi_errhandler errhandler, error_proxy *proxy);
EXPORTED void MPII_Keyval_set_proxy(int keyval, copy_proxy *copy, delete_proxy *delete);

/* To us it is like MPI_ERRORS_RETURN: the binding throws when it sees the code. */
__attribute__((constructor)) static void predefine(void)
{
    static struct errhandler throws;
    object_predefine(&throws.object, OBJECT_ERRHANDLER, MPIR_ERRORS_THROW_EXCEPTIONS);
}

static void reduce_with_state(const struct op *op, void *in, void *inout, int count,
                              const struct object *datatype)
{
    abi_datatype type = ABI_HANDLE_OF(abi_datatype, OBJECT_DATATYPE, datatype);
    ((op_function *)op->foreign.function)(in, inout, count, type, op->foreign.state);
}

static void reduce_by_proxy(const struct op *op, void *in, void *inout, int count,
                            const struct object *datatype)
{
    abi_datatype type = ABI_HANDLE_OF(abi_datatype, OBJECT_DATATYPE, datatype);
    ((op_proxy *)op->foreign.function)(in, inout, count, type, op->user.function);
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

void MPII_Errhandler_set_cxx(abi_errhandler errhandler, error_proxy *proxy)
{
    struct errhandler *found = abi_find(OBJECT_ERRHANDLER, ABI_BITS(errhandler));
    if (!found)
        return;
    found->foreign.function = (user_function *)proxy;
    found->call_foreign = report_by_proxy;
}

/* Takes the place of a keyval's state. Handles are ints here, so one form serves every kind. */
struct proxied_keyval {
    user_function *user_copy;
    user_function *user_delete;
    void *user_state;
    copy_proxy *copy;
    delete_proxy *delete;
};

static int copy_by_proxy(int handle, int keyval, void *state, void *in, void *out, int *flag)
{
    const struct proxied_keyval *proxied = state;
    if (!proxied->user_copy)
        return MPI_SUCCESS;
    return proxied->copy(proxied->user_copy, handle, keyval, proxied->user_state,
                         ATTRIBUTE_IS_POINTER, in, out, flag);
}

static int delete_by_proxy(int handle, int keyval, void *value, void *state)
{
    const struct proxied_keyval *proxied = state;
    if (!proxied->user_delete)
        return MPI_SUCCESS;
    return proxied->delete (proxied->user_delete, handle, keyval, ATTRIBUTE_IS_POINTER, value,
                            proxied->user_state);
}

void MPII_Keyval_set_proxy(int keyval, copy_proxy *copy, delete_proxy *delete)
{
    struct keyval *found = OBJECT_FIND(OBJECT_KEYVAL, keyval);
    if (!found)
        return;
    struct proxied_keyval *proxied = memory_zeroed(1, sizeof *proxied);
    *proxied = (struct proxied_keyval){found->copy, found->delete, found->state, copy, delete};
    found->copy = (user_function *)copy_by_proxy;
    found->delete = (user_function *)delete_by_proxy;
    found->state = proxied;
    found->owns_state = true;
}
