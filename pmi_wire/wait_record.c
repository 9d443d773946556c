#include "pmi_wire/wait_record.h"

#include "base/text.h"

#include <string.h>

/* A word of PMI-1 has no space. */
#define SPACE '~'

static bool is_visible(char c)
{
    return c > ' ' && c <= '~';
}

static void write_name(const char *key, const char *name, struct buffer *out)
{
    if (*name)
        buffer_printf(out, " %s=", key);
    for (; *name; name++) {
        if (is_visible(*name))
            buffer_append_char(out, *name);
        else
            buffer_append_char(out, *name == ' ' ? SPACE : '?');
    }
}

static void write_number(const char *key, int32_t number, struct buffer *out)
{
    if (number == WAIT_ANY)
        buffer_printf(out, " %s=any", key);
    else if (number != WAIT_NONE)
        buffer_printf(out, " %s=%d", key, number);
}

void wait_record_write(const struct wait_record *record, struct buffer *out)
{
    buffer_printf(out, "cmd=" WAIT_RECORD_REQUEST " quiet=%u", record->quiet_ms);
    write_name("call", record->call, out);
    write_name("comm", record->comm, out);
    write_number("peer", record->peer, out);
    write_number("tag", record->tag, out);
    if (record->limit_kib)
        buffer_printf(out, " limit=%u", record->limit_kib);
}

static bool read_name(const char *text, char *name)
{
    size_t length = text ? strlen(text) : 0;
    if (length >= WAIT_NAME_SIZE)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (!is_visible(text[i]))
            return false;
        name[i] = (char)(text[i] == SPACE ? ' ' : text[i]);
    }
    return true;
}

static bool read_number(const char *text, int32_t *number)
{
    uint32_t value;
    if (!text)
        *number = WAIT_NONE;
    else if (text_equal(text, "any"))
        *number = WAIT_ANY;
    else if (text_to_number(text, INT32_MAX, &value))
        *number = (int32_t)value;
    else
        return false;
    return true;
}

bool wait_record_read(struct wait_record *record, const struct pmi_command *request)
{
    *record = (struct wait_record){0};
    const char *limit = pmi_command_get(request, "limit");
    if (limit && !text_to_number(limit, UINT32_MAX, &record->limit_kib))
        return false;
    return text_to_number(pmi_command_get(request, "quiet"), UINT32_MAX, &record->quiet_ms) &&
           read_name(pmi_command_get(request, "call"), record->call) &&
           read_name(pmi_command_get(request, "comm"), record->comm) &&
           read_number(pmi_command_get(request, "peer"), &record->peer) &&
           read_number(pmi_command_get(request, "tag"), &record->tag);
}
