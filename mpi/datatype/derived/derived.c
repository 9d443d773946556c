#include "mpi/datatype/derived/derived.h"

#include "base/memory.h"
#include "mpi/api/calls.h"
#include "mpi/datatype/derived/measure.h"
#include "mpi/object/errors.h"
#include "mpi/object/recycler.h"

#include <stdlib.h>

/* Enough for a type of about ten listed blocks. */
enum {
    SMALL_SIZE = 1024
};

static struct recycler recycler;

void derived_discard(struct derived *derived)
{
    if (derived->is_small)
        recycler_give(&recycler, derived);
    else
        free(derived);
}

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
    to_free->next_to_free = NULL;
    while (to_free) {
        struct derived *derived = to_free;
        to_free = derived->next_to_free;
        for (MPI_Count i = 0; i < derived->contents.type_count; i++)
            release_onto(&to_free, derived->contents.types[i]);
        release_onto(&to_free, derived->blocks.type);
        if (derived->dataloop.owned)
            dataloop_free(&derived->dataloop);
        if (derived->type.name)
            free(derived->type.name);
        derived_discard(derived);
    }
}

struct derived *derived_begin(int combiner, bool large, MPI_Count value_count, MPI_Count type_count,
                              MPI_Count listed_count)
{
    size_t size = sizeof(struct derived) + (size_t)(value_count + type_count) * sizeof(MPI_Count) +
                  dataloop_room(listed_count);
    struct derived *derived =
        size <= SMALL_SIZE ? recycler_take(&recycler, SMALL_SIZE) : memory_check(malloc(size));
    derived->is_small = size <= SMALL_SIZE;
    /* A call is faster than the instruction that the compiler would choose for memset. */
    explicit_bzero(derived, offsetof(struct derived, contents));
    contents_init(&derived->contents, combiner, large, derived->room + type_count);
    derived->contents.types = (struct datatype **)derived->room;
    derived->contents.type_count = type_count;
    return derived;
}

int derived_finish(struct derived *derived, const struct bounds *bounds, struct datatype **type)
{
    struct contents *contents = &derived->contents;
    derived->type.blocks = &derived->blocks;
    int code = datatype_measure(&derived->type, bounds);
    if (code) {
        derived_discard(derived);
        return code;
    }
    dataloop_compile(&derived->type, &derived->dataloop, contents->values + contents->value_count);
    for (MPI_Count i = 0; i < contents->type_count; i++)
        object_retain(contents->types[i]);
    object_retain(derived->blocks.type);
    derived->type.contents = contents;
    atomic_init(&derived->type.handles, 1);
    object_init(&derived->type.object, OBJECT_DATATYPE, destroy);
    *type = &derived->type;
    return MPI_SUCCESS;
}

static const MPI_Count *copy_array(struct contents *contents, const MPI_Count *array,
                                   MPI_Count count)
{
    if (!array)
        return NULL;
    return contents_add_array(contents, ARGUMENT_NUMBER, (struct numbers){array, true}, count);
}

int datatype_create(const struct type_blocks *blocks, const struct bounds *bounds,
                    struct datatype **type)
{
    MPI_Count listed = blocks->displacements ? blocks->count : 0;
    MPI_Count values = blocks->lengths ? 2 * listed : listed;
    struct derived *derived =
        derived_begin(MPI_COMBINER_STRUCT, true, values, blocks->types ? listed : 0, listed);
    struct contents *contents = &derived->contents;
    derived->blocks = *blocks;
    derived->blocks.lengths = copy_array(contents, blocks->lengths, listed);
    derived->blocks.displacements = copy_array(contents, blocks->displacements, listed);
    if (blocks->types)
        derived->blocks.types =
            memcpy(contents->types, blocks->types, (size_t)listed * sizeof(struct datatype *));
    return derived_finish(derived, bounds, type);
}

MPI_Datatype datatype_hand_out(struct datatype *type)
{
    if (type->object.destroy)
        counter_add(&type->handles, 1);
    object_retain(type);
    return type->object.handle;
}

/* Nothing is written to a committed type, since other threads may be using it. */
void datatype_commit(struct datatype *type)
{
    static struct lock lock;
    lock_take(&lock);
    if (!type->committed)
        type->committed = true;
    lock_release(&lock);
}

int mpi_type_commit(struct datatype **datatype)
{
    datatype_commit(*datatype);
    return MPI_SUCCESS;
}

int mpi_type_dup(struct datatype *oldtype, struct datatype **newtype)
{
    struct derived *derived = derived_begin(MPI_COMBINER_DUP, false, 0, 1, 0);
    derived->contents.types[0] = derived->blocks.type = oldtype;
    derived->blocks.count = derived->blocks.length = 1;
    int code = derived_finish(derived, NULL, newtype);
    if (code)
        return code;
    (*newtype)->committed = oldtype->committed;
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
    if (counter_add(&type->handles, -1) == 0) {
        int code = attributes_delete_all(&type->object, &type->attributes);
        if (code) {
            counter_add(&type->handles, 1);
            return code;
        }
    }
    object_release(type);
    *datatype = NULL;
    return MPI_SUCCESS;
}
