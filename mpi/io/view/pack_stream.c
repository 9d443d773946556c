#include "mpi/io/view/pack_stream.h"

#include "base/memory.h"
#include "mpi/datatype/external32.h"
#include "mpi/datatype/mirror.h"
#include "mpi/datatype/signature.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    STAGE_SIZE = 64 << 10,
    PACKED_SIZE = 4096,
};

/* An item is one value of a primitive type. Only whole ones are converted. */
struct datarep_conversion {
    const struct datarep *datarep;
    struct mirror *mirror; /* since values are converted on the host */
    void *buffer;
    struct datatype *type;
    struct translation translation; /* empty for external32 */

    struct signature signature;
    MPI_Offset position; /* of the next item */

    /* Bytes as the file has them. A user's function needs them aligned. For external32, which does
     * not, they mostly bypass this. */
    struct buffer stage;
    size_t taken; /* of those */
};

/* Items of one type that follow each other. */
struct items {
    struct datatype *primitive;
    size_t count;
    size_t width; /* of one, in the file */
};

static bool is_external32(const struct datarep_conversion *conversion)
{
    return conversion->datarep->kind == DATAREP_EXTERNAL32;
}

static size_t width_of(const struct datarep_conversion *conversion, const struct datatype *type)
{
    if (is_external32(conversion))
        return (size_t)type->external_size;
    return (size_t)translation_form(&conversion->translation, type)->size;
}

/* At the end their count is 0. */
static struct items peek(struct datarep_conversion *conversion)
{
    const struct stretch *next = signature_peek(&conversion->signature);
    if (!next)
        return (struct items){0};
    return (struct items){next->type, (size_t)next->count, width_of(conversion, next->type)};
}

int pack_stream_open(struct pack_stream *stream, const struct datarep *datarep, const void *buffer,
                     MPI_Count count, struct datatype *type, struct fault *fault)
{
    *stream = (struct pack_stream){.payload = payload_of_user(buffer, count, type)};
    object_retain(stream->payload.type);
    stream->size = stream->payload.size;
    if (datarep->kind == DATAREP_NATIVE || stream->size == 0)
        return MPI_SUCCESS;

    struct datarep_conversion *conversion = memory_zeroed(1, sizeof *conversion);
    struct mirror *mirror = mirror_of(buffer, count, type);
    mirror_load(mirror);
    *conversion = (struct datarep_conversion){datarep, mirror, mirror_address(mirror, buffer),
                                              .type = object_retain(type)};
    stream->payload = payload_of(conversion->buffer, count, type);
    stream->conversion = conversion;
    signature_begin(&conversion->signature, type, count);
    struct datatype *unit = type->primitive ? type->primitive : type;
    if (!is_external32(conversion) &&
        translation_make(&conversion->translation, datarep, unit, fault))
        return fault->class;
    size_t width = width_of(conversion, unit);
    if (__builtin_mul_overflow(stream->payload.size / (size_t)unit->size, width, &stream->size) ||
        stream->size > PAYLOAD_MAX)
        return fault_set(fault, MPI_ERR_COUNT, "buf would be larger than any file");
    return MPI_SUCCESS;
}

void pack_stream_close(struct pack_stream *stream)
{
    struct datarep_conversion *conversion = stream->conversion;
    object_release(stream->payload.type);
    *stream = (struct pack_stream){0};
    if (!conversion)
        return;
    mirror_destroy(conversion->mirror);
    translation_free(&conversion->translation);
    object_release(conversion->type);
    buffer_free(&conversion->stage);
    signature_end(&conversion->signature);
    free(conversion);
}

/* For items that follow each other at NATIVE. */
static int convert_adjacent(bool writing, struct items items, char *native, char *bytes,
                            struct fault *fault)
{
    if (!writing)
        external32_unpack(items.primitive, native, (MPI_Count)items.count, bytes);
    else if (!external32_pack(items.primitive, native, (MPI_Count)items.count, bytes))
        return fault_set(fault, MPI_ERR_CONVERSION,
                         "a value in buf does not fit: " EXTERNAL32_WIDTHS);
    return MPI_SUCCESS;
}

static int convert_external32(struct pack_stream *stream, bool writing, struct items items,
                              char *bytes, struct fault *fault)
{
    if (!stream->payload.type)
        return convert_adjacent(writing, items, stream->payload.base + stream->moved, bytes, fault);
    char packed[PACKED_SIZE];
    size_t size = (size_t)items.primitive->size;
    struct items some = items;
    for (size_t done = 0; done < items.count; done += some.count) {
        some.count = MIN(items.count - done, PACKED_SIZE / size);
        size_t offset = stream->moved + done * size;
        if (writing)
            payload_read(&stream->payload, offset, packed, some.count * size);
        if (convert_adjacent(writing, some, packed, bytes + done * items.width, fault))
            return fault->class;
        if (!writing)
            payload_write(&stream->payload, offset, packed, some.count * size);
    }
    return MPI_SUCCESS;
}

