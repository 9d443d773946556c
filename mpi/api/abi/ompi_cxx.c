/* What Open MPI 4's library for C++ imports besides MPI. Its mpicxx links every program with that
 * library, but only the bindings of MPI-2, such as MPI::Op::Init, call these. */
#include "mpi/api/abi/conversions.h"
#include "mpi/datatype/op/op.h"
#include "mpi/object/errhandler.h"

typedef void op_proxy(void *in, void *inout, int *count, abi_datatype *type, user_function *user);

EXPORTED void ompi_op_set_cxx_callback(abi_op op, user_function *user);
EXPORTED void ompi_attr_create_keyval(void);
EXPORTED void ompi_errhandler_create(void);
EXPORTED void ompi_errhandler_invoke(void);

/* They are there for the loader. Only the calls that are refused below would use them. */
EXPORTED uint64_t ompi_errcodes_intern[16];
EXPORTED int ompi_errcode_intern_lastused;
EXPORTED uint64_t ompi_registered_datareps[16];

/* The bindings ignore what a call returns, and we cannot throw. So an error ends the job, as an
 * exception does that nothing catches. */
__attribute__((constructor)) static void predefine(void)
{
    static struct errhandler throws = {.is_fatal = true};
    object_predefine(&throws.object, OBJECT_ERRHANDLER, MPIR_ERRORS_THROW_EXCEPTIONS);
}

static void reduce_by_proxy(const struct op *op, void *in, void *inout, MPI_Count count,
                            const struct object *datatype)
{
    abi_datatype type = ABI_HANDLE_OF(abi_datatype, OBJECT_DATATYPE, datatype);
    ((op_proxy *)op->user.function)(in, inout, &(int){(int)count}, &type, op->foreign.function);
}

/* OP has been created with the binding's proxy as its function. */
void ompi_op_set_cxx_callback(abi_op op, user_function *user)
{
    struct op *found = abi_find(OBJECT_OP, ABI_BITS(op));
    if (!found)
        return;
    found->foreign.function = user;
    found->call_foreign = reduce_by_proxy;
}

/* Their callers go on to use the insides of Open MPI's objects. */
static _Noreturn void refuse(const char *binding)
{
    error_fatal("Volley's library cannot serve %s of Open MPI's C++ bindings", binding);
}

void ompi_attr_create_keyval(void)
{
    refuse("Create_keyval");
}

void ompi_errhandler_create(void)
{
    refuse("Create_errhandler");
}

void ompi_errhandler_invoke(void)
{
    refuse("the error handling");
}
