/* Keyvals and attributes as Fortran has them. */
#include "mpi/api/abi/fortran_shared.h"
#include "mpi/api/calls.h"
#include "mpi/rma/window.h"

/* Where one takes an INTEGER in place of an intptr_t, it sees the low half. */
typedef void copy_procedure(int *owner, int *keyval, intptr_t *state, intptr_t *in, intptr_t *out,
                            int *flag, int *ierror);
typedef void delete_procedure(int *owner, int *keyval, intptr_t *value, intptr_t *state,
                              int *ierror);

/* For messages. */
static const struct {
    char parameter[12];
    char set[20];
    char get[20];
} names[] = {
    [FORTRAN_COMM] = {"comm", "MPI_Comm_set_attr", "MPI_Comm_get_attr"},
    [FORTRAN_DATATYPE] = {"datatype", "MPI_Type_set_attr", "MPI_Type_get_attr"},
    [FORTRAN_WIN] = {"win", "MPI_Win_set_attr", "MPI_Win_get_attr"},
};

static void *as_bits(intptr_t integer)
{
    return (void *)integer; /* NOLINT(*-no-int-to-ptr) */
}

static int copy_address(const struct keyval *keyval, const struct object *owner,
                        struct attribute_value in, void **out, int *flag)
{
    intptr_t copy = 0;
    int ierror = MPI_SUCCESS;
    ((copy_procedure *)keyval->copy)(
        &(int){fortran_handle_of(owner)}, &(int){(int)keyval->object.handle},
        &(intptr_t){(intptr_t)keyval->state}, &(intptr_t){(intptr_t)in.bits}, &copy, flag, &ierror);
    *out = as_bits(copy);
    return error_from_abi(ierror);
}

static int copy_integer(const struct keyval *keyval, const struct object *owner,
                        struct attribute_value in, void **out, int *flag)
{
    int code = copy_address(keyval, owner, in, out, flag);
    *out = as_bits((int)(intptr_t)*out);
    return code;
}

static int delete_value(const struct keyval *keyval, const struct object *owner,
                        struct attribute_value value)
{
    int ierror = MPI_SUCCESS;
    ((delete_procedure *)keyval->delete)(
        &(int){fortran_handle_of(owner)}, &(int){(int)keyval->object.handle},
        &(intptr_t){(intptr_t)value.bits}, &(intptr_t){(intptr_t)keyval->state}, &ierror);
    return error_from_abi(ierror);
}

int volley_fortran_create_keyval(enum fortran_object serves, enum fortran_width width,
                                 fortran_procedure *copy_fn, fortran_procedure *delete_fn,
                                 int *keyval, intptr_t extra_state)
{
    static const struct keyval_language languages[] = {
        [FORTRAN_ADDRESS] = {copy_address, delete_value},
        [FORTRAN_INTEGER] = {copy_integer, delete_value},
    };
    int number =
        keyval_create(fortran_object_kind(serves), copy_fn, delete_fn, as_bits(extra_state));
    struct keyval *created = OBJECT_FIND(OBJECT_KEYVAL, number);
    created->language = &languages[width];
    *keyval = keyval_to_abi(number);
    return MPI_SUCCESS;
}

static int find_owner(enum fortran_object object, int handle, struct object **owner)
{
    enum object_kind kind = fortran_object_kind(object);
    uintptr_t bits = fortran_to_abi(kind, handle);
    *owner = abi_find(kind, bits);
    return *owner ? MPI_SUCCESS
                  : refuse_handle(kind, names[object].parameter, bits == abi_null(kind));
}

static struct attributes *attributes_of(struct object *owner)
{
    if (owner->kind == OBJECT_COMM)
        return &((struct comm *)owner)->attributes;
    if (owner->kind == OBJECT_WIN)
        return &((struct win *)owner)->attributes;
    return &((struct datatype *)owner)->attributes;
}

/* A datatype has no error handler. */
static int conclude(struct object *owner, const char *call, int code)
{
    if (!code)
        return MPI_SUCCESS;
    return error_raise(owner && owner->kind != OBJECT_DATATYPE ? owner : NULL, call, code);
}

int volley_fortran_set_attr(enum fortran_object kind, enum fortran_width width, int handle,
                            int keyval, intptr_t value)
{
    struct object *owner;
    int code = find_owner(kind, handle, &owner);
    if (!code) {
        struct attribute_value integer = {as_bits(value), .is_integer = true};
        code = attributes_set(owner, attributes_of(owner), keyval_from_abi(keyval), integer);
    }
    return conclude(owner, width == FORTRAN_INTEGER ? "MPI_Attr_put" : names[kind].set, code);
}

/* C gets a pointer to each of these but the base. */
static void *predefined_bits(int keyval, void *seen_from_c)
{
    if (keyval == MPI_WIN_BASE)
        return seen_from_c;
    return as_bits(keyval == MPI_WIN_SIZE ? *(MPI_Aint *)seen_from_c : *(int *)seen_from_c);
}

static int get_bits(struct object *owner, int keyval, void **bits, int *flag)
{
    if (owner->kind == OBJECT_DATATYPE || (uint32_t)keyval >= OBJECT_CREATED)
        return attributes_get_bits(owner, attributes_of(owner), keyval, bits, flag);
    int code = owner->kind == OBJECT_COMM
                   ? mpi_comm_get_attr((struct comm *)owner, keyval, bits, flag)
                   : mpi_win_get_attr((struct win *)owner, keyval, bits, flag);
    if (!code && *flag)
        *bits = predefined_bits(keyval, *bits);
    return code;
}

int volley_fortran_get_attr(enum fortran_object kind, int handle, int keyval, intptr_t *value,
                            int *flag)
{
    struct object *owner;
    void *bits = NULL;
    *flag = false;
    int code = find_owner(kind, handle, &owner);
    if (!code)
        code = get_bits(owner, keyval_from_abi(keyval), &bits, flag);
    if (*flag)
        *value = (intptr_t)bits;
    return conclude(owner, names[kind].get, code);
}
