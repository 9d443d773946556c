/* pack: numbers, bytes and strings in a form that is the same on every machine.
 * A number is four bytes, most significant first. Bytes follow their count. A string is its
 * bytes with the final NUL, so that a reader can point into the input. */
#pragma once

#include "base/buffer.h"
#include "base/strings.h"

#include <stdint.h>

void pack_u32(struct buffer *out, uint32_t value);
void pack_bytes(struct buffer *out, struct bytes bytes);
void pack_text(struct buffer *out, const char *text); /* NULL packs as "" */
void pack_strings(struct buffer *out, const struct strings *list);

/* After bad input `failed` stays set and every read gives zero or empty, so a decoder reads
 * all of its fields and checks once. Results point into the input. */
struct unpack {
    struct bytes rest;
    bool failed;
};

uint32_t unpack_u32(struct unpack *in);
uint32_t unpack_at_most(struct unpack *in, uint32_t max);

/* Reads the length of a list, and fails if that many items of ITEM_SIZE cannot follow. */
uint32_t unpack_count(struct unpack *in, size_t item_size);

struct bytes unpack_bytes(struct unpack *in);
const char *unpack_text(struct unpack *in);

/* These two copy. The first gives NULL for "". */
char *unpack_optional_text(struct unpack *in);
void unpack_strings(struct unpack *in, struct strings *list);

/* True if the input was sound and all of it was read. */
bool unpack_finished(const struct unpack *in);
