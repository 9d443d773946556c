/* fortran_support: what a Fortran layer in another shared library cannot do through MPI's C calls.
 * Every ABI's library exports these, and no mpi.h declares them.
 *
 * A handle is Fortran's INTEGER here, which MPI_Comm_c2f and its kin give. A callback is the user's
 * Fortran procedure, whether of mpif.h or of mpi_f08: the library calls it as Fortran would. Each
 * function invokes the error handler, and returns the code for ierror.
 *
 * The layer also has two duties, when it is loaded. It points MPI_F_STATUS_IGNORE and its three kin
 * at its own sentinels. And unless .TRUE. is 1, it calls MPI_Abi_set_fortran_booleans. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(default)

typedef void fortran_procedure(void);

enum fortran_object {
    FORTRAN_COMM,
    FORTRAN_DATATYPE,
    FORTRAN_FILE,
    FORTRAN_SESSION,
    FORTRAN_WIN,
};

/* Of an attribute, and of a keyval's extra state. */
enum fortran_width {
    FORTRAN_ADDRESS, /* INTEGER(KIND=MPI_ADDRESS_KIND) */
    FORTRAN_INTEGER, /* in MPI_KEYVAL_CREATE and MPI_ATTR_PUT */
};

/* If LARGE, the count that USER_FN gets is an INTEGER(KIND=MPI_COUNT_KIND). */
int volley_fortran_op_create(fortran_procedure *user_fn, bool large, bool commute, int *op);

int volley_fortran_create_errhandler(enum fortran_object serves, fortran_procedure *function,
                                     int *errhandler);

/* MPI_COMM_DUP_FN, MPI_COMM_NULL_COPY_FN and their kin are procedures like any other. */
int volley_fortran_create_keyval(enum fortran_object serves, enum fortran_width width,
                                 fortran_procedure *copy_fn, fortran_procedure *delete_fn,
                                 int *keyval, intptr_t extra_state);

int volley_fortran_set_attr(enum fortran_object kind, enum fortran_width width, int handle,
                            int keyval, intptr_t value);

/* *FLAG is 0 or 1, and with 0 *VALUE stays. MPI_ATTR_GET keeps the low half of the value. */
int volley_fortran_get_attr(enum fortran_object kind, int handle, int keyval, intptr_t *value,
                            int *flag);

/* EXTRA_STATE is the user's own argument. It is read now, and later only written, if a callback
 * assigns to it. */
int volley_fortran_grequest_start(fortran_procedure *query_fn, fortran_procedure *free_fn,
                                  fortran_procedure *cancel_fn, intptr_t *extra_state,
                                  int *request);

/* DATAREP is a C string. NULL stands for MPI_CONVERSION_FN_NULL, and LARGE is as for an op. */
int volley_fortran_register_datarep(const char *datarep, fortran_procedure *read_fn,
                                    fortran_procedure *write_fn, fortran_procedure *extent_fn,
                                    intptr_t extra_state, bool large);

#pragma GCC visibility pop
