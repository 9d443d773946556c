#include "mpi/io/view/datarep.h"

#include "base/memory.h"
#include "base/text.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/derived/derived.h"
#include "mpi/object/errors.h"

#include <stdlib.h>

static const struct datarep external32 = {.name = "external32", .kind = DATAREP_EXTERNAL32};
static const struct datarep internal = {.name = "internal", .next = &external32};
static const struct datarep native = {.name = "native", .next = &internal};

/* Under objects_lock. */
static const struct datarep *newest = &native;

const struct datarep *datarep_find(const char *name)
{
    objects_lock();
    const struct datarep *datarep = newest;
    objects_unlock();
    while (datarep && strcmp(datarep->name, name) != 0)
        datarep = datarep->next;
    return datarep;
}

static int add(struct datarep model)
{
    size_t length = strlen(model.name);
    if (length == 0 || length >= MPI_MAX_DATAREP_STRING)
        return fail(MPI_ERR_ARG, "datarep has %zu characters", length);
    if (!model.extent)
        return fail(MPI_ERR_ARG, "dtype_file_extent_fn is NULL");
    if (datarep_find(model.name))
        return fail(MPI_ERR_DUP_DATAREP, "datarep \"%s\" exists already", model.name);
    struct datarep *datarep = memory_zeroed(1, sizeof *datarep);
    *datarep = model;
    datarep->name = text_copy(model.name);
    datarep->kind = DATAREP_USER;
    datarep->next = newest;
    newest = datarep;
    return MPI_SUCCESS;
}

int mpi_register_datarep(const char *datarep, user_function *read_conversion_fn,
                         user_function *write_conversion_fn, user_function *dtype_file_extent_fn,
                         void *extra_state)
{
    return add((struct datarep){
        .name = datarep,
        .reader = {read_conversion_fn, false},
        .writer = {write_conversion_fn, false},
        .extent = dtype_file_extent_fn,
        .state = extra_state,
    });
}

int mpi_register_datarep_c(const char *datarep, user_function *read_conversion_fn,
                           user_function *write_conversion_fn, user_function *dtype_file_extent_fn,
                           void *extra_state)
{
    return add((struct datarep){
        .name = datarep,
        .reader = {read_conversion_fn, true},
        .writer = {write_conversion_fn, true},
        .extent = dtype_file_extent_fn,
        .state = extra_state,
    });
}

struct datatype *translation_form(const struct translation *translation,
                                  const struct datatype *type)
{
    return table_get(&translation->forms, KEY_OF(type));
}

static struct datatype *create(struct translation *translation, const struct type_blocks *blocks,
                               const struct bounds *bounds)
{
    struct datatype *form = NULL;
    if (datatype_create(blocks, bounds, &form))
        fault_set(translation->fault, MPI_ERR_TYPE, "a datatype is too large for \"%s\"",
                  translation->datarep->name);
    return form;
}

static struct datatype *create_bytes(struct translation *translation, MPI_Count size)
{
    struct type_blocks blocks = {.count = 1, .length = size, .type = datatype_named(MPI_BYTE)};
    return create(translation, &blocks, NULL);
}

static struct datatype *form_of_primitive(struct translation *translation, struct datatype *type)
{
    const struct datarep *datarep = translation->datarep;
    if (type->size == 0)
        return object_retain(type);
    if (datarep->kind == DATAREP_EXTERNAL32)
        return create_bytes(translation, type->external_size);
    MPI_Aint extent = 0;
    int code = abi_call_extent(datarep->extent, &type->object, &extent, datarep->state);
    if (!code && extent > 0)
        return create_bytes(translation, extent);
    fault_set(translation->fault, MPI_ERR_CONVERSION, "the extent function of \"%s\" %s",
              datarep->name, code ? "failed" : "gave no positive extent");
    return NULL;
}

static struct datatype *form_of_blocks(struct translation *translation, struct datatype *type)
{
    const struct type_blocks *old = type->blocks;
    struct datatype **forms = memory_zeroed((size_t)blocks_type_count(old), sizeof *forms);
    for (MPI_Count i = 0; i < blocks_type_count(old); i++)
        forms[i] = translation_form(translation, blocks_type(old, i));
    struct type_blocks blocks = *old;
    if (old->types)
        blocks.types = forms;
    else
        blocks.type = forms[0];
    if (old->in_extents)
        blocks.unit = forms[blocks_type_count(old) - 1]->extent;

    struct bounds bounds = {type->lb, type->extent};
    bool is_resized = type->contents && type->contents->combiner == MPI_COMBINER_RESIZED;
    struct datatype *form = NULL;
    if (old->span && __builtin_mul_overflow(old->span, blocks.unit, &bounds.extent))
        fault_set(translation->fault, MPI_ERR_TYPE, "an array is too large for \"%s\"",
                  translation->datarep->name);
    else
        form = create(translation, &blocks, old->span || is_resized ? &bounds : NULL);
    free(forms);
    return form;
}

static void translate(struct datatype *type, void *state)
{
    struct translation *translation = state;
    if (translation->fault->class)
        return;
    struct datatype *form =
        type->blocks ? form_of_blocks(translation, type) : form_of_primitive(translation, type);
    if (form && type->blocks && !type->object.destroy) {
        /* A pair type has no padding in a file. */
        struct datatype *padded = form;
        form = create_bytes(translation, padded->size);
        object_release(padded);
    }
    if (form)
        table_put(&translation->forms, KEY_OF(type), form);
}

static bool is_translated(const struct datatype *type, void *state)
{
    struct translation *translation = state;
    if (!type->blocks && !translation_form(translation, type))
        translate((struct datatype *)type, translation);
    return translation->fault->class || translation_form(translation, type);
}

int translation_make(struct translation *translation, const struct datarep *datarep,
                     struct datatype *type, struct fault *fault)
{
    *translation = (struct translation){.datarep = datarep, .fault = fault};
    blocks_visit(type, &(struct block_visitor){is_translated, translate, translation});
    return fault->class;
}

void translation_free(struct translation *translation)
{
    table_free(&translation->forms, object_release);
}

struct datatype *datarep_form(const struct datarep *datarep, struct datatype *type,
                              struct fault *fault)
{
    if (datarep->kind == DATAREP_NATIVE)
        return object_retain(type);
    struct translation translation;
    struct datatype *form = NULL;
    if (!translation_make(&translation, datarep, type, fault)) {
        form = object_retain(translation_form(&translation, type));
        datatype_commit(form);
    }
    translation_free(&translation);
    return form;
}
