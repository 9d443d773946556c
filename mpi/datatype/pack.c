/* MPI_Pack, MPI_Unpack and their external32 forms. Packed data is the bytes of the type map, with
 * no header. */
#include "mpi/api/calls.h"
#include "mpi/datatype/external32.h"
#include "mpi/datatype/mirror.h"
#include "mpi/datatype/small_copy.h"
#include "mpi/object/checks.h"

/* The user's buffer of packed data. SIDE is "in" or "out", as in the names of the parameters. */
struct packed_buffer {
    const void *buffer;
    MPI_Count size;
    MPI_Count *position;
    const char *side;
};

/* Finds the next LENGTH bytes of PACKED, and moves its position past them. */
HOT int claim(struct packed_buffer packed, MPI_Count length, char **bytes)
{
    MPI_Count position = *packed.position;
    if (packed.size < 0)
        return fail(MPI_ERR_COUNT, "%ssize is %ld", packed.side, (long)packed.size);
    if (position < 0 || position > packed.size)
        return fail(MPI_ERR_ARG, "position is %ld, but %ssize is %ld", (long)position, packed.side,
                    (long)packed.size);
    if (length > 0 && !packed.buffer)
        return fail(MPI_ERR_BUFFER, "%sbuf is NULL", packed.side);
    if (length > packed.size - position)
        return fail(MPI_ERR_TRUNCATE, "the data has %ld bytes, but %sbuf has %ld after position",
                    (long)length, packed.side, (long)(packed.size - position));
    *bytes = address_add(packed.buffer, position);
    *packed.position += length;
    return MPI_SUCCESS;
}

static int size_of(MPI_Count count, MPI_Count element_size, MPI_Count *size)
{
    if (__builtin_mul_overflow(count, element_size, size))
        return fail(MPI_ERR_COUNT, "incount is %ld, whose bytes overflow", (long)count);
    return MPI_SUCCESS;
}

NOT_INLINED static void copy_anywhere(struct payload to, struct payload from)
{
    to = payload_locate(to);
    from = payload_locate(from);
    payload_copy(&to, &from);
}

int mpi_pack(const void *inbuf, MPI_Count incount, struct datatype *datatype, void *outbuf,
             MPI_Count outsize, MPI_Count *position, struct comm *comm UNUSED)
{
    struct payload payload = payload_of(inbuf, incount, datatype);
    char *bytes;
    int code = claim((struct packed_buffer){outbuf, outsize, position, "out"},
                     (MPI_Count)payload.size, &bytes);
    if (code)
        return code;
    if (device_may_be_in_use())
        copy_anywhere(payload_bytes(bytes, payload.size), payload);
    else if (!payload.type && payload.size <= SMALL_COPY_MAX)
        copy_small(bytes, payload.base, payload.size);
    else
        payload_read(&payload, 0, bytes, payload.size);
    return MPI_SUCCESS;
}

int mpi_unpack(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
               MPI_Count outcount, struct datatype *datatype, struct comm *comm UNUSED)
{
    struct payload payload = payload_of(outbuf, outcount, datatype);
    char *bytes;
    int code = claim((struct packed_buffer){inbuf, insize, position, "in"}, (MPI_Count)payload.size,
                     &bytes);
    if (code)
        return code;
    if (device_may_be_in_use())
        copy_anywhere(payload, payload_bytes(bytes, payload.size));
    else if (!payload.type && payload.size <= SMALL_COPY_MAX)
        copy_small(payload.base, bytes, payload.size);
    else
        payload_write(&payload, 0, bytes, payload.size);
    return MPI_SUCCESS;
}

int mpi_pack_size(MPI_Count incount, struct datatype *datatype, struct comm *comm UNUSED,
                  MPI_Count *size)
{
    return size_of(incount, datatype->size, size);
}

static int check_datarep(const char *datarep)
{
    if (strcmp(datarep, "external32") != 0)
        return fail(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is not \"external32\"");
    return MPI_SUCCESS;
}

/* Between the user's COUNT of TYPE and their external form. False if a value does not fit. */
static bool convert(bool packs, const void *buffer, MPI_Count count, struct datatype *type,
                    char *bytes)
{
    struct mirror *native = mirror_of(buffer, count, type);
    struct mirror *external =
        mirror_of(bytes, count * type->external_size, datatype_named(MPI_BYTE));
    bool fits = true;
    mirror_load(packs ? native : external);
    if (packs)
        fits = external32_pack(type, mirror_address(native, buffer), count,
                               mirror_address(external, bytes));
    else
        external32_unpack(type, mirror_address(native, buffer), count,
                          mirror_address(external, bytes));
    mirror_store(packs ? external : native);
    mirror_destroy(native);
    mirror_destroy(external);
    return fits;
}

int mpi_pack_external(const char *datarep, const void *inbuf, MPI_Count incount,
                      struct datatype *datatype, void *outbuf, MPI_Count outsize,
                      MPI_Count *position)
{
    struct packed_buffer packed = {outbuf, outsize, position, "out"};
    char *bytes;
    int code = check_datarep(datarep);
    if (!code)
        code = claim(packed, incount * datatype->external_size, &bytes);
    if (!code && !convert(true, inbuf, incount, datatype, bytes))
        return fail(MPI_ERR_CONVERSION, "a value in inbuf does not fit: " EXTERNAL32_WIDTHS);
    return code;
}

int mpi_unpack_external(const char *datarep, const void *inbuf, MPI_Count insize,
                        MPI_Count *position, void *outbuf, MPI_Count outcount,
                        struct datatype *datatype)
{
    struct packed_buffer packed = {inbuf, insize, position, "in"};
    char *bytes;
    int code = check_datarep(datarep);
    if (!code)
        code = claim(packed, outcount * datatype->external_size, &bytes);
    if (!code)
        convert(false, outbuf, outcount, datatype, bytes);
    return code;
}

int mpi_pack_external_size(const char *datarep, MPI_Count incount, struct datatype *datatype,
                           MPI_Count *size)
{
    int code = check_datarep(datarep);
    return code ? code : size_of(incount, datatype->external_size, size);
}
