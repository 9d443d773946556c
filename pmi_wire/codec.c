#include "pmi_wire/codec.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define BLOCK_START "mcmd="
#define BLOCK_END "\nendcmd\n"

enum {
    LENGTH_WIDTH = 6
};

static bool is_among(struct bytes key, const char *const *names)
{
    for (; *names; names++) {
        if (key.data[0] != **names)
            continue;
        if (bytes_equal(key, bytes_of(*names)) || pmi_key_is_numbered(key, *names))
            return true;
    }
    return false;
}

/* Clients send a separator inside a user's text as it is, so such a value ends only at a key
 * that can follow it. Returns those keys, or NULL if the value of KEY is no such text. */
static const char *const *keys_that_end(struct bytes key)
{
    static const char *const plain_texts[] = {"value", "service", "name", "port", "message", NULL};
    /* Hydra 4 replies "port=... info=ok". */
    static const char *const after_plain[] = {
        "kvsname", "key", "port", "service", "exitcode", "thrid", "infokeycount", "info", NULL,
    };
    static const char *const spawn_texts[] = {"arg", "argv", "infoval", "info_val_", NULL};
    static const char *const after_spawn[] = {
        "arg",  "argcnt",       "preput_num", "info_num", "info_key_", "totspawns", "spawnssofar",
        "argv", "infokeycount", "infokey",    "subcmd",   "thrid",     NULL,
    };
    /* Hydra 4 replies "msg=success value=...". */
    static const char *const after_msg[] = {
        "value", "kvsname", "key", "port", "service", "exitcode", "thrid", "infokeycount", NULL,
    };
    if (bytes_equal(key, bytes_of("msg")))
        return after_msg;
    if (is_among(key, plain_texts))
        return after_plain;
    return is_among(key, spawn_texts) ? after_spawn : NULL;
}

/* Parses fields that SEPARATOR divides and that have no escapes. */
static bool parse_raw(struct bytes text, char separator, struct pmi_command *command)
{
    const char *const *next_keys = NULL;
    for (bool more = true; more;) {
        size_t left = text.len;
        struct bytes piece = bytes_split(&text, separator);
        more = piece.len < left;
        struct bytes value = piece;
        struct bytes key = bytes_split(&value, '=');
        bool has_key = key.len > 0 && key.len < piece.len;
        if (has_key && (!next_keys || is_among(key, next_keys))) {
            pmi_command_add(command, key, value);
            next_keys = keys_that_end(key);
        } else if (command->fields.len == 0) {
            return false;
        } else if (next_keys || piece.len > 0) {
            pmi_command_extend(command, separator, piece);
        }
    }
    return true;
}

static bool parse_escaped(struct bytes text, struct pmi_command *command)
{
    while (text.len > 0) {
        size_t left = text.len;
        struct bytes key = bytes_split(&text, '=');
        if (key.len == 0 || key.len == left || memchr(key.data, ';', key.len))
            return false;
        pmi_command_add(command, key, bytes_split(&text, ';'));
        while (text.len > 0 && text.data[0] == ';') {
            text = bytes_after(text, 1);
            pmi_command_extend(command, ';', bytes_split(&text, ';'));
        }
    }
    return true;
}

static enum decode refuse(struct bytes text, struct error *err)
{
    text.len = MIN(text.len, 80);
    error_set(err, "'%s' is not a PMI request", text_excerpt(text).text);
    return DECODE_MALFORMED;
}

/* Whether TEXT, of which more may arrive, starts with PREFIX. */
static bool may_start_with(struct bytes text, const char *prefix)
{
    return memcmp(text.data, prefix, MIN(text.len, strlen(prefix))) == 0;
}

static enum decode decode_pmi1(struct pmi_decoder *decoder, struct bytes in,
                               struct pmi_command *command, size_t *used, struct error *err)
{
    if (!may_start_with(in, "cmd=") && !may_start_with(in, BLOCK_START))
        return refuse(in, err);
    bool is_block = bytes_start_with(in, BLOCK_START);
    struct bytes ending = bytes_of(is_block ? BLOCK_END : "\n");

    size_t window = MIN(in.len, PMI_REQUEST_MAX);
    size_t from = decoder->scanned - MIN(decoder->scanned, ending.len);
    const char *end = memmem(in.data + from, window - from, ending.data, ending.len);
    decoder->scanned = end ? 0 : window;
    if (!end && window == PMI_REQUEST_MAX) {
        error_set(err, "it is longer than %d MiB, which is the limit", PMI_REQUEST_MAX >> 20);
        return DECODE_MALFORMED;
    }
    if (!end)
        return DECODE_NEED_MORE;

