#include "base/buffer.h"

#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SMALLEST_CAPACITY = 128,
    READ_SIZE = 4096,
};

struct bytes bytes_of(const char *text)
{
    return (struct bytes){text, strlen(text)};
}

struct bytes bytes_after(struct bytes bytes, size_t skipped)
{
    return skipped ? (struct bytes){bytes.data + skipped, bytes.len - skipped} : bytes;
}

bool bytes_equal(struct bytes a, struct bytes b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

struct bytes bytes_split(struct bytes *rest, char separator)
{
    const char *end = rest->len ? memchr(rest->data, separator, rest->len) : NULL;
    struct bytes head = {rest->data, end ? (size_t)(end - rest->data) : rest->len};
    *rest = bytes_after(*rest, end ? head.len + 1 : head.len);
    return head;
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t needed = buffer->len + size + 1;
    if (!buffer->data || needed > buffer->capacity) {
        size_t doubled = buffer->capacity ? 2 * buffer->capacity : SMALLEST_CAPACITY;
        buffer->capacity = needed > doubled ? needed : doubled;
        buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
        buffer->data[buffer->len] = '\0';
    }
    return buffer->data + buffer->len;
}

void buffer_resize(struct buffer *buffer, size_t len)
{
    buffer->len = len;
    if (buffer->data)
        buffer->data[len] = '\0';
}

void buffer_append(struct buffer *buffer, struct bytes bytes)
{
    if (bytes.len == 0)
        return;
    memcpy(buffer_reserve(buffer, bytes.len), bytes.data, bytes.len);
    buffer_resize(buffer, buffer->len + bytes.len);
}

void buffer_append_char(struct buffer *buffer, char c)
{
    buffer_append(buffer, (struct bytes){&c, 1});
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(buffer, format, args);
    va_end(args);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    /* Most texts fit in the room that is there; the others tell us how much they need. */
    for (size_t wanted = 0;;) {
        char *room = buffer_reserve(buffer, wanted);
        size_t size = buffer->capacity - buffer->len;
        va_list args;
        va_copy(args, arguments);
        wanted = (size_t)vsnprintf(room, size, format, args);
        va_end(args);
        if (wanted < size) {
            buffer->len += wanted;
            return;
        }
    }
}

void buffer_read_all(struct buffer *buffer, int fd)
{
    for (ssize_t got; (got = read(fd, buffer_reserve(buffer, READ_SIZE), READ_SIZE)) > 0;)
        buffer_resize(buffer, buffer->len + (size_t)got);
}

void buffer_drop_front(struct buffer *buffer, size_t count)
{
    if (count == 0)
        return;
    memmove(buffer->data, buffer->data + count, buffer->len - count);
    buffer_resize(buffer, buffer->len - count);
}

struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){buffer_text(buffer), buffer->len};
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

char *buffer_take(struct buffer *buffer)
{
    char *data = memory_resize(buffer->data, buffer->len + 1, 1);
    data[buffer->len] = '\0';
    *buffer = (struct buffer){0};
    return data;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
