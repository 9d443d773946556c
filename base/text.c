#include "base/text.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

char *text_copy(const char *text)
{
    return memory_check(strdup(text));
}

char *text_from_bytes(struct bytes bytes)
{
    return memory_check(strndup(bytes.len ? bytes.data : "", bytes.len));
}

char *text_lower(const char *text)
{
    char *lower = text_copy(text);
    for (char *c = lower; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

char *text_format(const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return memory_check(length < 0 ? NULL : text);
}

void text_replace(char **slot, const char *text)
{
    char *copy = text_copy(text);
    free(*slot);
    *slot = copy;
}

bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

bool text_is_among(const char *text, const char *const *list)
{
    while (list && *list && !text_equal(*list, text))
        list++;
    return list && *list;
}

char *text_hex(struct bytes bytes)
{
    struct buffer digits = {0};
    for (size_t i = 0; i < bytes.len; i++)
        buffer_printf(&digits, "%02x", (unsigned char)bytes.data[i]);
    return buffer_take(&digits);
}

char *text_random(size_t bytes, struct error *err)
{
    char random[32];
    if (getrandom(random, bytes, 0) == (ssize_t)bytes)
        return text_hex((struct bytes){random, bytes});
    error_from_errno(err, "cannot get random numbers");
    return NULL;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t len = strlen(prefix);
    return strncmp(text, prefix, len) == 0 ? text + len : NULL;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *text_value_of(const char *entry, const char *name)
{
    const char *rest = text_after(entry, name);
    return rest && *rest == '=' ? rest + 1 : NULL;
}

bool bytes_start_with(struct bytes bytes, const char *prefix)
{
    size_t len = strlen(prefix);
    return bytes.len >= len && memcmp(bytes.data, prefix, len) == 0;
}

bool bytes_contain(struct bytes bytes, const char *part)
{
    return bytes.len > 0 && memmem(bytes.data, bytes.len, part, strlen(part));
}

struct bytes bytes_trim(struct bytes bytes)
{
    while (bytes.len > 0 && isspace((unsigned char)bytes.data[0]))
        bytes = bytes_after(bytes, 1);
    while (bytes.len > 0 && isspace((unsigned char)bytes.data[bytes.len - 1]))
        bytes.len--;
    return bytes;
}

bool bytes_to_number(struct bytes bytes, uint32_t max, uint32_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        if (!isdigit((unsigned char)bytes.data[i]))
            return false;
        value = value * 10 + (uint64_t)(bytes.data[i] - '0');
        if (value > max)
            return false;
    }
    *number = (uint32_t)value;
    return bytes.len > 0;
}

bool text_to_number(const char *text, uint32_t max, uint32_t *number)
{
    return text && bytes_to_number(bytes_of(text), max, number);
}

bool bytes_to_range(struct bytes bytes, uint32_t max, uint32_t *first, uint32_t *last)
{
    struct bytes to = bytes;
    struct bytes from = bytes_split(&to, '-');
    return bytes_to_number(from, max, first) &&
           bytes_to_number(from.len == bytes.len ? from : to, max, last) && *first <= *last;
}

bool text_is_true(const char *text)
{
    static const char *const falsehoods[] = {"",  "0",     "n",       "no",      "off",
                                             "f", "false", "disable", "disabled"};
    for (size_t i = 0; i < COUNT_OF(falsehoods); i++) {
        if (strcasecmp(text, falsehoods[i]) == 0)
            return false;
    }
    return true;
}

const char *text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

struct excerpt text_excerpt(struct bytes bytes)
{
    struct excerpt excerpt = {{0}};
    size_t len = 0;
    bool after_space = false;
    for (size_t i = 0; i < bytes.len; i++) {
        unsigned char c = (unsigned char)bytes.data[i];
        if (isspace(c)) {
            after_space = len > 0;
            continue;
        }
        if (len + 2 + sizeof "..." > sizeof excerpt.text) {
            memcpy(excerpt.text + len, "...", sizeof "...");
            break;
        }
        if (after_space)
            excerpt.text[len++] = ' ';
        after_space = false;
        excerpt.text[len++] = (char)(iscntrl(c) ? '?' : c);
    }
    return excerpt;
}

size_t text_count_items(const char *list)
{
    size_t count = 0;
    for (struct bytes rest = bytes_of(list); rest.len > 0; count++)
        bytes_split(&rest, ',');
    return count;
}
