#include "base/pack.h"

#include "base/text.h"

#include <endian.h>
#include <string.h>

void pack_u32(struct buffer *out, uint32_t value)
{
    uint32_t wire = htobe32(value);
    buffer_append(out, (struct bytes){(const char *)&wire, sizeof wire});
}

void pack_bytes(struct buffer *out, struct bytes bytes)
{
    pack_u32(out, (uint32_t)bytes.len);
    buffer_append(out, bytes);
}

void pack_text(struct buffer *out, const char *text)
{
    if (!text)
        text = "";
    pack_bytes(out, (struct bytes){text, strlen(text) + 1});
}

void pack_strings(struct buffer *out, const struct strings *list)
{
    pack_u32(out, (uint32_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        pack_text(out, list->items[i]);
}

static struct bytes take(struct unpack *in, size_t len)
{
    in->failed |= len > in->rest.len;
    if (in->failed)
        return (struct bytes){"", 0};
    struct bytes taken = {in->rest.data, len};
    in->rest = bytes_after(in->rest, len);
    return taken;
}

uint32_t unpack_u32(struct unpack *in)
{
    uint32_t wire = 0;
    struct bytes taken = take(in, sizeof wire);
    memcpy(&wire, taken.data, taken.len);
    return be32toh(wire);
}

uint32_t unpack_at_most(struct unpack *in, uint32_t max)
{
    uint32_t value = unpack_u32(in);
    in->failed |= value > max;
    return in->failed ? 0 : value;
}

uint32_t unpack_count(struct unpack *in, size_t item_size)
{
    uint32_t count = unpack_u32(in);
    in->failed |= count > in->rest.len / item_size;
    return in->failed ? 0 : count;
}

struct bytes unpack_bytes(struct unpack *in)
{
    return take(in, unpack_u32(in));
}

const char *unpack_text(struct unpack *in)
{
    struct bytes bytes = unpack_bytes(in);
    in->failed |= strnlen(bytes.data, bytes.len) + 1 != bytes.len;
    return in->failed ? "" : bytes.data;
}

char *unpack_optional_text(struct unpack *in)
{
    const char *text = unpack_text(in);
    return *text ? text_copy(text) : NULL;
}

void unpack_strings(struct unpack *in, struct strings *list)
{
    uint32_t count = unpack_count(in, sizeof(uint32_t) + 1);
    for (uint32_t i = 0; i < count && !in->failed; i++)
        strings_add(list, unpack_text(in));
}

bool unpack_finished(const struct unpack *in)
{
    return !in->failed && in->rest.len == 0;
}
