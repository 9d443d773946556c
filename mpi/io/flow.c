#include "mpi/io/flow.h"

#include "base/memory.h"
#include "mpi/datatype/external32.h"
#include "mpi/datatype/signature.h"

#include <stdlib.h>

enum {
    STAGE_SIZE = 64 << 10,
    PACKED_SIZE = 4096,
};

/* An item is one value of a primitive type. Only whole ones are converted. */
struct conversion {
    const struct datarep *datarep;
    void *buffer;
    struct datatype *type;
    struct translation translation;

    struct signature signature;
    MPI_Offset position; /* of the next item */

    struct buffer stage; /* bytes as the file has them */
    size_t taken;        /* of those */
};

/* Items of one type that follow each other. */
struct items {
    struct datatype *primitive;
    size_t count;
    size_t width; /* of one, in the file */
};

/* At the end their count is 0. */
static struct items peek(struct conversion *conversion)
{
    const struct stretch *next = signature_peek(&conversion->signature);
    if (!next)
        return (struct items){0};
    MPI_Count width = translation_form(&conversion->translation, next->type)->size;
    return (struct items){next->type, (size_t)next->count, (size_t)width};
}

int flow_open(struct flow *flow, const struct datarep *datarep, const void *buffer, MPI_Count count,
              struct datatype *type, struct fault *fault)
{
    *flow = (struct flow){.payload = payload_of(buffer, count, type)};
    object_retain(flow->payload.type);
    flow->size = flow->payload.size;
    if (datarep->kind == DATAREP_NATIVE || flow->size == 0)
        return MPI_SUCCESS;

    struct conversion *conversion = memory_zeroed(1, sizeof *conversion);
    *conversion = (struct conversion){datarep, (void *)buffer, .type = object_retain(type)};
    flow->conversion = conversion;
    signature_begin(&conversion->signature, type, count);
    struct datatype *unit = type->primitive ? type->primitive : type;
    if (translation_make(&conversion->translation, datarep, unit, fault))
        return fault->class;
    size_t width = (size_t)translation_form(&conversion->translation, unit)->size;
    if (__builtin_mul_overflow(flow->payload.size / (size_t)unit->size, width, &flow->size) ||
        flow->size > PAYLOAD_MAX)
        return fault_set(fault, MPI_ERR_COUNT, "buf would be larger than any file");
    return MPI_SUCCESS;
}

void flow_close(struct flow *flow)
{
    struct conversion *conversion = flow->conversion;
    object_release(flow->payload.type);
    *flow = (struct flow){0};
    if (!conversion)
        return;
    translation_free(&conversion->translation);
    object_release(conversion->type);
    buffer_free(&conversion->stage);
    signature_end(&conversion->signature);
    free(conversion);
}

static int convert_external32(struct flow *flow, bool writing, struct items items, char *bytes,
                              struct fault *fault)
{
    char packed[PACKED_SIZE];
    size_t size = (size_t)items.primitive->size;
    for (size_t done = 0, count; done < items.count; done += count) {
        count = items.count - done < PACKED_SIZE / size ? items.count - done : PACKED_SIZE / size;
        size_t offset = flow->moved + done * size;
        if (writing) {
            payload_read(&flow->payload, offset, packed, count * size);
            if (!external32_pack(items.primitive, packed, (MPI_Count)count,
                                 bytes + done * items.width))
                return fault_set(fault, MPI_ERR_CONVERSION,
                                 "a value in buf does not fit: " EXTERNAL32_WIDTHS);
        } else {
            external32_unpack(items.primitive, packed, (MPI_Count)count,
                              bytes + done * items.width);
            payload_write(&flow->payload, offset, packed, count * size);
        }
    }
    return MPI_SUCCESS;
}

static int copy_unconverted(struct flow *flow, bool writing, struct items items, char *bytes,
                            struct fault *fault)
{
    if (items.width != (size_t)items.primitive->size)
        return fault_set(fault, MPI_ERR_CONVERSION,
                         "\"%s\" changes a type's extent, but has no conversion function",
                         flow->conversion->datarep->name);
    if (writing)
        payload_read(&flow->payload, flow->moved, bytes, items.count * items.width);
    else
        payload_write(&flow->payload, flow->moved, bytes, items.count * items.width);
    return MPI_SUCCESS;
}

