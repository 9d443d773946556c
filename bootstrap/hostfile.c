#include "bootstrap/hostfile.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\f\v"

static int set_slots(struct host_options *options, const char *value, struct error *err)
{
    if (options->has_slots)
        return error_set(err, "the slots are given twice");
    options->has_slots = true;
    return hostlist_parse_slots(bytes_of(value), &options->slots, err);
}

static int parse_option(char *word, struct host_options *options, struct error *err)
{
    char *value = strchr(word, '=');
    if (!value && isdigit((unsigned char)word[0]) && !strchr(word, '.'))
        return set_slots(options, word, err);
    if (!value)
        return error_set(err, "cannot tell what '%s' means; put each host on a line of its own",
                         text_excerpt(bytes_of(word)).text);
    *value++ = '\0';
    if (strcasecmp(word, "slots") == 0 || strcasecmp(word, "cpu") == 0)
        return set_slots(options, value, err);
    if (strcasecmp(word, "max_slots") == 0 || strcasecmp(word, "max-slots") == 0)
        return hostlist_parse_slots(bytes_of(value), &options->max_slots, err);
    if (strcasecmp(word, "user") == 0) {
        options->user = value;
        return 0;
    }
    if (strcasecmp(word, "ifhn") == 0) /* the address of a channel that we do not have */
        return 0;
    return error_set(err, "unknown setting '%s'; known are slots, max_slots and user",
                     text_excerpt(bytes_of(word)).text);
}

static bool is_blank(char c)
{
    return strchr(BLANKS, c);
}

/* Copies LINE without its comment, and without blanks beside ',', ':' and '='. */
static void tidy(struct bytes line, struct buffer *out)
{
    line = bytes_split(&line, '#');
    buffer_resize(out, 0);
    buffer_reserve(out, line.len);
    bool after_blank = false;
    for (size_t i = 0; i < line.len; i++) {
        char c = line.data[i];
        if (is_blank(c)) {
            after_blank = out->len > 0;
            continue;
        }
        if (after_blank && !strchr(",:=", c) && !strchr(",:=", out->data[out->len - 1]))
            buffer_append_char(out, ' ');
        after_blank = false;
        buffer_append_char(out, c);
    }
}

static int parse_line(struct hostlist *list, struct bytes line, struct buffer *scratch,
                      struct error *err)
{
    if (line.len > HOSTFILE_LINE_MAX)
        return error_set(err, "the line is longer than %d MiB", HOSTFILE_LINE_MAX >> 20);
    /* Not only on the first line: files that each have a mark get joined. */
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (line.len >= mark && memcmp(line.data, BYTE_ORDER_MARK, mark) == 0)
        line = bytes_after(line, mark);
    tidy(line, scratch);

    char *rest = scratch->data;
    const char *hosts = strsep(&rest, " ");
    struct host_options options = {0};
    while (rest) {
        if (parse_option(strsep(&rest, " "), &options, err) < 0)
            return -1;
    }
    if (options.has_slots && options.max_slots && options.slots > options.max_slots)
        return error_set(err, "slots is above max_slots");
    return hostlist_add(list, bytes_of(hosts), options, err);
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

int hostfile_parse(struct hostlist *list, struct bytes text, const char *path, struct error *err)
{
    if (memchr(text.data, '\0', text.len))
        return error_set(err, "%s has NUL bytes, so it is UTF-16 or not text; save it as UTF-8",
                         path);
    struct buffer scratch = {0};
    int result = 0;
    for (size_t number = 1; text.len > 0 && result == 0; number++) {
        if (parse_line(list, next_line(&text), &scratch, err) < 0)
            result = error_prefix(err, "%s:%zu", path, number);
    }
    buffer_free(&scratch);
    if (result == 0 && list->count == 0)
        return error_set(err, "%s names no host with a slot", path);
    return result;
}

int hostfile_read(struct hostlist *list, const char *path, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(err, "cannot open the hostfile %s", path);
    struct buffer text = {0};
    for (bool more = true; more && text.len <= HOSTFILE_SIZE_MAX;) {
        char *room = buffer_reserve(&text, BUFSIZ);
        size_t got = fread(room, 1, BUFSIZ, file);
        buffer_resize(&text, text.len + got);
        more = got == BUFSIZ && !memchr(room, '\0', got);
    }
    int result;
    if (ferror(file))
        result = error_from_errno(err, "cannot read the hostfile %s", path);
    else if (text.len > HOSTFILE_SIZE_MAX)
        result = error_set(err, "%s is larger than %d MiB, which is the limit for a hostfile", path,
                           HOSTFILE_SIZE_MAX >> 20);
    else
        result = hostfile_parse(list, buffer_bytes(&text), path, err);
    fclose(file);
    buffer_free(&text);
    return result;
}
