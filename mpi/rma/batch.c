#include "mpi/rma/batch.h"

#include "base/memory.h"
#include "mpi/datatype/derived/serialize.h"
#include "mpi/datatype/predefined.h"
#include "mpi/datatype/small_copy.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* The most that a record takes besides its data. */
    RECORD_OVERHEAD = sizeof(struct record) + sizeof(struct record_part) + 3 * sizeof(batch_word),
    /* A batch that has less room for data is full, so that no small operation is cut. */
    ROOM_MIN = 16 * ELEMENT_MAX,
};

struct type_cache *type_cache_at(struct type_cache **place)
{
    if (!*place)
        *place = memory_zeroed(1, sizeof **place);
    return *place;
}

static void mark_unsent(struct cached_type *slot)
{
    slot->sent = 0;
    slot->is_sent = false;
}

void type_cache_resend(struct type_cache *cache)
{
    for (int i = 0; i < TYPE_SLOTS; i++)
        mark_unsent(&cache->slots[i]);
}

void type_cache_destroy(struct type_cache *cache)
{
    for (int i = 0; cache && i < TYPE_SLOTS; i++) {
        object_release(cache->slots[i].type);
        buffer_free(&cache->slots[i].serialized);
    }
    free(cache);
}

char *batch_reserve(struct batch *batch, size_t size)
{
    if (UNLIKELY(batch->size + size > batch->capacity)) {
        batch->capacity = MAX(batch->size + size, MIN(2 * batch->capacity, BATCH_MAX));
        batch->data = memory_resize(batch->data, batch->capacity, 1);
    }
    return batch->data + batch->size;
}

/* The padding is zeroed, since it is sent. */
HOT void *append(struct batch *batch, size_t size)
{
    char *place = batch_reserve(batch, batch_padded(size));
    batch->size += batch_padded(size);
    memset(batch->data + batch->size - sizeof(batch_word), 0, sizeof(batch_word));
    return place;
}

/* For the data of one more record. 0 if the batch is full. */
static size_t room_in(const struct batch *batch)
{
    size_t taken = batch->size + batch->answer_size + RECORD_OVERHEAD;
    return taken + ROOM_MIN <= batch->limit ? batch->limit - taken : 0;
}

/* -1 if that would drop a type that the batch uses: batch_apply_by_kernel finds types here. */
static int find_slot(const struct batch *batch, struct type_cache *cache, struct datatype *type)
{
    for (int i = 0; i < TYPE_SLOTS; i++)
        if (cache->slots[i].type == type)
            return i;
    int index = cache->next_slot;
    if (batch->types_used & (1U << index))
        return -1;
    cache->next_slot = (index + 1) % TYPE_SLOTS;
    struct cached_type *slot = &cache->slots[index];
    object_release(slot->type);
    buffer_free(&slot->serialized);
    slot->type = object_retain(type);
    mark_unsent(slot);
    return index;
}

static void add_type_piece(struct batch *batch, struct cached_type *slot, int index)
{
    if (slot->serialized.len == 0)
        serialized_type_append(&slot->serialized, slot->type);
    size_t length = MIN(slot->serialized.len - slot->sent, room_in(batch));
    slot->is_sent = slot->sent + length == slot->serialized.len;
    *(struct record *)append(batch, sizeof(struct record)) = (struct record){
        .action = RECORD_TYPE,
        .type_slot = index,
        .is_part = !slot->is_sent,
        .size = length,
        .offset = slot->sent,
    };
    memcpy(append(batch, length), slot->serialized.data + slot->sent, length);
    slot->sent += length;
    batch->defines_types = true;
    if (slot->is_sent)
        buffer_free(&slot->serialized);
}

/* Returns the slot that names TYPE, or -1 if the batch is full before that. */
static int name_type(struct batch *batch, struct target *target, struct datatype *type)
{
    struct type_cache *cache = type_cache_at(&target->sent_types);
    int index = find_slot(batch, cache, type);
    if (index < 0)
        return -1;
    struct cached_type *slot = &cache->slots[index];
    if (!slot->is_sent)
        add_type_piece(batch, slot, index);
    batch->types_used |= 1U << index;
    return slot->is_sent && room_in(batch) > 0 ? index : -1;
}

/* Returns the slot of the area's type, or 0 if it has none; -1 if there is no room for a record. */
HOT int prepare_record(struct batch *batch, struct target *target, const struct rma_access *access)
{
    if (room_in(batch) == 0)
        return -1;
    return access->area.type ? name_type(batch, target, access->area.type) : 0;
}

HOT void append_record(struct batch *batch, const struct target *target,
                       const struct rma_access *access, int type_slot, struct record_part part,
                       bool is_separate)
{
    const struct datatype *element = access->element;
    bool is_part = is_separate || part.size != part.area_size;
    bool has_operand = !is_separate && part.start < access->operand.size;
    bool fetches = access->result.size > 0;
    struct record record = {
        .action = access->action,
        .type_slot = type_slot,
        .has_type = access->area.type != NULL,
        .has_operand = has_operand,
        .fetches = fetches,
        .is_part = is_part,
        .is_separate = is_separate,
        .op = access->op ? object_slot(access->op->object.handle) : 0,
        .element = element ? object_slot(predefined_named_like(element)->object.handle) : 0,
        .size = is_part ? 0 : part.size,
        .offset = (uintptr_t)access->area.base - (uintptr_t)target->base,
    };
    *(struct record *)append(batch, sizeof record) = record;
    if (is_part)
        *(struct record_part *)append(batch, sizeof part) = part;
    batch->access_count++;
}

size_t batch_add(struct batch *batch, struct target *target, const struct rma_access *access,
                 size_t offset)
{
    int type_slot = prepare_record(batch, target, access);
    if (type_slot < 0)
        return 0;
    const struct payload *operand = &access->operand;
    bool has_operand = offset < operand->size;
    bool fetches = access->result.size > 0;
    size_t length = (has_operand ? MIN(operand->size, access->size) : access->size) - offset;
    size_t room = has_operand && fetches ? room_in(batch) / 2 : room_in(batch);
    if (length > room)
        length = access_round_down(access, room);
    struct record_part part = {access->area.size, offset, length};
    append_record(batch, target, access, type_slot, part, false);
    if (fetches)
        batch->answer_size += sizeof(batch_word) + batch_padded(length);
    if (!has_operand)
        return length;
    size_t operand_size = access->action == ACTION_SWAP ? 2 * length : length;
    char *place = append(batch, operand_size);
    if (operand_size <= SMALL_COPY_MAX && !operand->type)
        copy_small(place, operand->base + offset, operand_size);
    else
        payload_read(operand, offset, place, operand_size);
    return length;
}

bool batch_add_separate(struct batch *batch, struct target *target, const struct rma_access *access)
{
    int type_slot = prepare_record(batch, target, access);
    if (type_slot < 0)
        return false;
    struct record_part whole = {access->area.size, 0, access->size};
    append_record(batch, target, access, type_slot, whole, true);
    return true;
}

int batch_take_fetched(const char **answer, const struct payload *result, size_t offset,
                       size_t size)
{
    int error = (int)*(const batch_word *)*answer;
    const char *data = *answer + sizeof(batch_word);
    if (!error)
        payload_write(result, offset, data, size);
    *answer = data + batch_padded(size);
    return error;
}
