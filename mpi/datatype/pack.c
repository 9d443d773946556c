/* MPI_Pack and its kin. Packed data is the bytes of the type map, with no header. */
#include "mpi/api/calls.h"
#include "mpi/datatype/external32.h"
#include "mpi/object/checks.h"

/* The user's buffer of packed data. SIDE is "in" or "out", as in the names of the parameters. */
struct store {
    const void *buffer;
    MPI_Count size;
    MPI_Count *position;
    const char *side;
};

/* Finds the next LENGTH bytes of STORE, and moves its position past them. */
static int claim(struct store store, MPI_Count length, char **bytes)
{
    MPI_Count position = *store.position;
    if (store.size < 0)
        return fail(MPI_ERR_COUNT, "%ssize is %ld", store.side, (long)store.size);
    if (position < 0 || position > store.size)
        return fail(MPI_ERR_ARG, "position is %ld, but %ssize is %ld", (long)position, store.side,
                    (long)store.size);
    if (length > 0 && !store.buffer)
        return fail(MPI_ERR_BUFFER, "%sbuf is NULL", store.side);
    if (length > store.size - position)
        return fail(MPI_ERR_TRUNCATE, "the data has %ld bytes, but %sbuf has %ld after position",
                    (long)length, store.side, (long)(store.size - position));
    *bytes = address_add(store.buffer, position);
    *store.position += length;
    return MPI_SUCCESS;
}

static int size_of(MPI_Count count, MPI_Count element_size, MPI_Count *size)
{
    if (__builtin_mul_overflow(count, element_size, size))
        return fail(MPI_ERR_COUNT, "incount is %ld, whose bytes overflow", (long)count);
    return MPI_SUCCESS;
}

int mpi_pack(const void *inbuf, MPI_Count incount, struct datatype *datatype, void *outbuf,
             MPI_Count outsize, MPI_Count *position, struct comm *comm UNUSED)
{
    struct payload payload = payload_of(inbuf, incount, datatype);
    char *bytes;
    int code =
        claim((struct store){outbuf, outsize, position, "out"}, (MPI_Count)payload.size, &bytes);
    if (!code)
        payload_read(&payload, 0, bytes, payload.size);
    return code;
}

int mpi_unpack(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
               MPI_Count outcount, struct datatype *datatype, struct comm *comm UNUSED)
{
    struct payload payload = payload_of(outbuf, outcount, datatype);
    char *bytes;
    int code =
        claim((struct store){inbuf, insize, position, "in"}, (MPI_Count)payload.size, &bytes);
    if (!code)
        payload_write(&payload, 0, bytes, payload.size);
    return code;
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

int mpi_pack_external(const char *datarep, const void *inbuf, MPI_Count incount,
                      struct datatype *datatype, void *outbuf, MPI_Count outsize,
                      MPI_Count *position)
{
    struct store store = {outbuf, outsize, position, "out"};
    char *bytes;
    int code = check_datarep(datarep);
    if (!code)
        code = claim(store, incount * datatype->external_size, &bytes);
    if (!code && !external32_pack(datatype, inbuf, incount, bytes))
        return fail(MPI_ERR_CONVERSION, "a value in inbuf does not fit: " EXTERNAL32_WIDTHS);
    return code;
}

int mpi_unpack_external(const char *datarep, const void *inbuf, MPI_Count insize,
                        MPI_Count *position, void *outbuf, MPI_Count outcount,
                        struct datatype *datatype)
{
    struct store store = {inbuf, insize, position, "in"};
    char *bytes;
    int code = check_datarep(datarep);
    if (!code)
        code = claim(store, outcount * datatype->external_size, &bytes);
    if (!code)
        external32_unpack(datatype, outbuf, outcount, bytes);
    return code;
}

int mpi_pack_external_size(const char *datarep, MPI_Count incount, struct datatype *datatype,
                           MPI_Count *size)
{
    int code = check_datarep(datarep);
    return code ? code : size_of(incount, datatype->external_size, size);
}
