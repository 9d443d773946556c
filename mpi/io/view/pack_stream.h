/* pack_stream: the user's buffer as the bytes that it is in the file, taken or given in order and
 * in pieces of any length. It packs and converts, a bounded amount at a time. */
#pragma once

#include "mpi/io/view/datarep.h"

struct pack_stream {
    size_t size; /* in the file */
    struct payload payload;
    size_t moved;                          /* how much of the payload */
    struct datarep_conversion *conversion; /* NULL if the representation is native */
};

/* Retains TYPE. Needs pack_stream_close, also after a failure; a zeroed pack stream accepts that
 * too. */
int pack_stream_open(struct pack_stream *stream, const struct datarep *datarep, const void *buffer,
                     MPI_Count count, struct datatype *type, struct fault *fault);
void pack_stream_close(struct pack_stream *stream);

/* Whether the bytes lie at payload.base just as in the file. */
static inline bool pack_stream_is_plain(const struct pack_stream *stream)
{
    return !stream->payload.type && !stream->conversion;
}

/* Whether to take or to give may still call the user's conversion functions. */
bool pack_stream_calls_user(const struct pack_stream *stream);

/* Converts all of a stream that has a conversion now, and keeps the bytes for pack_stream_take. */
int pack_stream_take_ahead(struct pack_stream *stream, struct fault *fault);

int pack_stream_take(struct pack_stream *stream, void *to, size_t length, struct fault *fault);

/* The bytes of an incomplete item wait for the next call. */
int pack_stream_give(struct pack_stream *stream, const void *from, size_t length,
                     struct fault *fault);
