#include "tests/unit/check.h"

void check_bytes(struct bytes actual, struct bytes expected, const char *file, int line)
{
    if (bytes_equal(actual, expected))
        return;
    print_error("got %zu bytes '%s', expected %zu bytes '%s'\n", actual.len,
                text_excerpt(actual).text, expected.len, text_excerpt(expected).text);
    _fail(file, line);
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("'%s' does not contain '%s'\n", text, part);
    _fail(file, line);
}

void check_strings(const struct strings *list, const char *expected, const char *file, int line)
{
    struct buffer joined = {0};
    for (size_t i = 0; i < list->count; i++)
        buffer_printf(&joined, "%s%s", i ? "|" : "", list->items[i]);
    check_drained(&joined, expected, file, line);
}

void check_drained(struct buffer *buffer, const char *expected, const char *file, int line)
{
    check_bytes(buffer_bytes(buffer), bytes_of(expected), file, line);
    buffer_free(buffer);
}

void append_repeated(struct buffer *out, char c, size_t count)
{
    memset(buffer_reserve(out, count), c, count);
    buffer_resize(out, out->len + count);
}

void append_words(struct strings *list, const char *text)
{
    for (struct bytes rest = bytes_of(text); rest.len > 0;)
        strings_adopt(list, text_from_bytes(bytes_split(&rest, ' ')));
}
