/* What MPICH's library for C++ imports besides MPI. mpicxx links every program with that library,
 * but only the bindings of MPI-2, such as MPI::Op::Init, call these: to have their callbacks
 * invoked in a way that C++ can take. MPICH 5 uses the MPIX ones, and earlier versions and Intel
 * MPI the others. */
#include "base/memory.h"
#include "mpi/datatype/op/op.h"
#include "mpi/object/attributes.h"
#include "mpi/object/errhandler.h"
#include "mpi/util/arguments.h"

#ifdef VOLLEY_MPICH_ABI

enum {
    ERRORS_THROW_EXCEPTIONS = 0x54000002,
    ATTRIBUTE_IS_POINTER = 0,
};

typedef void any_function(void);
typedef void destructor(void *state);
typedef void op_function(void *in, void *inout, MPI_Count count, MPI_Datatype type, void *state);
typedef void op_proxy(void *in, void *inout, int count, MPI_Datatype type, MPI_User_function *user);
typedef void error_function(int handle, int code, void *state);
typedef void file_error_function(MPI_File file, int code, void *state);
typedef void error_proxy(int kind, void *handle, int *code, any_function *user);
typedef int copy_proxy(MPI_Comm_copy_attr_function *user, int handle, int keyval, void *state,
                       int kind, void *in, void *out, int *flag);
typedef int delete_proxy(MPI_Comm_delete_attr_function *user, int handle, int keyval, int kind,
                         void *value, void *state);

EXPORTED int MPIX_Op_create_x(op_function *function, destructor *release, int commute, void *state,
                              MPI_Op *op);
EXPORTED int MPIX_Comm_create_errhandler_x(error_function *function, destructor *release,
                                           void *state, MPI_Errhandler *errhandler);
EXPORTED int MPIX_Win_create_errhandler_x(error_function *function, destructor *release,
                                          void *state, MPI_Errhandler *errhandler);
EXPORTED int MPIX_File_create_errhandler_x(file_error_function *function, destructor *release,
                                           void *state, MPI_Errhandler *errhandler);
EXPORTED void MPII_Op_set_cxx(MPI_Op op, op_proxy *proxy);
EXPORTED void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, error_proxy *proxy);
EXPORTED void MPII_Keyval_set_proxy(int keyval, copy_proxy *copy, delete_proxy *delete);

/* To us it is like MPI_ERRORS_RETURN: the binding throws when it sees the code. */
__attribute__((constructor)) static void predefine(void)
{
    static struct errhandler throws;
    object_predefine(&throws.object, OBJECT_ERRHANDLER, ERRORS_THROW_EXCEPTIONS);
}

static void reduce_with_state(const struct op *op, void *in, void *inout, int count,
                              MPI_Datatype type)
{
    ((op_function *)op->foreign.function)(in, inout, count, type, op->foreign.state);
}

static void reduce_by_proxy(const struct op *op, void *in, void *inout, int count,
                            MPI_Datatype type)
{
    ((op_proxy *)op->foreign.function)(in, inout, count, type, op->function);
}

int MPIX_Op_create_x(op_function *function, destructor *release, int commute, void *state,
                     MPI_Op *op)
{
    int code = PMPI_Op_create((MPI_User_function *)(any_function *)function, commute, op);
    if (code)
        return code;
    struct op *created = OBJECT_FIND(OBJECT_OP, *op);
    created->foreign = (struct language_callback){(any_function *)function, state, release};
    created->call_foreign = reduce_with_state;
    return MPI_SUCCESS;
}

void MPII_Op_set_cxx(MPI_Op op, op_proxy *proxy)
{
    struct op *found = OBJECT_FIND(OBJECT_OP, op);
    if (!found)
        return;
    found->foreign.function = (any_function *)proxy;
    found->call_foreign = reduce_by_proxy;
}

static void report_with_state(const struct errhandler *handler, uint32_t handle, int code)
{
    const struct language_callback *foreign = &handler->foreign;
    if (handler->serves == OBJECT_FILE)
        ((file_error_function *)foreign->function)(HANDLE_FROM(MPI_File, handle), code,
                                                   foreign->state);
    else
        ((error_function *)foreign->function)((int)handle, code, foreign->state);
}

static void report_by_proxy(const struct errhandler *handler, uint32_t handle, int code)
{
    error_proxy *proxy = (error_proxy *)handler->foreign.function;
    if (handler->serves == OBJECT_COMM)
        proxy(0, &handle, &code, (any_function *)handler->function.comm);
    else if (handler->serves == OBJECT_FILE)
        proxy(1, &(MPI_File){HANDLE_FROM(MPI_File, handle)}, &code,
              (any_function *)handler->function.file);
    else
        proxy(2, &handle, &code, (any_function *)handler->function.win);
}

static int create_errhandler(enum object_kind serves, struct language_callback foreign,
                             MPI_Errhandler *errhandler)
{
    struct errhandler *handler = errhandler_create(serves, (union errhandler_function){0});
    handler->foreign = foreign;
    handler->call_foreign = report_with_state;
    *errhandler = HANDLE_OF(MPI_Errhandler, object_hand_out(handler));
    return MPI_SUCCESS;
}

int MPIX_Comm_create_errhandler_x(error_function *function, destructor *release, void *state,
                                  MPI_Errhandler *errhandler)
{
    struct language_callback foreign = {(any_function *)function, state, release};
    return create_errhandler(OBJECT_COMM, foreign, errhandler);
}

int MPIX_Win_create_errhandler_x(error_function *function, destructor *release, void *state,
                                 MPI_Errhandler *errhandler)
{
    struct language_callback foreign = {(any_function *)function, state, release};
    return create_errhandler(OBJECT_WIN, foreign, errhandler);
}

int MPIX_File_create_errhandler_x(file_error_function *function, destructor *release, void *state,
                                  MPI_Errhandler *errhandler)
{
    struct language_callback foreign = {(any_function *)function, state, release};
    return create_errhandler(OBJECT_FILE, foreign, errhandler);
}

void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, error_proxy *proxy)
{
    struct errhandler *found = OBJECT_FIND(OBJECT_ERRHANDLER, errhandler);
    if (!found)
        return;
    found->foreign.function = (any_function *)proxy;
    found->call_foreign = report_by_proxy;
}

/* Takes the place of a keyval's state. Handles are ints here, so one form serves every kind. */
struct proxied_keyval {
    MPI_Comm_copy_attr_function *user_copy;
    MPI_Comm_delete_attr_function *user_delete;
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
    *proxied = (struct proxied_keyval){.user_state = found->state, .copy = copy, .delete = delete};
    union keyval_callbacks *callbacks = &found->callbacks;
    if (found->serves == OBJECT_WIN) {
        proxied->user_delete = callbacks->win.delete;
        callbacks->win.delete = delete_by_proxy;
    } else {
        proxied->user_copy = callbacks->comm.copy;
        proxied->user_delete = callbacks->comm.delete;
        callbacks->comm.copy = copy_by_proxy;
        callbacks->comm.delete = delete_by_proxy;
    }
    found->state = proxied;
    found->owns_state = true;
}

#endif
