#include "mpi/datatype/derived/derived.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/dataloop.h"
#include "mpi/datatype/derived/measure.h"
#include "mpi/object/errors.h"

#include <stdlib.h>

struct derived {
    struct datatype type;
    struct type_blocks blocks;
    struct derived *next_to_free;
};

/* As object_release, but a type that has to go is put on a list: nesting may be of any depth. */
static void release_onto(struct derived **to_free, struct datatype *type)
{
    if (!type || !type->object.destroy || object_count(&type->object, -1) > 0)
        return;
    object_withdraw(&type->object);
    struct derived *derived = (struct derived *)type;
    derived->next_to_free = *to_free;
    *to_free = derived;
}

static void destroy(struct object *object)
{
    struct derived *to_free = (struct derived *)object;
    while (to_free) {
        struct derived *derived = to_free;
        to_free = derived->next_to_free;
        struct contents *contents = derived->type.contents;
        for (MPI_Count i = 0; contents && i < contents->type_count; i++)
            release_onto(&to_free, contents->types[i]);
        release_onto(&to_free, derived->blocks.type);
        contents_destroy(contents);
        dataloop_destroy(derived->type.dataloop);
        free(derived->type.name);
        free(derived);
    }
}

int datatype_create(struct contents *contents, const struct type_blocks *blocks,
                    const struct bounds *bounds, struct datatype **type)
{
    struct derived *derived = memory_zeroed(1, sizeof *derived);
    derived->blocks = *blocks;
    derived->type.blocks = &derived->blocks;
    int code = datatype_measure(&derived->type, bounds);
    if (code) {
        contents_destroy(contents);
        free(derived);
        return code;
    }
    for (MPI_Count i = 0; contents && i < contents->type_count; i++)
        object_retain(contents->types[i]);
    object_retain(blocks->type);
    derived->type.contents = contents;
    derived->type.handles = 1;
    object_init(&derived->type.object, OBJECT_DATATYPE, destroy);
    *type = &derived->type;
    return MPI_SUCCESS;
}

MPI_Datatype datatype_hand_out(struct datatype *type)
{
    if (type->object.destroy)
        type->handles++;
    object_retain(type);
    return type->object.handle;
}

int mpi_type_commit(struct datatype **datatype)
{
    datatype_commit(*datatype);
    return MPI_SUCCESS;
}

int mpi_type_dup(struct datatype *oldtype, struct datatype **newtype)
{
    struct type_blocks blocks = {.count = 1, .length = 1, .type = oldtype};
    int code =
        datatype_create(contents_create(MPI_COMBINER_DUP, false, oldtype), &blocks, NULL, newtype);
    if (code)
        return code;
    if (oldtype->committed)
        datatype_commit(*newtype);
    code = attributes_copy(&oldtype->object, &oldtype->attributes, &(*newtype)->object,
                           &(*newtype)->attributes);
    if (code) {
        object_release(*newtype);
        *newtype = NULL;
    }
    return code;
}

int mpi_type_free(struct datatype **datatype)
{
    struct datatype *type = *datatype;
    if (!type->object.destroy)
        return fail(MPI_ERR_TYPE, "datatype is predefined, and cannot be freed");
    if (type->handles == 0)
        return fail(MPI_ERR_TYPE, "datatype has been freed");
    if (--type->handles == 0) {
        int code = attributes_delete_all(&type->object, &type->attributes);
        if (code) {
            type->handles++;
            return code;
        }
    }
    object_release(type);
    *datatype = NULL;
    return MPI_SUCCESS;
}
