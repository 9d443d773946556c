/* buffer: bytes that are borrowed, and bytes that are owned and grow. */
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct bytes {
    const char *data;
    size_t len;
};

/* What a decoder made of the bytes that have arrived so far. */
enum decode {
    DECODE_OK,
    DECODE_NEED_MORE,
    DECODE_MALFORMED,
};

struct bytes bytes_of(const char *text);
struct bytes bytes_after(struct bytes bytes, size_t skipped);
bool bytes_equal(struct bytes a, struct bytes b);

/* Returns what precedes the first SEPARATOR, or everything, and leaves *REST after it. */
struct bytes bytes_split(struct bytes *rest, char separator);

/* Starts zeroed. A NUL follows the contents, so that text in it is a C string. */
struct buffer {
    char *data;
    size_t len;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, struct bytes bytes);
void buffer_append_char(struct buffer *buffer, char c);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments);

/* Appends what FD gives until its end, or an error. */
void buffer_read_all(struct buffer *buffer, int fd);

/* Returns room for SIZE more bytes; buffer_resize then says how many were written. */
char *buffer_reserve(struct buffer *buffer, size_t size);

/* LEN lies within the contents or the reserved room. */
void buffer_resize(struct buffer *buffer, size_t len);
void buffer_drop_front(struct buffer *buffer, size_t count);

struct bytes buffer_bytes(const struct buffer *buffer);
const char *buffer_text(const struct buffer *buffer);

/* Hands the contents to the caller, who frees them, and leaves the buffer empty. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