    struct bytes text = {in.data, (size_t)(end - in.data)};
    *used = text.len + ending.len;
    while (!is_block && text.data[text.len - 1] == ' ')
        text.len--;
    if (memchr(text.data, '\0', text.len) || !parse_raw(text, is_block ? '\n' : ' ', command))
        return refuse(text, err);
    return DECODE_OK;
}

static bool parse_length(struct bytes digits, uint32_t *length)
{
    while (digits.len > 0 && digits.data[0] == ' ')
        digits = bytes_after(digits, 1);
    while (digits.len > 0 && digits.data[digits.len - 1] == ' ')
        digits.len--;
    return bytes_to_number(digits, PMI2_BODY_MAX, length);
}

static enum decode decode_pmi2(struct pmi_decoder *decoder, struct bytes in,
                               struct pmi_command *command, size_t *used, struct error *err)
{
    if (in.len < LENGTH_WIDTH)
        return DECODE_NEED_MORE;
    uint32_t length;
    struct bytes body = bytes_after(in, LENGTH_WIDTH);
    if (!parse_length((struct bytes){in.data, LENGTH_WIDTH}, &length) ||
        !may_start_with(body, "cmd="))
        return refuse(in, err);
    if (body.len < length)
        return DECODE_NEED_MORE;
    body.len = length;
    *used = LENGTH_WIDTH + length;
    if (decoder->dialect == PMI_2_UNKNOWN)
        decoder->dialect = in.data[0] == ' ' ? PMI_2_MPICH : PMI_2_SLURM;

    if (!bytes_start_with(body, "cmd=") || body.data[length - 1] != ';' ||
        memchr(body.data, '\0', length))
        return refuse(in, err);
    bool parsed = decoder->dialect == PMI_2_SLURM
                      ? parse_escaped(body, command)
                      : parse_raw((struct bytes){body.data, length - 1}, ';', command);
    return parsed ? DECODE_OK : refuse(in, err);
}

enum decode pmi_decode(struct pmi_decoder *decoder, struct bytes in, struct pmi_command *command,
                       size_t *used, struct error *err)
{
    pmi_command_clear(command);
    if (in.len == 0)
        return DECODE_NEED_MORE;
    if (decoder->dialect == PMI_1)
        return decode_pmi1(decoder, in, command, used, err);
    return decode_pmi2(decoder, in, command, used, err);
}

bool pmi_can_carry(enum pmi_dialect dialect, const char *value)
{
    if (dialect == PMI_2_SLURM)
        return true;
    return *value && !strpbrk(value, dialect == PMI_1 ? " \n" : ";");
}

static void encode_pmi1(const struct pmi_command *command, struct buffer *out)
{
    for (struct pmi_field field = {0}; pmi_command_next(command, &field);) {
        buffer_append(out, bytes_of(field.key));
        buffer_append_char(out, '=');
        buffer_append(out, bytes_of(field.value));
        buffer_append_char(out, ' ');
    }
    out->data[out->len - 1] = '\n';
}

static void append_doubling_semicolons(struct buffer *out, const char *value)
{
    for (const char *semicolon; (semicolon = strchr(value, ';')); value = semicolon + 1) {
        buffer_append(out, (struct bytes){value, (size_t)(semicolon - value)});
        buffer_append(out, bytes_of(";;"));
    }
    buffer_append(out, bytes_of(value));
}

/* Both dialects read a length that is padded on the left. */
static bool encode_pmi2(const struct pmi_command *command, struct buffer *out)
{
    size_t start = out->len;
    buffer_printf(out, "%*s", LENGTH_WIDTH, "");
    for (struct pmi_field field = {0}; pmi_command_next(command, &field);) {
        buffer_append(out, bytes_of(field.key));
        buffer_append_char(out, '=');
        append_doubling_semicolons(out, field.value);
        buffer_append_char(out, ';');
    }
    size_t length = out->len - start - LENGTH_WIDTH;
    if (length > PMI2_BODY_MAX) {
        buffer_resize(out, start);
        return false;
    }
    char digits[LENGTH_WIDTH + 1];
    snprintf(digits, sizeof digits, "%*zu", LENGTH_WIDTH, length);
    memcpy(out->data + start, digits, LENGTH_WIDTH);
    return true;
}

bool pmi_encode(enum pmi_dialect dialect, const struct pmi_command *command, struct buffer *out)
{
    if (dialect != PMI_1)
        return encode_pmi2(command, out);
    encode_pmi1(command, out);
    return true;
}
