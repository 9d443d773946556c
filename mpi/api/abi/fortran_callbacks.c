/* Operations, error handlers, generalized requests and data representations whose callbacks are
 * Fortran's. Those take every argument by reference, and may assign to any. */
#include "mpi/api/abi/fortran_shared.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/op/logical.h"
#include "mpi/datatype/op/op.h"
#include "mpi/io/handlers.h"
#include "mpi/object/errhandler.h"
#include "mpi/p2p/calls/generalized.h"
#include "mpi/p2p/request.h"

/* Where one takes an INTEGER in place of an MPI_Count, it sees the low half. */
typedef void op_procedure(void *in, void *inout, MPI_Count *count, int *datatype);
typedef void error_procedure(int *culprit, int *code);
typedef void query_procedure(intptr_t *state, MPI_Status *status, int *ierror);
typedef void free_procedure(intptr_t *state, int *ierror);
typedef void cancel_procedure(intptr_t *state, int *complete, int *ierror);
typedef void extent_procedure(int *datatype, MPI_Aint *extent, intptr_t *state, int *ierror);
typedef void conversion_procedure(void *memory, int *datatype, MPI_Count *count, void *file,
                                  MPI_Offset *position, intptr_t *state, int *ierror);

static void reduce(const struct op *op, void *in, void *inout, MPI_Count count,
                   const struct object *type)
{
    ((op_procedure *)op->user.function)(in, inout, &count, &(int){fortran_handle_of(type)});
}

int volley_fortran_op_create(fortran_procedure *user_fn, bool large, bool commute, int *op)
{
    struct op *created;
    int code = (large ? mpi_op_create_c : mpi_op_create)(user_fn, commute, &created);
    if (code)
        return error_raise(NULL, "MPI_Op_create", code);
    created->call_foreign = reduce;
    *op = fortran_handle_of(object_hand_out(created));
    return MPI_SUCCESS;
}

static void report(const struct errhandler *handler, uint32_t culprit, int code)
{
    int handle = fortran_from_abi(handler->serves, abi_culprit(handler->serves, culprit));
    ((error_procedure *)handler->function)(&handle, &code);
}

int volley_fortran_create_errhandler(enum fortran_object serves, fortran_procedure *function,
                                     int *errhandler)
{
    struct errhandler *created = errhandler_create(fortran_object_kind(serves), function);
    created->call_foreign = report;
    *errhandler = fortran_handle_of(object_hand_out(created));
    return MPI_SUCCESS;
}

/* The state of a generalized request. Its free callback is the last, and frees this. */
struct fortran_grequest {
    struct grequest_callbacks user;
    intptr_t *state; /* the user's variable, or the copy */
    intptr_t copy;
};

/* The variable may be gone by now, so it is left alone unless the callback has assigned to it.
 * Programs that do so expect to see the new value there. */
static void write_back(const struct fortran_grequest *request, intptr_t before)
{
    if (request->copy != before)
        *(intptr_t *)request->user.state = request->copy;
}

static int query_grequest(void *state, MPI_Status *status)
{
    struct fortran_grequest *request = state;
    intptr_t before = request->copy;
    int ierror = MPI_SUCCESS;
    ((query_procedure *)(user_function *)request->user.query)(request->state, status, &ierror);
    write_back(request, before);
    return ierror;
}

static int cancel_grequest(void *state, int complete)
{
    struct fortran_grequest *request = state;
    intptr_t before = request->copy;
    int logical = complete ? (int)logical_true_value(sizeof logical) : 0;
    int ierror = MPI_SUCCESS;
    ((cancel_procedure *)(user_function *)request->user.cancel)(request->state, &logical, &ierror);
    write_back(request, before);
    return ierror;
}

static int free_grequest(void *state)
{
    struct fortran_grequest *request = state;
    intptr_t before = request->copy;
    int ierror = MPI_SUCCESS;
    ((free_procedure *)(user_function *)request->user.free)(request->state, &ierror);
    write_back(request, before);
    free(request);
    return ierror;
}

