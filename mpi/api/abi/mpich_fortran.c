/* What the Fortran libraries of MPICH and Intel MPI import besides MPI, other than the callbacks of
 * mpich_callbacks.c. */
#include "mpi/api/abi/fortran_shared.h"
#include "mpi/datatype/op/op.h"

#include <dlfcn.h>

/* The library's .TRUE. and .FALSE., under MPICH 5's names and under Intel's. */
EXPORTED int MPIR_fortran_true = 1;
EXPORTED int MPIR_fortran_false = 0;
EXPORTED const int MPII_F_TRUE = 1;
EXPORTED const int MPII_F_FALSE = 0;

/* The sentinels: the common blocks of mpif.h, and two variables of mpi_f08. Programs and Fortran
 * libraries define them too, and the loader gives all of us the first definition. */
EXPORTED struct {
    int bottom;
    int in_place;
    MPI_Status status_ignore;
} mpipriv1_;
EXPORTED struct {
    MPI_Status statuses_ignore;
    int errcodes_ignore;
} mpipriv2_;
EXPORTED struct {
    char argvs_null;
    char argv_null;
} mpiprivc_;
EXPORTED int mpifcmb5_, mpifcmb9_, mpifcmba_;
EXPORTED MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

/* What a Fortran library compares its arguments with. */
EXPORTED void *MPIR_F_MPI_BOTTOM = &mpipriv1_.bottom;
EXPORTED void *MPIR_F_MPI_IN_PLACE = &mpipriv1_.in_place;
EXPORTED void *MPI_F_ERRCODES_IGNORE = &mpipriv2_.errcodes_ignore;
EXPORTED void *MPI_F_ARGVS_NULL = &mpiprivc_.argvs_null;
EXPORTED void *MPIR_F_MPI_UNWEIGHTED = &mpifcmb5_;
EXPORTED void *MPIR_F_MPI_WEIGHTS_EMPTY = &mpifcmb9_;
EXPORTED void *MPIR_F_MPI_BUFFER_AUTOMATIC = &mpifcmba_;

/* What mpi_f08 passes to C in place of its own two. */
EXPORTED const void *MPIR_C_MPI_UNWEIGHTED;
EXPORTED const void *MPIR_C_MPI_WEIGHTS_EMPTY;

__attribute__((constructor)) static void set_sentinels(void)
{
    MPI_F_STATUS_IGNORE = (int *)&mpipriv1_.status_ignore;
    MPI_F_STATUSES_IGNORE = (int *)&mpipriv2_.statuses_ignore;
    MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
    MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
    MPIR_C_MPI_UNWEIGHTED = MPI_UNWEIGHTED;
    MPIR_C_MPI_WEIGHTS_EMPTY = MPI_WEIGHTS_EMPTY;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a declarator */
#define DEFINE_EXPORTED(head)                                                                      \
    EXPORTED head;                                                                                 \
    head
/* NOLINTEND(bugprone-macro-parentheses) */

/* Intel's Fortran library imports this, and has no need to call it. MPICH's has its own, which ours
 * may hide. That one must run: in a plug-in, it sees other common blocks than we did at our load.
 */
DEFINE_EXPORTED(void mpirinitf_(void))
{
    Dl_info caller;
    if (!dladdr(__builtin_return_address(0), &caller))
        return;
    void *library = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    user_function *theirs = (user_function *)dlsym(library, "mpirinitf_");
    if (theirs && theirs != mpirinitf_)
        theirs();
    dlclose(library);
}

enum {
    VALUE_IS_INTEGER = 3, /* and not address-sized */
};

static int set_attr(enum fortran_object kind, int handle, int keyval, intptr_t value, int type)
{
    enum fortran_width width = type == VALUE_IS_INTEGER ? FORTRAN_INTEGER : FORTRAN_ADDRESS;
    return volley_fortran_set_attr(kind, width, handle, keyval, value);
}

/* In Fortran, each predefined keyval is one more than in C. Those of the user are negative. */
static int get_attr(enum fortran_object kind, int handle, int keyval, intptr_t *value, int *flag)
{
    if (keyval > IN_ABI(MPI_TAG_UB) && keyval % 2 == 0)
        keyval--;
    return volley_fortran_get_attr(kind, handle, keyval, value, flag);
}

#define DEFINE_GET(name, kind)                                                                     \
    DEFINE_EXPORTED(int name(int handle, int keyval, intptr_t *value, int *flag, int type UNUSED)) \
    {                                                                                              \
        return get_attr(kind, handle, keyval, value, flag);                                        \
    }
#define DEFINE_SET(name, kind)                                                                     \
    DEFINE_EXPORTED(int name(int handle, int keyval, intptr_t value, int type))                    \
    {                                                                                              \
        return set_attr(kind, handle, keyval, value, type);                                        \
    }

DEFINE_GET(MPII_Comm_get_attr, FORTRAN_COMM)
DEFINE_GET(MPII_Comm_get_attr_fort, FORTRAN_COMM)
DEFINE_GET(MPII_Type_get_attr, FORTRAN_DATATYPE)
DEFINE_GET(MPII_Win_get_attr, FORTRAN_WIN)
DEFINE_SET(MPII_Comm_set_attr, FORTRAN_COMM)
DEFINE_SET(MPII_Type_set_attr, FORTRAN_DATATYPE)
DEFINE_SET(MPII_Win_set_attr, FORTRAN_WIN)

DEFINE_EXPORTED(void MPII_Grequest_set_lang_f77(abi_request request))
{
    const struct request *found = abi_find(OBJECT_REQUEST, ABI_BITS(request));
    if (found)
        fortran_adopt_grequest(found, false);
}

/* The rest is for Intel's library alone. */

/* Its mpi_f08 passes the two addresses by reference, though the standard says by value. */
static void reduce_by_reference(const struct op *op, void *in, void *inout, MPI_Count count,
                                const struct object *type)
{
    abi_call_op(op->user, &in, &inout, count, type);
}

DEFINE_EXPORTED(void MPII_Op_set_f08(abi_op op))
{
    struct op *found = abi_find(OBJECT_OP, ABI_BITS(op));
    if (found)
        found->call_foreign = reduce_by_reference;
}

/* It reports errors of its own by passing the result of the first to the second. */
DEFINE_EXPORTED(int MPIR_Err_create_code(int cause UNUSED, int is_fatal UNUSED,
                                         const char *call UNUSED, int line UNUSED, int class, ...))
{
    return class;
}

DEFINE_EXPORTED(int MPIR_Err_return_comm(void *comm UNUSED, const char *call, int code))
{
    return error_raise(NULL, call, error_from_abi(code));
}

DEFINE_EXPORTED(void *impi_malloc(size_t size))
{
    return malloc(size);
}

DEFINE_EXPORTED(void *impi_realloc(void *memory, size_t size))
{
    return realloc(memory, size);
}

DEFINE_EXPORTED(void impi_free(void *memory))
{
    free(memory);
}
