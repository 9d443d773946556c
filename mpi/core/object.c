#include "mpi/core/object.h"

#include "base/memory.h"
#include "mpi/core/errors.h"

#include <assert.h>

struct object *objects_predefined[OBJECT_KIND_COUNT][256];
struct object **objects_created[OBJECT_KIND_COUNT][OBJECT_PAGE_SIZE];

static struct indices {
    uint32_t next;
    uint32_t *spare;
    size_t spare_count;
    size_t spare_capacity;
} indices[OBJECT_KIND_COUNT];

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static struct object **place_of(enum object_kind kind, uint32_t index)
{
    struct object ***page = &objects_created[kind][index >> OBJECT_PAGE_BITS];
    if (!*page)
        *page = memory_zeroed(OBJECT_PAGE_SIZE, sizeof **page);
    return &(*page)[index % OBJECT_PAGE_SIZE];
}

void object_init(struct object *object, enum object_kind kind, void (*destroy)(struct object *))
{
    pthread_mutex_lock(&mutex);
    struct indices *own = &indices[kind];
    uint32_t index = own->spare_count > 0 ? own->spare[--own->spare_count] : own->next++;
    if (index >> OBJECT_INDEX_BITS)
        error_fatal("more than %d objects of one kind are in use", 1 << OBJECT_INDEX_BITS);
    *object = (struct object){
        .handle = (uint32_t)(OBJECT_CREATED | kind) << OBJECT_INDEX_BITS | index,
        .kind = kind,
        .references = 1,
        .destroy = destroy,
    };
    *place_of(kind, index) = object;
    pthread_mutex_unlock(&mutex);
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
    if (object->handle >> OBJECT_INDEX_BITS != (OBJECT_CREATED | object->kind)) {
        objects_predefined[object->kind][object_slot(object->handle)] = NULL;
        return;
    }
    uint32_t index = object->handle % (1 << OBJECT_INDEX_BITS);
    pthread_mutex_lock(&mutex);
    struct indices *own = &indices[object->kind];
    if (own->spare_count == own->spare_capacity) {
        own->spare_capacity = 2 * own->spare_capacity + 16;
        own->spare = memory_resize(own->spare, own->spare_capacity, sizeof *own->spare);
    }
    own->spare[own->spare_count++] = index;
    *place_of(object->kind, index) = NULL;
    pthread_mutex_unlock(&mutex);
}