void fortran_adopt_grequest(const struct request *request, bool copies_state)
{
    struct grequest_callbacks *callbacks = grequest_callbacks(request);
    if (!callbacks)
        return;
    struct fortran_grequest *adopted = memory_zeroed(1, sizeof *adopted);
    *adopted = (struct fortran_grequest){.user = *callbacks, .state = callbacks->state};
    if (copies_state) {
        adopted->copy = *adopted->state;
        adopted->state = &adopted->copy;
    }
    *callbacks =
        (struct grequest_callbacks){query_grequest, free_grequest, cancel_grequest, adopted};
}

int volley_fortran_grequest_start(fortran_procedure *query_fn, fortran_procedure *free_fn,
                                  fortran_procedure *cancel_fn, intptr_t *extra_state, int *request)
{
    struct request *started;
    int code = mpi_grequest_start((MPI_Grequest_query_function *)query_fn,
                                  (MPI_Grequest_free_function *)free_fn,
                                  (MPI_Grequest_cancel_function *)cancel_fn, extra_state, &started);
    if (code)
        return error_raise(NULL, "MPI_Grequest_start", code);
    fortran_adopt_grequest(started, true);
    *request = fortran_handle_of(&started->object);
    return MPI_SUCCESS;
}

/* The state of a data representation. */
struct fortran_datarep {
    conversion_procedure *read;
    conversion_procedure *write;
    extent_procedure *extent;
    intptr_t state;
};

static int convert(conversion_procedure *procedure, void *memory, abi_datatype type,
                   MPI_Count count, void *file, MPI_Offset position, intptr_t state)
{
    int handle = fortran_from_abi(OBJECT_DATATYPE, ABI_BITS(type));
    int ierror = MPI_SUCCESS;
    procedure(memory, &handle, &count, file, &position, &state, &ierror);
    return ierror;
}

static int convert_read(void *memory, abi_datatype type, MPI_Count count, void *file,
                        MPI_Offset position, void *state)
{
    const struct fortran_datarep *datarep = state;
    return convert(datarep->read, memory, type, count, file, position, datarep->state);
}

static int convert_written(void *memory, abi_datatype type, MPI_Count count, void *file,
                           MPI_Offset position, void *state)
{
    const struct fortran_datarep *datarep = state;
    return convert(datarep->write, memory, type, count, file, position, datarep->state);
}

static int extent_in_file(abi_datatype type, MPI_Aint *extent, void *state)
{
    const struct fortran_datarep *datarep = state;
    int handle = fortran_from_abi(OBJECT_DATATYPE, ABI_BITS(type));
    int ierror = MPI_SUCCESS;
    datarep->extent(&handle, extent, &(intptr_t){datarep->state}, &ierror);
    return ierror;
}

/* One conversion_procedure serves both widths, so LARGE only names the call. */
int volley_fortran_register_datarep(const char *datarep, fortran_procedure *read_fn,
                                    fortran_procedure *write_fn, fortran_procedure *extent_fn,
                                    intptr_t extra_state, bool large)
{
    struct fortran_datarep *state = memory_zeroed(1, sizeof *state);
    *state =
        (struct fortran_datarep){(conversion_procedure *)read_fn, (conversion_procedure *)write_fn,
                                 (extent_procedure *)extent_fn, extra_state};
    objects_lock();
    int code = mpi_register_datarep_c(datarep, read_fn ? (user_function *)convert_read : NULL,
                                      write_fn ? (user_function *)convert_written : NULL,
                                      (user_function *)extent_in_file, state);
    objects_unlock();
    if (!code)
        return MPI_SUCCESS;
    free(state);
    return error_raise(file_or_default(NULL),
                       large ? "MPI_Register_datarep_c" : "MPI_Register_datarep", code);
}
