/* block_lengths: copies of short blocks, with no call of memcpy. A loop over blocks of one length
 * is compiled once for each class of lengths, so that it looks at the length only before it
 * starts. */
#pragma once

#include "mpi/util/compiler.h"

#include <stdint.h>
#include <string.h>

/* For a constant SIZE. The compiler would not move more than 16 bytes at a time for memcpy. */
HOT void copy_piece(char *to, const char *from, size_t size)
{
    typedef char vector __attribute__((vector_size(32), aligned(1), may_alias));
    if (size < sizeof(vector))
        memcpy(to, from, size);
    if (size >= sizeof(vector))
        ((vector *)to)[0] = ((const vector *)from)[0];
    if (size == 2 * sizeof(vector))
        ((vector *)to)[1] = ((const vector *)from)[1];
}

/* In place of a piece, for code that has AVX-512. No piece is this long. */
#define PIECES_OF_64 128

HOT void copy_pieces_of_64(char *to, const char *from, size_t length)
{
    typedef char vector __attribute__((vector_size(64), aligned(1), may_alias));
    size_t last = length - sizeof(vector);
    for (size_t at = 0; at < last; at += sizeof(vector))
        *(vector *)(to + at) = *(const vector *)(from + at);
    *(vector *)(to + last) = *(const vector *)(from + last);
}

/* PIECE is a constant, and LENGTH is from that to twice that. With a PIECE of 0 it is any, and with
 * PIECES_OF_64 it is at least 64. */
HOT void copy_block(char *to, const char *from, size_t length, size_t piece)
{
    if (piece == 0) {
        memcpy(to, from, length);
        return;
    }
    if (piece == PIECES_OF_64) {
        copy_pieces_of_64(to, from, length);
        return;
    }
    copy_piece(to, from, piece);
    if (!__builtin_constant_p(length) || length > piece)
        copy_piece(to + length - piece, from + length - piece, piece);
}

/* Calls FUNCTION with these arguments, and then a LENGTH that is not 0 and its piece. */
#define WITH_PIECE(length, function, ...)                                                          \
    do {                                                                                           \
        if ((length) <= 16) {                                                                      \
            if ((length) >= 8)                                                                     \
                function(__VA_ARGS__, length, 8);                                                  \
            else if ((length) >= 4)                                                                \
                function(__VA_ARGS__, length, 4);                                                  \
            else if ((length) >= 2)                                                                \
                function(__VA_ARGS__, length, 2);                                                  \
            else                                                                                   \
                function(__VA_ARGS__, 1, 1);                                                       \
        } else if ((length) <= 32) {                                                               \
            function(__VA_ARGS__, length, 16);                                                     \
        } else if ((length) <= 64) {                                                               \
            function(__VA_ARGS__, length, 32);                                                     \
        } else if ((length) <= 128) {                                                              \
            function(__VA_ARGS__, length, 64);                                                     \
        } else {                                                                                   \
            function(__VA_ARGS__, length, 0);                                                      \
        }                                                                                          \
    } while (0)

/* The same for a function with a loop, for which the commonest lengths are constants too. */
#define WITH_LENGTH(length, function, ...)                                                         \
    do {                                                                                           \
        if ((length) == 8)                                                                         \
            function(__VA_ARGS__, 8, 8);                                                           \
        else if ((length) == 4)                                                                    \
            function(__VA_ARGS__, 4, 4);                                                           \
        else if ((length) == 16)                                                                   \
            function(__VA_ARGS__, 16, 16);                                                         \
        else if ((length) == 2)                                                                    \
            function(__VA_ARGS__, 2, 2);                                                           \
        else                                                                                       \
            WITH_PIECE(length, function, __VA_ARGS__);                                             \
    } while (0)
