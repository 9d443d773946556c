#include "mpi/object/attributes.h"

#include "base/memory.h"
#include "mpi/object/errors.h"
#include "mpi/object/recycler.h"

#include <stdlib.h>

enum {
    FEW_ATTRIBUTES = 4 /* a power of two */
};

struct attribute {
    struct list_link link;
    struct attribute *next_in_bucket;
    struct keyval *keyval; /* retained */
    struct attribute_value value;
    bool being_deleted; /* its delete callback is running, and may still read it */
};

static struct lock lock;
static struct recycler keyval_recycler;
static struct recycler attribute_recycler;

static void destroy_keyval(struct object *object)
{
    recycler_give(&keyval_recycler, object);
}

static int number_of(const struct keyval *keyval)
{
    return (int)keyval->object.handle;
}

int keyval_create(enum object_kind serves, user_function *copy, user_function *delete, void *state)
{
    struct keyval *keyval = recycler_take(&keyval_recycler, sizeof *keyval);
    *keyval = (struct keyval){.serves = serves, .copy = copy, .delete = delete, .state = state};
    object_init(&keyval->object, OBJECT_KEYVAL, destroy_keyval);
    return number_of(keyval);
}

HOT struct keyval *find_keyval(enum object_kind serves, int number)
{
    struct keyval *keyval = object_find(OBJECT_KEYVAL, (uint32_t)number);
    return keyval && keyval->serves == serves ? keyval : NULL;
}

/* For a NUMBER that find_keyval has not found. */
__attribute__((cold)) static int refuse_keyval(int number)
{
    if (number == MPI_KEYVAL_INVALID)
        return fail(MPI_ERR_KEYVAL, "keyval is MPI_KEYVAL_INVALID");
    if (!object_find(OBJECT_KEYVAL, (uint32_t)number))
        return fail(MPI_ERR_KEYVAL, "keyval is predefined, has been freed, or is not a keyval");
    return fail(MPI_ERR_KEYVAL, "keyval was created for another kind of object");
}

