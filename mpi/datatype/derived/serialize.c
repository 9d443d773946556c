/* A serialised type is 64-bit words: the number of derived types, each of those after the ones that
 * it uses, and a reference to the type itself. A reference is the handle of a named type, or the
 * negated position, from 1, of a derived one. */
#include "mpi/datatype/derived/serialize.h"

#include "base/memory.h"
#include "base/table.h"
#include "mpi/datatype/derived/derived.h"
#include "mpi/datatype/predefined.h"

#include <stdlib.h>

/* It is followed by the lengths and the displacements, if it has them, and by its references. */
struct type_header {
    struct bounds bounds;
    MPI_Count count;
    MPI_Count length;
    MPI_Count first;
    MPI_Count stride;
    MPI_Count unit;
    MPI_Count has_lengths;
    MPI_Count has_displacements;
    MPI_Count has_types;
};

struct type_writer {
    struct buffer *out;
    struct table positions; /* from a type's address to a number */
    MPI_Count count;
};

static void write_words(struct type_writer *writer, const MPI_Count *words, MPI_Count count)
{
    if (words)
        buffer_append(writer->out,
                      (struct bytes){(const char *)words, (size_t)count * sizeof *words});
}

static void write_reference(struct type_writer *writer, const struct datatype *type)
{
    const MPI_Count *position = table_get(&writer->positions, KEY_OF(type));
    MPI_Count reference = position ? -*position : predefined_named_like(type)->object.handle;
    write_words(writer, &reference, 1);
}

static bool is_written(const struct datatype *type, void *state)
{
    const struct type_writer *writer = state;
    return !type->object.destroy || table_get(&writer->positions, KEY_OF(type));
}

static void write_type(struct datatype *type, void *state)
{
    struct type_writer *writer = state;
    const struct type_blocks *blocks = type->blocks;
    struct type_header header = {
        .bounds = {type->lb, type->extent},
        .count = blocks->count,
        .length = blocks->length,
        .first = blocks->first,
        .stride = blocks->stride,
        .unit = blocks->unit,
        .has_lengths = blocks->lengths != NULL,
        .has_displacements = blocks->displacements != NULL,
        .has_types = blocks->types != NULL,
    };
    buffer_append(writer->out, (struct bytes){(const char *)&header, sizeof header});
    write_words(writer, blocks->lengths, blocks->count);
    write_words(writer, blocks->displacements, blocks->count);
    for (MPI_Count i = 0; i < blocks_type_count(blocks); i++)
        write_reference(writer, blocks_type(blocks, i));
    MPI_Count *position = memory_zeroed(1, sizeof *position);
    *position = ++writer->count;
    table_put(&writer->positions, KEY_OF(type), position);
}

void serialized_type_append(struct buffer *out, struct datatype *type)
{
    struct type_writer writer = {.out = out};
    size_t start = out->len;
    write_words(&writer, &writer.count, 1);
    blocks_visit(type, &(struct block_visitor){is_written, write_type, &writer});
    write_reference(&writer, type);
    memcpy(out->data + start, &writer.count, sizeof writer.count);
    table_free(&writer.positions, free);
}

/* After bad input `failed` stays set, and what is read is zero. */
struct type_reader {
    struct bytes rest;
    bool failed;
    struct datatype **types;
    MPI_Count count;
};

static void read_bytes(struct type_reader *reader, void *to, size_t size)
{
    reader->failed |= reader->rest.len < size;
    if (reader->failed) {
        memset(to, 0, size);
        return;
    }
    memcpy(to, reader->rest.data, size);
    reader->rest = bytes_after(reader->rest, size);
}

static struct datatype *read_reference(struct type_reader *reader)
{
    MPI_Count reference;
    read_bytes(reader, &reference, sizeof reference);
    struct datatype *type = NULL;
    if (reference < 0 && reference >= -reader->count)
        type = reader->types[-reference - 1];
    else if (reference > 0 && reference < OBJECT_CREATED)
        type = object_find(OBJECT_DATATYPE, (uint32_t)reference);
    reader->failed |= !type;
    return type;
}

/* The caller frees the result. */
static MPI_Count *read_array(struct type_reader *reader, MPI_Count count)
{
    MPI_Count *words = memory_resize(NULL, (size_t)count, sizeof *words);
    read_bytes(reader, words, (size_t)count * sizeof *words);
    return words;
}

static bool is_valid(const struct type_header *header, size_t bytes_left)
{
    if (header->count < 0 || header->length < 0)
        return false;
    if (header->has_displacements)
        return (size_t)header->count <= bytes_left / sizeof(MPI_Count);
    return !header->has_lengths && !header->has_types;
}

static struct datatype *read_type(struct type_reader *reader)
{
    struct type_header header;
    read_bytes(reader, &header, sizeof header);
    if (reader->failed || !is_valid(&header, reader->rest.len))
        return NULL;
    MPI_Count *lengths = header.has_lengths ? read_array(reader, header.count) : NULL;
    for (MPI_Count i = 0; lengths && i < header.count; i++)
        reader->failed |= lengths[i] < 0;
    MPI_Count *displacements = header.has_displacements ? read_array(reader, header.count) : NULL;
    struct datatype **types =
        header.has_types ? memory_zeroed((size_t)header.count, sizeof *types) : NULL;
    for (MPI_Count i = 0; types && i < header.count; i++)
        types[i] = read_reference(reader);
    struct type_blocks blocks = {
        .count = header.count,
        .lengths = lengths,
        .length = header.length,
        .displacements = displacements,
        .first = header.first,
        .stride = header.stride,
        .types = types,
        .type = types ? NULL : read_reference(reader),
        .unit = header.unit,
    };
    struct datatype *type = NULL;
    if (!reader->failed)
        datatype_create(&blocks, &header.bounds, &type);
    free(lengths);
    free(displacements);
    free(types);
    return type;
}

struct datatype *serialized_type_open(struct bytes bytes)
{
    struct type_reader reader = {.rest = bytes};
    MPI_Count count;
    read_bytes(&reader, &count, sizeof count);
    while (!reader.failed && reader.count < count) {
        struct datatype *type = read_type(&reader);
        reader.failed |= !type;
        reader.types = memory_grow(reader.types, (size_t)reader.count, sizeof *reader.types);
        reader.types[reader.count++] = type;
    }
    struct datatype *type = read_reference(&reader);
    if (reader.failed || reader.rest.len > 0)
        type = NULL;
    if (type)
        datatype_commit(object_retain(type));
    for (MPI_Count i = 0; i < reader.count; i++)
        object_release(reader.types[i]);
    free(reader.types);
    return type;
}
