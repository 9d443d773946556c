/* errhandler: error handlers, for every kind of object that has one. errors.c invokes them. */
#pragma once

#include "mpi/object/abi.h"
#include "mpi/object/language_callback.h"
#include "mpi/object/object.h"

/* How mpiexec passes on -initial-errhandler, so that it also holds while no launcher is open. */
#define INITIAL_ERRHANDLER_VARIABLE "VOLLEY_INITIAL_ERRHANDLER"

struct errhandler {
    struct object object;
    bool is_fatal;
    enum object_kind serves; /* these two are unset in a predefined one */
    user_function *function;
    /* If set, this is called in place of the function. */
    void (*call_foreign)(const struct errhandler *handler, uint32_t handle, int code);
    struct language_callback foreign;
};

struct errhandler *errhandler_create(enum object_kind serves, user_function *function);

/* Fails unless objects of KIND can have HANDLER. */
int errhandler_check(const struct errhandler *handler, enum object_kind kind);
int errhandler_set(struct object *object, struct errhandler *handler);

/* Retained. With no OBJECT, or one that was never given a handler, it is the initial one. */
struct errhandler *errhandler_get(const struct object *object);

/* CHILD is new. Its `destroy` releases the handler. */
void errhandler_inherit(struct object *child, const struct object *parent);

/* Calls the user's function, if there is one. With no OBJECT that gets the null handle. */
void errhandler_call(const struct errhandler *handler, const struct object *object, int *code);
