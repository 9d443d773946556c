#include "mpi/object/object.h"

#include "base/memory.h"
#include "mpi/object/errors.h"

#include <assert.h>
#include <sys/param.h>

enum {
    LAP_MIN = 1024,
    SPARE_INDEX_COUNT = 512,
    /* Each kind starts at another index, so that a handle of the wrong kind is refused too. */
    KIND_DISTANCE = OBJECT_INDEX_COUNT / 16,
};

_Static_assert(OBJECT_KIND_COUNT <= OBJECT_INDEX_COUNT / KIND_DISTANCE, "the kinds lie apart");

struct object *objects_predefined[OBJECT_KIND_COUNT][OBJECT_SLOT_COUNT];
struct object **objects_created[OBJECT_KIND_COUNT][OBJECT_PAGE_COUNT];

/* Indices are given out in laps, of which at least half is free. Each lap is a generation. */
static struct handle_numbers {
    uint32_t in_use;
    uint32_t next;
    uint32_t lap;
} numberings[OBJECT_KIND_COUNT];

struct spare_indices {
    uint32_t indices[SPARE_INDEX_COUNT];
    uint32_t turns;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Any thread may make the first three kinds at any time, even before MPI_Init. */
HOT bool needs_mutex(enum object_kind kind)
{
    return kind == OBJECT_INFO || kind == OBJECT_ERRHANDLER || kind == OBJECT_SESSION || threads_on;
}

HOT struct object **entry_of(enum object_kind kind, uint32_t index)
{
    struct object ***page = &objects_created[kind][index >> OBJECT_PAGE_BITS];
    if (UNLIKELY(!*page))
        *page = memory_zeroed(OBJECT_PAGE_SIZE, sizeof **page);
    return &(*page)[index % OBJECT_PAGE_SIZE];
}

HOT uint32_t next_index(enum object_kind kind)
{
    struct handle_numbers *own = &numberings[kind];
    if (own->next >= MAX(LAP_MIN, 2 * own->in_use)) {
        own->next = 0;
        own->lap++;
    }
    return (kind * KIND_DISTANCE + own->next++) % OBJECT_INDEX_COUNT;
}

/* Under the mutex. The entry of a spare index may be written meanwhile, but never with NULL. */
HOT uint32_t take_index(struct object *object)
{
    enum object_kind kind = object->kind;
    if (++numberings[kind].in_use > OBJECT_INDEX_COUNT)
        error_fatal("more than %d objects of one kind are in use", OBJECT_INDEX_COUNT);
    uint32_t index;
    struct object **entry;
    do {
        index = next_index(kind);
        entry = entry_of(kind, index);
    } while (__atomic_load_n(entry, __ATOMIC_RELAXED));
    *entry = object;
    return index;
}

static inline void give_handle(struct object *object)
{
    enum object_kind kind = object->kind;
    uint32_t index = take_index(object);
    /* A request goes through the generations by itself. */
    uint32_t generation = kind == OBJECT_REQUEST ? 0 : numberings[kind].lap;
    object->handle = OBJECT_CREATED | generation * OBJECT_GENERATION | index;
}

static inline void take_handle(struct object *object)
{
    uint32_t index = object->handle % OBJECT_INDEX_COUNT;
    numberings[object->kind].in_use--;
    objects_created[object->kind][index >> OBJECT_PAGE_BITS][index % OBJECT_PAGE_SIZE] = NULL;
}

static NOT_INLINED void under_mutex(void (*change)(struct object *), struct object *object)
{
    pthread_mutex_lock(&mutex);
    change(object);
    pthread_mutex_unlock(&mutex);
}

void object_init(struct object *object, enum object_kind kind, void (*destroy)(struct object *))
{
    *object = (struct object){.kind = kind, .references = 1, .destroy = destroy};
    if (needs_mutex(kind))
        under_mutex(give_handle, object);
    else
        give_handle(object);
}

void object_predefine(struct object *object, enum object_kind kind, uint32_t handle)
{
    struct object **slot = &objects_predefined[kind][object_slot(handle)];
    assert(!*slot);
    *object = (struct object){.handle = handle, .kind = kind};
    *slot = object;
}

void object_withdraw(struct object *object)
{
    if (object->handle < OBJECT_CREATED)
        objects_predefined[object->kind][object_slot(object->handle)] = NULL;
    else if (needs_mutex(object->kind))
        under_mutex(take_handle, object);
    else
        take_handle(object);
}

/* The entry of a spare index leads to an object with another handle, so a look-up fails. */
static struct spare_indices *reserve_indices(struct object *object)
{
    struct spare_indices *spares = memory_zeroed(1, sizeof *spares);
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < COUNT_OF(spares->indices); i++)
        spares->indices[i] = take_index(object);
    pthread_mutex_unlock(&mutex);
    return spares;
}

void object_renumber(struct object *object, struct spare_indices **spares)
{
    if (!*spares)
        *spares = reserve_indices(object);
    uint32_t *oldest = &(*spares)->indices[(*spares)->turns++ % SPARE_INDEX_COUNT];
    uint32_t index = *oldest;
    *oldest = object->handle % OBJECT_INDEX_COUNT;
    object->handle = OBJECT_CREATED | index;
    __atomic_store_n(entry_of(object->kind, index), object, __ATOMIC_RELAXED);
}

void object_visit_all(enum object_kind kind, void (*visit)(struct object *object))
{
    pthread_mutex_lock(&mutex);
    for (size_t number = 0; number < OBJECT_PAGE_COUNT; number++) {
        struct object **page = objects_created[kind][number];
        for (size_t i = 0; page && i < OBJECT_PAGE_SIZE; i++)
            if (page[i])
                visit(page[i]);
    }
    pthread_mutex_unlock(&mutex);
}

void *object_hand_out(void *object)
{
    struct object *own = object;
    if (own->destroy)
        counter_add(&own->handed_out, 1);
    return object;
}

bool object_take_back(struct object *object)
{
    if (!object->destroy)
        return true;
    if (object->handed_out == 0)
        return false;
    counter_add(&object->handed_out, -1);
    object_release(object);
    return true;
}
