/* errors: how a call fails. An implementation returns `fail(CLASS, ...)`, which records the message
 * for its thread; the entry point then raises that on an error handler. */
#pragma once

#include "base/error.h"
#include "mpi/object/object.h"

#include <mpi.h>

enum {
    ERROR_TEXT_SIZE = 512 /* the largest MPI_MAX_ERROR_STRING of any ABI */
};

/* Returns CLASS. The text names the argument and its fault, and not the call. */
#define fail(class, ...) (error_record(class, __VA_ARGS__), (class))

void error_record(int class, const char *format, ...) PRINTF_LIKE(2) __attribute__((cold));

/* The message of this thread's last `fail`. */
const char *error_last_text(void);

/* The next error_raise of this thread goes to OBJECT's handler, if OBJECT is not NULL. For calls
 * such as MPI_Wait, whose arguments do not show it. Retains OBJECT until then. */
void error_blame(struct object *object);

/* Invokes the handler of OBJECT, or with NULL the default one, and returns a code of CLASS whose
 * string names CALL and says what `fail` was told. CLASS may also be a code that a callback gave.
 * OBJECT may be a handler itself, where the call failed to create the object that would have it. */
int error_raise(struct object *object, const char *call, int class) __attribute__((cold));

/* Invokes the handler of OBJECT with the user's own CODE. */
void error_invoke(struct object *object, const char *call, int code);

/* The same for a call that has returned already, and so can only end the job. */
void error_raise_fatally(const char *call, int class);

/* For what no caller can be told of. Says so on stderr, with our rank, and aborts the job. */
_Noreturn void error_fatal(const char *format, ...) PRINTF_LIKE(1);
