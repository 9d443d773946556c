/* object: what every MPI object starts with, and the way from a handle to it.
 *
 * In the core a handle is a 32-bit number: the standard ABI's for a predefined object, and
 * otherwise an index and a generation. A number comes round again only after some 65,000 other
 * objects of its kind have been made. So a stale or wild handle is refused, not followed. An object
 * that the user has freed keeps its handle while others hold it, since callbacks may be given that.
 */
#pragma once

#include "mpi/util/threads.h"

#include <stddef.h>
#include <stdint.h>

enum object_kind {
    OBJECT_COMM,
    OBJECT_DATATYPE,
    OBJECT_ERRHANDLER,
    OBJECT_FILE,
    OBJECT_GROUP,
    OBJECT_INFO,
    OBJECT_KEYVAL,
    OBJECT_MESSAGE,
    OBJECT_OP,
    OBJECT_REQUEST,
    OBJECT_SESSION,
    OBJECT_STREAM,
    OBJECT_WIN,
    OBJECT_KIND_COUNT,
};

struct object {
    uint32_t handle;
    enum object_kind kind;
    atomic_int references;
    atomic_int handed_out; /* see object_hand_out */
    /* Frees it, maybe under a VCI's lock. NULL: it is predefined, and is not counted. */
    void (*destroy)(struct object *object);
    struct errhandler *errhandler; /* of a communicator, file, session or window; retained */
};

#define HANDLE_NUMBER(handle) ((uint32_t)(uintptr_t)(handle))

/* The object, or NULL for the null handle and for one that is not valid. */
#define OBJECT_FIND(kind, handle) object_find(kind, HANDLE_NUMBER(handle))

/* Gives OBJECT a handle and one reference. */
void object_init(struct object *object, enum object_kind kind, void (*destroy)(struct object *));

/* Makes HANDLE stand for OBJECT, which lives for ever, until object_withdraw. */
void object_predefine(struct object *object, enum object_kind kind, uint32_t handle);

/* Takes its handle from an object. object_release does so before it destroys one. */
void object_withdraw(struct object *object);

/* VISIT must not make or free an object. Leaves out the predefined ones. */
void object_visit_all(enum object_kind kind, void (*visit)(struct object *object));

/* For an object whose handle the user may get several times, and frees as often. The first counts a
 * reference as the user's and returns OBJECT. The second releases one, unless none is left. */
void *object_hand_out(void *object);
bool object_take_back(struct object *object);

/* The two top bits of a created object's handle are set. Then come the generation and the index. */
#define OBJECT_CREATED 0xc0000000U

/* For the handle of an ABI, which may be an address. */
HOT bool object_is_created(uintptr_t handle)
{
    return handle >> 30 == OBJECT_CREATED >> 30;
}

enum {
    OBJECT_SLOT_COUNT = 256, /* for the predefined objects of a kind */
    OBJECT_PAGE_BITS = 13,
    OBJECT_PAGE_SIZE = 1 << OBJECT_PAGE_BITS,
    OBJECT_PAGE_COUNT = 1 << 10,
    OBJECT_INDEX_COUNT = OBJECT_PAGE_COUNT * OBJECT_PAGE_SIZE,
    OBJECT_GENERATION = OBJECT_INDEX_COUNT, /* from one to the next */
};

/* Indices that one user has reserved, so that it can change handles without the lock of all. */
struct spare_indices;

/* Moves an object that has been through all generations of its index to the first of another.
 * *SPARES starts as NULL, and is never freed. Nor may such an object be. */
void object_renumber(struct object *object, struct spare_indices **spares);

/* For an object that is used again and again: a new handle in place of LAST. */
static inline uint32_t object_renew(struct object *object, uint32_t last,
                                    struct spare_indices **spares)
{
    uint32_t next;
    if (LIKELY(!__builtin_add_overflow(last, (uint32_t)OBJECT_GENERATION, &next)))
        return object->handle = next;
    object->handle = last;
    object_renumber(object, spares);
    return object->handle;
}

extern HIDDEN struct object *objects_predefined[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT];
extern HIDDEN struct object **objects_created[OBJECT_KIND_COUNT][OBJECT_PAGE_COUNT];

/* Within a kind, the low byte tells predefined handles apart. */
static inline uint8_t object_slot(uint32_t handle)
{
    return (uint8_t)handle;
}

HOT void *object_find_predefined(enum object_kind kind, uint32_t handle)
{
    struct object *object = objects_predefined[kind][object_slot(handle)];
    return object && object->handle == handle ? object : NULL;
}

HOT void *object_find(enum object_kind kind, uint32_t handle)
{
    if (handle < OBJECT_CREATED)
        return object_find_predefined(kind, handle);
    struct object **page = objects_created[kind][(handle >> OBJECT_PAGE_BITS) % OBJECT_PAGE_COUNT];
    struct object *object = page ? page[handle % OBJECT_PAGE_SIZE] : NULL;
    return object && object->handle == handle ? object : NULL;
}

/* Returns the new count. A locked instruction is used only if other threads may be at work. */
static inline int counter_add(atomic_int *counter, int change)
{
    if (UNLIKELY(threads_on))
        return atomic_fetch_add(counter, change) + change;
    int count = atomic_load_explicit(counter, memory_order_relaxed) + change;
    atomic_store_explicit(counter, count, memory_order_relaxed);
    return count;
}

static inline int object_count(struct object *object, int change)
{
    return counter_add(&object->references, change);
}

/* Both take any MPI object, or NULL. */
static inline void *object_retain(void *pointer)
{
    struct object *object = pointer;
    if (object && object->destroy)
        object_count(object, 1);
    return pointer;
}

static inline void object_release(void *pointer)
{
    struct object *object = pointer;
    if (object && object->destroy && object_count(object, -1) == 0) {
        object_withdraw(object);
        object->destroy(object);
    }
}
