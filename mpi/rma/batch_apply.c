/* Reads the records of a batch, and does what they say. */
#include "mpi/datatype/derived/serialize.h"
#include "mpi/object/errors.h"
#include "mpi/rma/batch.h"

struct batch_reader {
    struct win *win; /* NULL if the records are our own */
    struct target *target;
    struct target *origin;
    struct type_cache **types;
    const char *next;
    char *answer;
    struct batch_result result;
};

static const void *take(struct batch_reader *reader, size_t size)
{
    const char *place = reader->next;
    reader->next += batch_padded(size);
    return place;
}

static void receive_type_piece(struct batch_reader *reader, const struct record *record)
{
    struct bytes piece = {take(reader, record->size), record->size};
    if (!reader->win)
        return;
    struct cached_type *slot = &type_cache_at(reader->types)->slots[record->type_slot];
    if (record->offset == 0)
        buffer_free(&slot->serialized);
    buffer_append(&slot->serialized, piece);
    if (record->is_part)
        return;
    object_release(slot->type);
    slot->type = serialized_type_open(buffer_bytes(&slot->serialized));
    buffer_free(&slot->serialized);
    if (!slot->type)
        error_fatal("a member of a window sent a datatype that cannot be read");
}

HOT struct rma_access read_access(struct batch_reader *reader, const struct record *record)
{
    struct record_part part = {record->size, 0, record->size};
    if (record->is_part)
        part = *(const struct record_part *)take(reader, sizeof part);
    struct rma_access access = {
        .action = record->action,
        .area = payload_bytes(address_add(reader->target->base, (MPI_Aint)record->offset),
                              part.area_size),
        .start = part.start,
        .size = part.size,
        .op = (struct op *)objects_predefined[OBJECT_OP][record->op],
        .element = (struct datatype *)objects_predefined[OBJECT_DATATYPE][record->element],
    };
    if (record->has_type)
        access.area.type = (*reader->types)->slots[record->type_slot].type;
    if (record->has_operand) {
        size_t size = record->action == ACTION_SWAP ? 2 * part.size : part.size;
        access.operand = payload_bytes(take(reader, size), size);
    }
    return access;
}

/* Returns the place for the class of the error. What is sent is never left uninitialised. */
static batch_word *extend_answer(struct batch_reader *reader, struct rma_access *access)
{
    batch_word *words = (batch_word *)(reader->answer + reader->result.answer_size);
    size_t data_size = batch_padded(access->size);
    words[data_size / sizeof *words] = 0;
    access->result = payload_bytes(words + 1, access->size);
    reader->result.answer_size += sizeof *words + data_size;
    return words;
}

/* The parts of an access come in order, and none is applied if the first has been refused. */
HOT bool check_range(const struct batch_reader *reader, const struct rma_access *access)
{
    if (access->start > 0 && reader->origin->is_out_of_range)
        return false;
    reader->origin->is_out_of_range = !access_is_inside(reader->win, reader->target, access);
    return !reader->origin->is_out_of_range;
}

HOT void apply_record(struct batch_reader *reader, const struct record *record)
{
    struct batch_result *result = &reader->result;
    struct rma_access access = read_access(reader, record);
    bool is_inside = !reader->win || check_range(reader, &access);
    int error = is_inside ? MPI_SUCCESS : MPI_ERR_RMA_RANGE;
    if (record->is_separate) {
        result->separate = record;
        if (is_inside)
            result->separate_area = access_locate_area(
                reader->target, (struct payload){access.area.base, access.area.type, access.size});
    } else if (record->fetches) {
        batch_word *place = extend_answer(reader, &access);
        if (error)
            memset(access.result.base, 0, access.size);
        *place = error ? error : access_perform(reader->target, &access);
    } else if (!error) {
        error = access_perform(reader->target, &access);
    }
    if (!record->fetches && !result->error)
        result->error = error;
}

static struct batch_result apply_all(struct batch_reader *reader, struct bytes records)
{
    for (reader->next = records.data; reader->next < records.data + records.len;) {
        const struct record *record = take(reader, sizeof *record);
        if (record->action == RECORD_TYPE)
            receive_type_piece(reader, record);
        else
            apply_record(reader, record);
    }
    return reader->result;
}

struct batch_result batch_apply(struct win *win, int origin, struct bytes records, char *answer)
{
    struct batch_reader reader = {
        .win = win,
        .target = window_own_target(win),
        .origin = &win->targets[origin],
        .types = &win->targets[origin].received_types,
    };
    reader.answer = answer;
    return apply_all(&reader, records);
}

struct batch_result batch_apply_by_kernel(struct target *target, struct bytes records, char *answer)
{
    struct batch_reader reader = {.target = target, .types = &target->sent_types};
    reader.answer = answer;
    return apply_all(&reader, records);
}
