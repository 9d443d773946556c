#include "bootstrap/ticket.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static const struct {
    const char *option;
    size_t offset;
} fields[] = {
    {"--connect", offsetof(struct ticket, address)},
    {"--name", offsetof(struct ticket, name)},
    {"--munge", offsetof(struct ticket, credential)},
    {"--secret-file", offsetof(struct ticket, secret_file)},
    {"--iface", offsetof(struct ticket, interface)},
    {"--ports", offsetof(struct ticket, ports)},
    {"--seconds", offsetof(struct ticket, seconds)},
};

static const char **field_of(const struct ticket *ticket, size_t index)
{
    return (const char **)((const char *)ticket + fields[index].offset);
}

void ticket_write(const struct ticket *ticket, struct strings *argv)
{
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (*field_of(ticket, i)) {
            strings_add(argv, fields[i].option);
            strings_add(argv, *field_of(ticket, i));
        }
    }
}

bool ticket_read(struct ticket *ticket, char *const *options)
{
    *ticket = (struct ticket){0};
    for (; *options; options += 2) {
        size_t i = 0;
        while (i < COUNT_OF(fields) && !text_equal(fields[i].option, *options))
            i++;
        if (i == COUNT_OF(fields) || !options[1])
            return false;
        *field_of(ticket, i) = options[1];
    }
    return ticket->address;
}

int ticket_parse_ports(const char *text, uint32_t *lowest, uint32_t *highest, struct error *err)
{
    size_t first = strcspn(text, ":-,");
    if (!text[first] || !bytes_to_number((struct bytes){text, first}, UINT16_MAX, lowest) ||
        !text_to_number(text + first + 1, UINT16_MAX, highest) || *lowest > *highest)
        return error_set(err, "'%s' is not a range of ports such as 50000:50100",
                         text_excerpt(bytes_of(text)).text);
    return 0;
}
