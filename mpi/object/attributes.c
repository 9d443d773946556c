#include "mpi/object/attributes.h"

#include "base/memory.h"
#include "mpi/object/errors.h"

#include <stdlib.h>

struct attribute {
    struct list_link link;
    struct keyval *keyval; /* retained */
    void *value;
    bool being_deleted; /* its delete callback is running, and may still read it */
};

static void destroy_keyval(struct object *object)
{
    struct keyval *keyval = (struct keyval *)object;
    if (keyval->owns_state)
        free(keyval->state);
    free(keyval);
}

static int number_of(const struct keyval *keyval)
{
    return (int)keyval->object.handle;
}

int keyval_create(enum object_kind serves, user_function *copy, user_function *delete, void *state)
{
    struct keyval *keyval = memory_zeroed(1, sizeof *keyval);
    object_init(&keyval->object, OBJECT_KEYVAL, destroy_keyval);
    keyval->serves = serves;
    keyval->copy = copy;
    keyval->delete = delete;
    keyval->state = state;
    return number_of(keyval);
}

/* The result is retained. */
static int find_keyval(enum object_kind serves, int number, struct keyval **keyval)
{
    *keyval = object_find(OBJECT_KEYVAL, (uint32_t)number);
    if (number == MPI_KEYVAL_INVALID)
        return fail(MPI_ERR_KEYVAL, "keyval is MPI_KEYVAL_INVALID");
    if (!*keyval)
        return fail(MPI_ERR_KEYVAL, "keyval is predefined, has been freed, or is not a keyval");
    if ((*keyval)->serves != serves)
        return fail(MPI_ERR_KEYVAL, "keyval was created for another kind of object");
    object_retain(*keyval);
    return MPI_SUCCESS;
}

/* Libraries free a keyval in its delete callback, and so once for each attribute. */
int keyval_free(enum object_kind serves, int *keyval)
{
    struct keyval *found;
    int code = find_keyval(serves, *keyval, &found);
    if (code)
        return code;
    objects_lock();
    if (!found->freed)
        object_count(&found->object, -1);
    found->freed = true;
    objects_unlock();
    object_release(found);
    *keyval = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

static int call_delete(const struct object *owner, const struct keyval *keyval, void *value)
{
    if (!keyval->delete)
        return MPI_SUCCESS;
    return abi_call_delete(keyval->delete, owner, number_of(keyval), value, keyval->state);
}

static int call_copy(const struct object *owner, const struct keyval *keyval, void *value,
                     void **copy, int *flag)
{
    if (!keyval->copy)
        return MPI_SUCCESS;
    return abi_call_copy(keyval->copy, owner, number_of(keyval), keyval->state, value, copy, flag);
}

static void append(struct attributes *attributes, struct keyval *keyval, void *value)
{
    struct attribute *attribute = memory_zeroed(1, sizeof *attribute);
    attribute->keyval = object_retain(keyval);
    attribute->value = value;
    objects_lock();
    list_append(&attributes->list, &attribute->link);
    objects_unlock();
}

static void discard(struct attributes *attributes, struct attribute *attribute)
{
    list_remove(&attributes->list, &attribute->link);
    object_release(attribute->keyval);
    free(attribute);
}

/* The newest with KEYVAL, or with any if that is NULL. Under objects_lock. */
static struct attribute *find(const struct attributes *attributes, const struct keyval *keyval,
                              bool even_if_being_deleted)
{
    for (struct list_link *link = attributes->list.last; link; link = link->previous) {
        struct attribute *attribute = CONTAINER_OF(link, struct attribute, link);
        if ((!keyval || attribute->keyval == keyval) &&
            (even_if_being_deleted || !attribute->being_deleted))
            return attribute;
    }
    return NULL;
}

/* Deletes what `find` finds, again and again. An attribute whose callback fails stays. */
static int delete_matching(struct object *owner, struct attributes *attributes,
                           const struct keyval *keyval)
{
    int code = MPI_SUCCESS;
    struct attribute *attribute;
    objects_lock();
    while (!code && (attribute = find(attributes, keyval, false))) {
        attribute->being_deleted = true;
        objects_unlock();
        code = call_delete(owner, attribute->keyval, attribute->value);
        objects_lock();
        attribute->being_deleted = false;
        if (!code)
            discard(attributes, attribute);
    }
    objects_unlock();
    return code;
}

int attributes_set(struct object *owner, struct attributes *attributes, int keyval, void *value)
{
    struct keyval *found;
    int code = find_keyval(owner->kind, keyval, &found);
    if (code)
        return code;
    code = delete_matching(owner, attributes, found);
    if (!code)
        append(attributes, found, value);
    object_release(found);
    return code;
}

int attributes_get(struct object *owner, struct attributes *attributes, int keyval, void *value,
                   int *flag)
{
    struct keyval *found;
    int code = find_keyval(owner->kind, keyval, &found);
    if (code)
        return code;
    objects_lock();
    const struct attribute *attribute = find(attributes, found, true);
    *flag = attribute != NULL;
    if (attribute)
        *(void **)value = attribute->value;
    objects_unlock();
    object_release(found);
    return MPI_SUCCESS;
}

int attributes_delete(struct object *owner, struct attributes *attributes, int keyval)
{
    struct keyval *found;
    int code = find_keyval(owner->kind, keyval, &found);
    if (code)
        return code;
    code = delete_matching(owner, attributes, found);
    object_release(found);
    return code;
}

int attributes_delete_all(struct object *owner, struct attributes *attributes)
{
    return delete_matching(owner, attributes, NULL);
}

static void discard_all(struct attributes *attributes)
{
    LIST_EACH (attribute, &attributes->list, struct attribute, link)
        discard(attributes, attribute);
}

int attributes_copy(struct object *owner, struct attributes *attributes, struct object *copy,
                    struct attributes *copies)
{
    /* The callbacks may change the original. */
    struct attributes snapshot = {0};
    objects_lock();
    LIST_EACH (attribute, &attributes->list, struct attribute, link)
        append(&snapshot, attribute->keyval, attribute->value);
    objects_unlock();

    int code = MPI_SUCCESS;
    for (struct list_link *link = snapshot.list.first; link && !code; link = link->next) {
        const struct attribute *attribute = CONTAINER_OF(link, struct attribute, link);
        void *value = NULL;
        int flag = false;
        code = call_copy(owner, attribute->keyval, attribute->value, &value, &flag);
        if (!code && flag)
            append(copies, attribute->keyval, value);
    }
    discard_all(&snapshot);
    if (code) {
        attributes_delete_all(copy, copies);
        discard_all(copies);
    }
    return code;
}