/* Libraries free a keyval in its delete callback, and so once for each attribute. */
int keyval_free(enum object_kind serves, int *keyval)
{
    struct keyval *found = find_keyval(serves, *keyval);
    if (!found)
        return refuse_keyval(*keyval);
    lock_take(&lock);
    if (!found->freed) {
        found->freed = true;
        object_release(found);
    }
    lock_release(&lock);
    *keyval = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

HOT void *seen_from_c(struct attribute_value *value)
{
    return value->is_integer ? &value->bits : value->bits;
}

/* *VALUE is the original, and becomes the copy. */
static int call_copy(const struct object *owner, const struct keyval *keyval,
                     struct attribute_value *value, int *flag)
{
    if (!keyval->copy)
        return MPI_SUCCESS;
    if (keyval->language)
        return keyval->language->copy(keyval, owner, *value, &value->bits, flag);
    void *in = seen_from_c(value);
    void *out = NULL;
    int code = abi_call_copy(keyval->copy, owner, number_of(keyval), keyval->state, in, &out, flag);
    if (out != in) /* Otherwise it may point to an integer, of which the copy needs its own. */
        *value = (struct attribute_value){.bits = out};
    return code;
}

/* The handle is hashed, since an object may have only every eighth keyval, say. */
static struct attribute **bucket_of(const struct attributes *attributes,
                                    const struct keyval *keyval)
{
    uint64_t hash = keyval->object.handle * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return &attributes->buckets[hash & (attributes->bucket_count - 1)];
}

static void put_in_bucket(struct attributes *attributes, struct attribute *attribute)
{
    struct attribute **bucket = bucket_of(attributes, attribute->keyval);
    attribute->next_in_bucket = *bucket;
    *bucket = attribute;
}

static void add_buckets(struct attributes *attributes)
{
    free(attributes->buckets);
    attributes->bucket_count = 2 * attributes->count;
    attributes->buckets = memory_zeroed(attributes->bucket_count, sizeof *attributes->buckets);
    LIST_EACH (attribute, &attributes->list, struct attribute, link)
        put_in_bucket(attributes, attribute);
}

/* These three are called under the lock, unless no other thread can reach ATTRIBUTES. */
HOT void append(struct attributes *attributes, struct keyval *keyval, struct attribute_value value)
{
    if (attributes->count >= FEW_ATTRIBUTES && attributes->count >= attributes->bucket_count)
        add_buckets(attributes);
    struct attribute *attribute = recycler_take(&attribute_recycler, sizeof *attribute);
    *attribute = (struct attribute){.keyval = keyval, .value = value};
    object_count(&keyval->object, 1);
    list_append(&attributes->list, &attribute->link);
    if (attributes->buckets)
        put_in_bucket(attributes, attribute);
    attributes->count++;
}

HOT void discard(struct attributes *attributes, struct attribute *attribute)
{
    if (attributes->buckets) {
        struct attribute **place = bucket_of(attributes, attribute->keyval);
        while (*place != attribute)
            place = &(*place)->next_in_bucket;
        *place = attribute->next_in_bucket;
    }
    list_remove(&attributes->list, &attribute->link);
    object_release(attribute->keyval);
    recycler_give(&attribute_recycler, attribute);
    if (--attributes->count == 0 && attributes->buckets) {
        free(attributes->buckets);
        attributes->buckets = NULL;
        attributes->bucket_count = 0;
    }
}

/* The newest with KEYVAL, or with any if that is NULL. There may be two, since a delete callback
 * may set its own keyval. */
HOT struct attribute *find(const struct attributes *attributes, const struct keyval *keyval,
                           bool even_if_being_deleted)
{
    bool in_bucket = keyval && attributes->buckets;
    struct attribute *attribute = in_bucket
                                      ? *bucket_of(attributes, keyval)
                                      : LIST_ITEM(attributes->list.last, struct attribute, link);
    while (attribute) {
        if ((!keyval || attribute->keyval == keyval) &&
            (even_if_being_deleted || !attribute->being_deleted))
            break;
        attribute = in_bucket ? attribute->next_in_bucket
                              : LIST_ITEM(attribute->link.previous, struct attribute, link);
    }
    return attribute;
}

/* Under the lock, which it lets go meanwhile. */
static int call_delete(const struct object *owner, struct attribute *attribute)
{
    const struct keyval *keyval = attribute->keyval;
    attribute->being_deleted = true;
    lock_release(&lock);
    int code = keyval->language ? keyval->language->delete (keyval, owner, attribute->value)
                                : abi_call_delete(keyval->delete, owner, number_of(keyval),
                                                  seen_from_c(&attribute->value), keyval->state);
    lock_take(&lock);
    attribute->being_deleted = false;
    return code;
}

/* Deletes what `find` finds, again and again. An attribute whose callback fails stays. */
HOT int delete_matching(struct object *owner, struct attributes *attributes,
                        const struct keyval *keyval)
{
    for (struct attribute *attribute; (attribute = find(attributes, keyval, false));) {
        int code = attribute->keyval->delete ? call_delete(owner, attribute) : MPI_SUCCESS;
        if (code)
            return code;
        discard(attributes, attribute);
    }
    return MPI_SUCCESS;
}

/* A callback may free the keyval. */
static NOT_INLINED int delete_and_append(struct object *owner, struct attributes *attributes,
                                         struct keyval *keyval, struct attribute_value value)
{
    object_retain(keyval);
    int code = delete_matching(owner, attributes, keyval);
    if (!code)
        append(attributes, keyval, value);
    object_release(keyval);
    return code;
}

int attributes_set(struct object *owner, struct attributes *attributes, int keyval,
                   struct attribute_value value)
{
    struct keyval *found = find_keyval(owner->kind, keyval);
    if (!found)
        return refuse_keyval(keyval);
    int code = MPI_SUCCESS;
    lock_take(&lock);
    struct attribute *attribute = find(attributes, found, false);
    if (!attribute) {
        append(attributes, found, value);
    } else if (!found->delete) {
        attribute->value = value;
        list_remove(&attributes->list, &attribute->link);
        list_append(&attributes->list, &attribute->link);
    } else {
        code = delete_and_append(owner, attributes, found, value);
    }
    lock_release(&lock);
    return code;
}

HOT int report(const struct attributes *attributes, const struct keyval *keyval, void **value,
               int *flag, bool as_bits)
{
    struct attribute *attribute = find(attributes, keyval, true);
    *flag = attribute != NULL;
    if (attribute)
        *value = as_bits ? attribute->value.bits : seen_from_c(&attribute->value);
    return MPI_SUCCESS;
}

/* Apart, so that a look-up without threads saves no registers. */
static NOT_INLINED int report_under_lock(const struct attributes *attributes,
                                         const struct keyval *keyval, void **value, int *flag,
                                         bool as_bits)
{
    lock_take(&lock);
    int code = report(attributes, keyval, value, flag, as_bits);
    lock_release(&lock);
    return code;
}

HOT int get(struct object *owner, struct attributes *attributes, int keyval, void **value,
            int *flag, bool as_bits)
{
    const struct keyval *found = find_keyval(owner->kind, keyval);
    if (!found)
        return refuse_keyval(keyval);
    if (threads_on)
        return report_under_lock(attributes, found, value, flag, as_bits);
    return report(attributes, found, value, flag, as_bits);
}

int attributes_get(struct object *owner, struct attributes *attributes, int keyval, void *value,
                   int *flag)
{
    return get(owner, attributes, keyval, value, flag, false);
}

int attributes_get_bits(struct object *owner, struct attributes *attributes, int keyval,
                        void **value, int *flag)
{
    return get(owner, attributes, keyval, value, flag, true);
}

int attributes_delete(struct object *owner, struct attributes *attributes, int keyval)
{
    struct keyval *found = find_keyval(owner->kind, keyval);
    if (!found)
        return refuse_keyval(keyval);
    object_retain(found);
    lock_take(&lock);
    int code = delete_matching(owner, attributes, found);
    lock_release(&lock);
    object_release(found);
    return code;
}

int attributes_delete_all_slowly(struct object *owner, struct attributes *attributes)
{
    lock_take(&lock);
    int code = delete_matching(owner, attributes, NULL);
    lock_release(&lock);
    return code;
}

static void discard_all(struct attributes *attributes)
{
    LIST_EACH (attribute, &attributes->list, struct attribute, link)
        discard(attributes, attribute);
}

int attributes_copy_slowly(struct object *owner, struct attributes *attributes, struct object *copy,
                           struct attributes *copies)
{
    /* The callbacks may change the original. */
    struct attributes snapshot = {0};
    lock_take(&lock);
    LIST_EACH (attribute, &attributes->list, struct attribute, link)
        append(&snapshot, attribute->keyval, attribute->value);
    lock_release(&lock);

    int code = MPI_SUCCESS;
    for (struct list_link *link = snapshot.list.first; link && !code; link = link->next) {
        const struct attribute *attribute = CONTAINER_OF(link, struct attribute, link);
        struct attribute_value value = attribute->value;
        int flag = false;
        code = call_copy(owner, attribute->keyval, &value, &flag);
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