static int convert_items(struct flow *flow, bool writing, struct items items, char *bytes,
                         struct fault *fault)
{
    if (flow->conversion->datarep->kind == DATAREP_EXTERNAL32)
        return convert_external32(flow, writing, items, bytes, fault);
    return copy_unconverted(flow, writing, items, bytes, fault);
}

static int call_user(const struct conversion *conversion, struct converter converter,
                     MPI_Count count, char *bytes, struct fault *fault)
{
    MPI_Datatype type = HANDLE_OF(MPI_Datatype, conversion->type);
    void *state = conversion->datarep->state;
    int code;
    if (converter.wide)
        code = converter.wide(conversion->buffer, type, count, bytes, conversion->position, state);
    else
        code = converter.narrow(conversion->buffer, type, (int)count, bytes, conversion->position,
                                state);
    if (code)
        return fault_set(fault, MPI_ERR_CONVERSION, "a conversion function of \"%s\" returned %d",
                         conversion->datarep->name, code);
    return MPI_SUCCESS;
}

/* Converts as many items as fit in the ROOM at BYTES. Returns how much of it they take. */
static size_t convert(struct flow *flow, bool writing, char *bytes, size_t room,
                      struct fault *fault)
{
    struct conversion *conversion = flow->conversion;
    const struct datarep *datarep = conversion->datarep;
    struct converter converter = writing ? datarep->writer : datarep->reader;
    bool by_user = converter.narrow || converter.wide;
    size_t used = 0;
    MPI_Count count = 0;
    for (struct items items; (items = peek(conversion)).count && items.width <= room - used;) {
        if (items.count > (room - used) / items.width)
            items.count = (room - used) / items.width;
        if (!by_user && convert_items(flow, writing, items, bytes + used, fault))
            return 0;
        signature_peek(&conversion->signature)->count -= (MPI_Count)items.count;
        flow->moved += items.count * (size_t)items.primitive->size;
        used += items.count * items.width;
        count += (MPI_Count)items.count;
    }
    if (by_user && count > 0 && call_user(conversion, converter, count, bytes, fault))
        return 0;
    conversion->position += count;
    return used;
}

static int refill(struct flow *flow, struct fault *fault)
{
    struct conversion *conversion = flow->conversion;
    size_t room = flow->size < STAGE_SIZE ? flow->size : STAGE_SIZE;
    size_t width = peek(conversion).width;
    if (room < width)
        room = width;
    buffer_resize(&conversion->stage, 0);
    char *bytes = buffer_reserve(&conversion->stage, room);
    buffer_resize(&conversion->stage, convert(flow, true, bytes, room, fault));
    conversion->taken = 0;
    return fault->class;
}

int flow_take(struct flow *flow, void *to, size_t length, struct fault *fault)
{
    struct conversion *conversion = flow->conversion;
    if (!conversion) {
        payload_read(&flow->payload, flow->moved, to, length);
        flow->moved += length;
        return MPI_SUCCESS;
    }
    for (size_t done = 0; done < length;) {
        if (conversion->taken == conversion->stage.len && refill(flow, fault))
            return fault->class;
        size_t ready = conversion->stage.len - conversion->taken;
        size_t piece = ready < length - done ? ready : length - done;
        memcpy((char *)to + done, conversion->stage.data + conversion->taken, piece);
        conversion->taken += piece;
        done += piece;
    }
    return MPI_SUCCESS;
}

int flow_give(struct flow *flow, const void *from, size_t length, struct fault *fault)
{
    if (!flow->conversion) {
        payload_write(&flow->payload, flow->moved, from, length);
        flow->moved += length;
        return MPI_SUCCESS;
    }
    struct buffer *stage = &flow->conversion->stage;
    for (size_t done = 0, piece; done < length && !fault->class; done += piece) {
        piece = length - done < STAGE_SIZE ? length - done : STAGE_SIZE;
        buffer_append(stage, (struct bytes){(const char *)from + done, piece});
        buffer_drop_front(stage, convert(flow, false, stage->data, stage->len, fault));
    }
    return fault->class;
}