static int copy_unconverted(struct pack_stream *stream, bool writing, struct items items,
                            char *bytes, struct fault *fault)
{
    if (items.width != (size_t)items.primitive->size)
        return fault_set(fault, MPI_ERR_CONVERSION,
                         "\"%s\" changes a type's extent, but has no conversion function",
                         stream->conversion->datarep->name);
    if (writing)
        payload_read(&stream->payload, stream->moved, bytes, items.count * items.width);
    else
        payload_write(&stream->payload, stream->moved, bytes, items.count * items.width);
    return MPI_SUCCESS;
}

static int convert_items(struct pack_stream *stream, bool writing, struct items items, char *bytes,
                         struct fault *fault)
{
    if (is_external32(stream->conversion))
        return convert_external32(stream, writing, items, bytes, fault);
    return copy_unconverted(stream, writing, items, bytes, fault);
}

static int call_user(const struct datarep_conversion *conversion, struct counted_function converter,
                     MPI_Count count, char *bytes, struct fault *fault)
{
    int code = abi_call_conversion(converter, conversion->buffer, &conversion->type->object, count,
                                   bytes, conversion->position, conversion->datarep->state);
    if (code)
        return fault_set(fault, MPI_ERR_CONVERSION, "a conversion function of \"%s\" returned %d",
                         conversion->datarep->name, code);
    return MPI_SUCCESS;
}

/* Converts as many items as fit in the ROOM at BYTES. Returns how much of it they take. */
static size_t convert(struct pack_stream *stream, bool writing, char *bytes, size_t room,
                      struct fault *fault)
{
    struct datarep_conversion *conversion = stream->conversion;
    const struct datarep *datarep = conversion->datarep;
    struct counted_function converter = writing ? datarep->writer : datarep->reader;
    bool by_user = converter.function != NULL;
    size_t used = 0;
    MPI_Count count = 0;
    for (struct items items; (items = peek(conversion)).count && items.width <= room - used;) {
        if (items.width > 0 && items.count > (room - used) / items.width)
            items.count = (room - used) / items.width;
        if (!by_user && convert_items(stream, writing, items, bytes + used, fault))
            return 0;
        signature_peek(&conversion->signature)->count -= (MPI_Count)items.count;
        stream->moved += items.count * (size_t)items.primitive->size;
        used += items.count * items.width;
        count += (MPI_Count)items.count;
    }
    if (by_user && count > 0 && call_user(conversion, converter, count, bytes, fault))
        return 0;
    conversion->position += count;
    return used;
}

/* Converts at least one item, and otherwise up to SIZE bytes. */
static int refill(struct pack_stream *stream, size_t size, struct fault *fault)
{
    struct datarep_conversion *conversion = stream->conversion;
    size_t room = MAX(peek(conversion).width, size);
    buffer_resize(&conversion->stage, 0);
    char *bytes = buffer_reserve(&conversion->stage, room);
    buffer_resize(&conversion->stage, convert(stream, true, bytes, room, fault));
    conversion->taken = 0;
    return fault->class;
}

bool pack_stream_calls_user(const struct pack_stream *stream)
{
    return stream->conversion && !is_external32(stream->conversion) &&
           stream->moved < stream->payload.size;
}

int pack_stream_take_ahead(struct pack_stream *stream, struct fault *fault)
{
    return refill(stream, stream->size, fault);
}

static size_t take_staged(struct datarep_conversion *conversion, char *to, size_t length)
{
    size_t piece = MIN(conversion->stage.len - conversion->taken, length);
    if (piece > 0)
        memcpy(to, conversion->stage.data + conversion->taken, piece);
    conversion->taken += piece;
    return piece;
}

int pack_stream_take(struct pack_stream *stream, void *to, size_t length, struct fault *fault)
{
    struct datarep_conversion *conversion = stream->conversion;
    if (!conversion) {
        payload_read(&stream->payload, stream->moved, to, length);
        stream->moved += length;
        return MPI_SUCCESS;
    }
    size_t done = take_staged(conversion, to, length);
    if (is_external32(conversion) && done < length)
        done += convert(stream, true, (char *)to + done, length - done, fault);
    size_t ahead = is_external32(conversion) ? 0 : MIN(stream->size, STAGE_SIZE);
    while (done < length && !fault->class && !refill(stream, ahead, fault))
        done += take_staged(conversion, (char *)to + done, length - done);
    return fault->class;
}

int pack_stream_give(struct pack_stream *stream, const void *from, size_t length,
                     struct fault *fault)
{
    if (!stream->conversion) {
        payload_write(&stream->payload, stream->moved, from, length);
        stream->moved += length;
        return MPI_SUCCESS;
    }
    struct buffer *stage = &stream->conversion->stage;
    size_t start = stream->moved;
    size_t done = 0;
    if (is_external32(stream->conversion) && stage->len == 0)
        done = convert(stream, false, (char *)from, length, fault);
    for (size_t piece; done < length && !fault->class; done += piece) {
        piece = MIN(length - done, STAGE_SIZE);
        buffer_append(stage, (struct bytes){(const char *)from + done, piece});
        buffer_drop_front(stage, convert(stream, false, stage->data, stage->len, fault));
    }
    mirror_store_range(stream->conversion->mirror, start, stream->moved - start);
    return fault->class;
}
