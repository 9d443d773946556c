#include "bootstrap/hosts/textfile.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define JOINERS ",:;="

/* "::" may end an IPv6 address, and a count after it must not become a part of that. */
static bool ends_in_joiner(const struct buffer *text)
{
    bool ends_address = text->len > 1 && strcmp(text->data + text->len - 2, "::") == 0;
    return strchr(JOINERS, text->data[text->len - 1]) && !ends_address;
}

/* Copies LINE without its comment, and without blanks beside JOINERS. */
static void tidy(struct bytes line, struct buffer *out)
{
    line = bytes_split(&line, '#');
    buffer_resize(out, 0);
    buffer_reserve(out, line.len);
    bool after_blank = false;
    for (size_t i = 0; i < line.len; i++) {
        char c = line.data[i];
        if (isspace((unsigned char)c)) {
            after_blank = out->len > 0;
            continue;
        }
        if (after_blank && !strchr(JOINERS, c) && !ends_in_joiner(out))
            buffer_append_char(out, ' ');
        after_blank = false;
        buffer_append_char(out, c);
    }
}

static void trim(struct bytes line, struct buffer *out)
{
    buffer_resize(out, 0);
    buffer_append(out, bytes_trim(bytes_split(&line, '#')));
}

/* Lines end in LF, CRLF or CR. */
static struct bytes next_line(struct bytes *rest)
{
    struct bytes line = {rest->data, 0};
    while (line.len < rest->len && line.data[line.len] != '\n' && line.data[line.len] != '\r')
        line.len++;
    *rest = bytes_after(*rest, line.len);
    if (rest->len > 0 && rest->data[0] == '\r')
        *rest = bytes_after(*rest, 1);
    if (rest->len > 0 && rest->data[0] == '\n')
        *rest = bytes_after(*rest, 1);
    return line;
}

struct bytes textfile_without_mark(struct bytes line)
{
    return bytes_after(line, bytes_start_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
}

int textfile_check(struct bytes text, const char *path, struct error *err)
{
    if (memchr(text.data, '\0', text.len))
        return error_set(err, "%s has NUL bytes, so it is UTF-16 or not text; save it as UTF-8",
                         path);
    return 0;
}

static int parse_lines(struct bytes text, const char *path,
                       void (*copy)(struct bytes line, struct buffer *out),
                       textfile_line_parser *parse, void *context, struct error *err)
{
    if (textfile_check(text, path, err) < 0)
        return -1;
    struct buffer scratch = {0};
    int result = 0;
    for (size_t number = 1; text.len > 0 && result == 0; number++) {
        struct bytes line = next_line(&text);
        if (line.len > TEXTFILE_LINE_MAX) {
            result = error_set(err, "the line is longer than %d MiB", TEXTFILE_LINE_MAX >> 20);
        } else {
            copy(textfile_without_mark(line), &scratch);
            result = scratch.len > 0 ? parse(context, scratch.data, number, err) : 0;
        }
        if (result < 0)
            error_prefix(err, "%s:%zu", path, number);
    }
    buffer_free(&scratch);
    return result;
}

int textfile_parse(struct bytes text, const char *path, textfile_line_parser *parse, void *context,
                   struct error *err)
{
    return parse_lines(text, path, tidy, parse, context, err);
}

int textfile_parse_verbatim(struct bytes text, const char *path, textfile_line_parser *parse,
                            void *context, struct error *err)
{
    return parse_lines(text, path, trim, parse, context, err);
}

int textfile_read(struct buffer *text, const char *path, const char *kind, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(err, "cannot open the %s %s", kind, path);
    for (bool more = true; more && text->len <= TEXTFILE_SIZE_MAX;) {
        char *room = buffer_reserve(text, BUFSIZ);
        size_t got = fread(room, 1, BUFSIZ, file);
        buffer_resize(text, text->len + got);
        more = got == BUFSIZ && !memchr(room, '\0', got);
    }
    int result = 0;
    if (ferror(file))
        result = error_from_errno(err, "cannot read the %s %s", kind, path);
    else if (text->len > TEXTFILE_SIZE_MAX)
        result = error_set(err, "%s is larger than %d MiB, which is the limit for a %s", path,
                           TEXTFILE_SIZE_MAX >> 20, kind);
    fclose(file);
    return result;
}
