#include "pmi_wire/command.h"

#include "base/text.h"

#include <string.h>

void pmi_command_add(struct pmi_command *command, struct bytes key, struct bytes value)
{
    buffer_append(&command->fields, key);
    buffer_append_char(&command->fields, '\0');
    buffer_append(&command->fields, value);
    buffer_append_char(&command->fields, '\0');
}

void pmi_command_add_text(struct pmi_command *command, const char *key, const char *value)
{
    pmi_command_add(command, bytes_of(key), bytes_of(value));
}

void pmi_command_add_number(struct pmi_command *command, const char *key, long value)
{
    buffer_printf(&command->fields, "%s%c%ld%c", key, '\0', value, '\0');
}

void pmi_command_extend(struct pmi_command *command, char separator, struct bytes more)
{
    command->fields.data[command->fields.len - 1] = separator;
    buffer_append(&command->fields, more);
    buffer_append_char(&command->fields, '\0');
}

bool pmi_command_next(const struct pmi_command *command, struct pmi_field *field)
{
    struct bytes fields = buffer_bytes(&command->fields);
    const char *key = field->value ? strchr(field->value, '\0') + 1 : fields.data;
    if (key == fields.data + fields.len)
        return false;
    *field = (struct pmi_field){key, strchr(key, '\0') + 1};
    return true;
}

const char *pmi_command_get(const struct pmi_command *command, const char *key)
{
    for (struct pmi_field field = {0}; pmi_command_next(command, &field);) {
        if (text_equal(field.key, key))
            return field.value;
    }
    return NULL;
}

void pmi_command_describe(const struct pmi_command *command, struct buffer *out)
{
    /* clang-format off */
    static const char *const public_fields[] = {
        "cmd", "mcmd", "rc", "msg", "errmsg", "found", "key", "wait", "kvsname", "jobid",
        "spawner-jobid", "rank", "pmiid", "pmirank", "srcid", "size", "appnum", "group", "tag",
        "thrid", "pmi_version", "pmi_subversion", "pmi-version", "pmi-subversion", "debug",
        "kvsname_max", "keylen_max", "vallen_max", "exitcode", "execname", "nprocs", "subcmd",
        "maxprocs", "totspawns", "spawnssofar", "quiet", "call", "comm", "peer", NULL,
    };
    /* clang-format on */
    for (struct pmi_field field = {0}; pmi_command_next(command, &field);) {
        /* The "msg" of a reply is one word of ours, but that of an abort is the user's text. */
        if (text_is_among(field.key, public_fields) &&
            (!text_equal(field.key, "msg") || pmi_command_get(command, "rc")))
            buffer_printf(out, " %s=%s", field.key, field.value);
        else
            buffer_printf(out, " %s=<%zu bytes>", field.key, strlen(field.value));
    }
}

void pmi_command_clear(struct pmi_command *command)
{
    buffer_resize(&command->fields, 0);
}

void pmi_command_free(struct pmi_command *command)
{
    buffer_free(&command->fields);
}

bool pmi_key_is_numbered(struct bytes key, const char *stem)
{
    size_t len = strlen(stem);
    uint32_t number;
    return key.len > len && memcmp(key.data, stem, len) == 0 &&
           bytes_to_number(bytes_after(key, len), UINT32_MAX, &number);
}
